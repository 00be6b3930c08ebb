// usage: node scripts/tidy.js BUILD_FOLDER JOBS [PATH...]
//
// Runs clang-tidy on the sources that the build compiles, or on those under the paths.
//
// Nearly all of clang-tidy's time goes into library headers, again for each file. So the files of one target are
// joined and checked as one. If that finds anything, even a clash between two of them, they are checked one by
// one, and only those results count.

import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import process from "node:process";

import { batchedSources, compileCommands } from "./compile_commands.js";

/** @typedef {import("./compile_commands.js").Entry} Entry */
/** @typedef {{ file: string, text: string, names: Set<string>, flags: string }} Source */

const MAX_BATCH_FILES = 16;
const [build, jobs, ...paths] = process.argv.slice(2);
const scratch = mkdtempSync(path.join(tmpdir(), "pprofkit-tidy-"));

/**
 * What a formatted file declares at namespace level, as far as a glance at its first column tells.
 * @param {string} text
 */
function declaredNames(text) {
  const type = /^(?:class|struct|enum class|enum|using) (\w+)(?: [{:=]| final)/gm;
  const functionOrVariable =
    /^(?!namespace|using|class|struct|template)[\w[][^(=\n]*[ *&](\w+)(?:\(| =|\{|;)/gm;
  return new Set([...text.matchAll(type), ...text.matchAll(functionOrVariable)].map((match) => match[1]));
}

/**
 * @param {Entry} entry
 * @returns {Entry[]}
 */
function entriesOfSources(entry) {
  const sources = batchedSources(entry);
  return sources.length === 0
    ? [entry]
    : sources.map((file) => ({
        ...entry,
        file,
        command: entry.command.replace(/ -c .*/, () => ` -c "${file}"`),
      }));
}

/**
 * Also writes the compile commands that clang-tidy reads.
 * @returns {Source[]}
 */
function listSources() {
  const entries = compileCommands(build).flatMap(entriesOfSources);
  writeFileSync(path.join(scratch, "compile_commands.json"), JSON.stringify(entries));
  const isUnder = (/** @type {string} */ file, /** @type {string} */ folder) =>
    !path.relative(realpathSync(folder), realpathSync(file)).startsWith("..");
  const roots = paths.length > 0 ? paths : ["."];
  return [...new Map(entries.map((entry) => [entry.file, entry])).values()]
    .filter(({ file }) => !file.startsWith(path.resolve(build)) && roots.some((root) => isUnder(file, root)))
    .map(({ file, command }) => {
      const text = readFileSync(file, "utf8");
      const flags = [
        / -o (\S*?\.dir)\//.exec(command)?.[1],
        path.extname(file),
        command.replace(/ -o .*/, ""),
      ].join();
      return { file, text, names: declaredNames(text), flags };
    });
}

/** @param {Source[]} sources */
function makeBatches(sources) {
  /** @type {Source[][]} */
  const batches = [];
  for (const source of sources) {
    const suits = (/** @type {Source} */ other) =>
      other.flags === source.flags && ![...source.names].some((name) => other.names.has(name));
    const batch = batches.find((members) => members.length < MAX_BATCH_FILES && members.every(suits));
    if (batch) {
      batch.push(source);
    } else {
      batches.push([source]);
    }
  }
  return batches.sort((a, b) => b.length - a.length);
}

/**
 * Returns the arguments that make clang-tidy see all the batch's text in place of its first file.
 * @param {Source[]} batch
 */
function overlayFor(batch) {
  const earlierIncludes = new Set();
  const texts = batch.map(({ text }) => {
    const lines = text.split("\n").filter((line) => !earlierIncludes.has(line));
    lines.filter((line) => line.startsWith("#include")).forEach((line) => earlierIncludes.add(line));
    return lines.join("\n");
  });
  const folder = mkdtempSync(path.join(scratch, "batch-"));
  const joined = path.join(folder, "joined");
  const overlay = path.join(folder, "overlay.json");
  const roots = [{ type: "file", name: batch[0].file, "external-contents": joined }];
  writeFileSync(joined, texts.join("\n"));
  writeFileSync(overlay, JSON.stringify({ version: 0, "use-external-names": false, roots }));
  // One file's constants would seem to be shadowed by another's locals. The build itself checks this.
  return [`--vfsoverlay=${overlay}`, "--extra-arg=-Wno-shadow"];
}

/**
 * Returns the findings, or "" if there are none.
 * @param {Source[]} batch
 * @returns {Promise<string>}
 */
function check(batch) {
  const options = ["-p", scratch, "--quiet", "--extra-arg=-Wno-unknown-warning-option"];
  // clang 19 reports a deprecation inside libstdc++ 12's stable_sort. The build itself checks our own code.
  options.push("--extra-arg=-Wno-deprecated-declarations");
  const overlay = batch.length > 1 ? overlayFor(batch) : [];
  return new Promise((resolve) => {
    execFile(
      "clang-tidy-19",
      [...options, ...overlay, batch[0].file],
      { maxBuffer: 1 << 26 },
      (error, findings) => resolve(error ? findings || error.message : ""),
    );
  });
}

/** @param {Source[][]} queue */
async function work(queue) {
  for (let batch = queue.shift(); batch; batch = queue.shift()) {
    const findings = await check(batch);
    if (findings && batch.length > 1) {
      const first = findings.match(/error: .*/)?.[0];
      process.stderr.write(`checking ${path.dirname(batch[0].file)} file by file, after ${first}\n`);
      queue.push(...batch.map((source) => [source]));
    } else if (findings) {
      process.stdout.write(findings);
      process.exitCode = 1;
    }
  }
}

try {
  const queue = makeBatches(listSources());
  if (queue.length === 0) {
    throw new Error(`${build} compiles no source under ${paths.join(", ")}`);
  }
  process.stderr.write(`clang-tidy: ${queue.flat().length} files in ${queue.length} batches\n`);
  await Promise.all(Array.from({ length: Number(jobs) }, () => work(queue)));
} finally {
  rmSync(scratch, { recursive: true });
}
