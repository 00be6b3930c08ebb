// Starts the programs that the browser tests and the benchmark need. PPROFKIT_BUILD names the build folder.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import readline from "node:readline";
import { pathToFileURL } from "node:url";

import { chromium, firefox } from "playwright-core";

export const buildFolder = path.resolve(process.env.PPROFKIT_BUILD ?? "build/dev");
const program = path.join(buildFolder, "bin/pprofkit");

// Only ends a test that would hang.
export const patience = 180_000;

const cacheFolder = process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache");

/** A snap is left out, since it cannot read the tests' files. */
function findProgram(...names) {
  const folders = [path.join(cacheFolder, "pprofkit-dev/firefox"), ...process.env.PATH.split(":")];
  return names
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .find((file) => fs.existsSync(file) && path.basename(fs.realpathSync(file)) !== "snap");
}

/** Chromium, unless there is none or PPROFKIT_BROWSER is "firefox". */
export function launchBrowser() {
  const chromiumPath = process.env.PPROFKIT_BROWSER !== "firefox" && findProgram("chromium", "google-chrome");
  if (chromiumPath) {
    return chromium.launch({ executablePath: chromiumPath, timeout: patience });
  }
  const executablePath = findProgram("firefox", "firefox-esr");
  assert.ok(executablePath, "there is no browser for the tests; run scripts/setup firefox");
  // This channel drives an unmodified Firefox, by WebDriver BiDi.
  return firefox.launch({ channel: "moz-firefox", executablePath, timeout: patience });
}

export const makeFixtures = (folder) =>
  execFileSync(path.join(buildFolder, "tests/make_viewer_fixtures"), [folder]);

export function pprofkit(words, options) {
  return execFileSync(program, words, { encoding: "utf8", maxBuffer: 2 ** 30, stdio: "pipe", ...options });
}

export function savedPage(words, options) {
  return pathToFileURL(pprofkit(["view", ...words], options).trim()).href;
}

/** Starts a command of pprofkit, and gives the first line of its output that matches, and a way to stop it. */
export async function start(words, pattern, options) {
  const child = spawn(program, words, { stdio: ["ignore", "pipe", "inherit"], ...options });
  const exited = once(child, "exit");
  const kill = () => child.kill();
  process.on("exit", kill);
  child.once("exit", () => process.off("exit", kill));
  const stop = () => child.kill("SIGINT") && exited;
  for await (const line of readline.createInterface(child.stdout)) {
    if (pattern.test(line)) {
      child.stdout.resume();
      return { found: pattern.exec(line), stop, pid: child.pid };
    }
  }
  throw new Error(`pprofkit ${words.join(" ")} ended early`);
}

export async function servedPage(words, options) {
  const { found, ...server } = await start(
    ["view", "--listen", "127.0.0.1:0", ...words],
    /http:\S+/,
    options,
  );
  return { url: found[0], ...server };
}

/** What `report --text` says, as the page's table has it: from name to [self, total]. */
export function reportedCosts(words, unit = "ns") {
  const text = pprofkit(["report", "--text", "--trim=false", `--unit=${unit}`, ...words]);
  const row = /^ *(-?\d+)\w* +\S+% +\S+% +(-?\d+)\w* +\S+% {2}(.*?)(?: \((?:partial-)?inline\))?$/gm;
  const rows = [...text.matchAll(row)];
  assert.ok(rows.length > 0, text);
  return new Map(rows.map(([, self, total, name]) => [name, [Number(self), Number(total)]]));
}
