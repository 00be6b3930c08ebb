import { readFileSync } from "node:fs";
import path from "node:path";

/** @typedef {{ directory: string, file: string, command: string }} Entry */

/**
 * @param {string} build
 * @returns {Entry[]}
 */
export function compileCommands(build) {
  return JSON.parse(readFileSync(path.join(build, "compile_commands.json"), "utf8"));
}

/**
 * A unity build lists only its own files, which include the sources. Any other entry has none.
 * @param {Entry} entry
 */
export function batchedSources({ file }) {
  const text = path.basename(path.dirname(file)) === "Unity" ? readFileSync(file, "utf8") : "";
  return [...text.matchAll(/^#include "(.*)"$/gm)].map((match) => match[1]);
}
