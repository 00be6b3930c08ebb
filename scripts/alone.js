// usage: node scripts/alone.js BUILD_FOLDER JOBS
//
// Checks that each source of a unity build, and each header that one includes, compiles alone.
//
// Most of that time would go into reading the same headers again. So files are sorted into a tree by what they
// include, and what all the files of a branch include is precompiled once. No file is ever given a header that it
// does not include itself.

import { exec } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import process from "node:process";

import { batchedSources, compileCommands } from "./compile_commands.js";

const [build, jobs] = process.argv.slice(2);
const scratch = mkdtempSync(path.join(tmpdir(), "pprofkit-alone-"));
const batches = compileCommands(build).filter((entry) => batchedSources(entry).length > 0);
// A precompiled header needs one set of flags for all. The build itself checks each target's own.
const flags = [
  ...new Set(batches.flatMap(({ command }) => command.match(/ -(?:I|D|isystem )(?:"[^"]*"|\\.|\S)+/g) ?? [])),
];
const ownFolders = flags
  .filter((flag) => flag.startsWith(" -I"))
  .map((flag) => flag.slice(3).replaceAll('"', ""));

let freeJobs = Number(jobs);
/** @type {(() => void)[]} */
const waiting = [];

/**
 * @param {string} words
 * @returns {Promise<{ output: string, errors: string }>} There are errors only if it failed.
 */
async function clang(words) {
  if (--freeJobs < 0) {
    await new Promise((resolve) => waiting.push(resolve));
  }
  const command = `clang++-19 -std=gnu++20 -w ${flags.join("")} ${words}`;
  return new Promise((resolve) => {
    exec(command, { maxBuffer: 1 << 28 }, (error, output) => {
      ++freeJobs;
      waiting.shift()?.();
      resolve({ output, errors: error?.message.replace(command, "") ?? "" });
    });
  });
}

/** @type {Map<string, Set<string>>} */
const included = new Map();

/**
 * All that a file includes before its first other directive, and that our own headers among those include: a path
 * for each of ours, and "<name>" for a library's.
 * @param {string} file
 */
function includesOf(file) {
  if (!included.has(file)) {
    const all = new Set();
    included.set(file, all);
    const top = readFileSync(file, "utf8").split(/^#(?!include|pragma once)/m)[0];
    for (const [, name] of top.matchAll(/^#include ["<](.*?)[">]/gm)) {
      const own = [path.dirname(file), ...ownFolders]
        .map((folder) => path.join(folder, name))
        .find(existsSync);
      (own ? [...includesOf(own), own] : [`<${name}>`]).forEach((header) => all.add(header));
    }
  }
  return included.get(file);
}

/** @param {string[]} files */
const commonTo = (files) =>
  [...includesOf(files[0])].filter((header) => files.every((file) => includesOf(file).has(header)));
const directive = (/** @type {string} */ header) =>
  `#include ${header.startsWith("<") ? header : `"${header}"`}\n`;

/** A rough cost of reading each header, in bytes of source. @type {Map<string, number>} */
const sizes = new Map();
// About what it costs to write a precompiled header and to read it again.
const worthPrecompiling = 4_000_000;

/**
 * @param {string[]} files
 * @param {string[]} loaded The headers that `prelude` holds.
 * @param {string} prelude The option that loads them.
 */
async function checkBranch(files, loaded, prelude) {
  const [best] = [...new Set(files.flatMap((file) => [...includesOf(file)]))]
    .map((header) => {
      const users = files.filter((file) => includesOf(file).has(header));
      const added = commonTo(users).filter((other) => !loaded.includes(other));
      return {
        users,
        added,
        saved: (users.length - 2) * added.reduce((sum, other) => sum + sizes.get(other), 0),
      };
    })
    .sort((a, b) => b.saved - a.saved);
  if (!(best?.saved > worthPrecompiling)) {
    return Promise.all(files.map((file) => checkFile(file, prelude)));
  }
  const header = path.join(mkdtempSync(path.join(scratch, "prelude-")), "prelude.hpp");
  writeFileSync(header, best.added.map(directive).join(""));
  const checkUsers = async () => {
    const { errors } = await clang(`${prelude} -fpch-instantiate-templates "${header}" -o "${header}.pch"`);
    return checkBranch(
      best.users,
      [...loaded, ...best.added],
      errors ? prelude : `-include-pch "${header}.pch"`,
    );
  };
  return Promise.all([
    checkUsers(),
    checkBranch(
      files.filter((file) => !best.users.includes(file)),
      loaded,
      prelude,
    ),
  ]);
}

/**
 * @param {string} file
 * @param {string} prelude
 */
async function checkFile(file, prelude) {
  const { errors } = await clang(`${prelude} -fsyntax-only -x c++ "${file}"`);
  if (errors) {
    process.stdout.write(`${file} does not compile alone:\n${errors}`);
    process.exitCode = 1;
  }
}

try {
  batches
    .flatMap(batchedSources)
    .filter((file) => !file.startsWith(path.resolve(build)))
    .forEach(includesOf);
  const files = [...included.keys()];
  for (const header of new Set(files.flatMap((file) => [...includesOf(file)]))) {
    writeFileSync(path.join(scratch, "size.cpp"), directive(header));
    sizes.set(
      header,
      header.startsWith("<") ? (await clang(`-E -P "${scratch}/size.cpp"`)).output.length : 50_000,
    );
  }
  process.stderr.write(`compiling ${files.length} files alone\n`);
  await checkBranch(files, [], "");
} finally {
  rmSync(scratch, { recursive: true });
}
