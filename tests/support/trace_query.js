// usage: node trace_query.js TRACE SQL
//
// Prints the result of the query, with a header and tabs between columns, by Perfetto's own trace processor.
// scripts/setup installs its WebAssembly build. The numbers are those of Perfetto's trace_processor.proto.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { setImmediate } from "node:timers/promises";
import v8 from "node:v8";
import vm from "node:vm";

const folder = path.join(
  process.env.XDG_CACHE_HOME || path.join(os.homedir(), ".cache"),
  "pprofkit-dev/trace-processor",
);
if (!fs.existsSync(folder)) {
  throw new Error("Perfetto's trace processor is not installed. Run scripts/setup test");
}

function varint(value) {
  return value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)];
}

const numberField = (tag, value) => Buffer.from([...varint(tag * 8), ...varint(value)]);
const bytesField = (tag, bytes) =>
  Buffer.concat([Buffer.from([...varint(tag * 8 + 2), ...varint(bytes.length)]), bytes]);

/** The varint at the start of the bytes, and what follows it. */
function takeVarint(bytes) {
  const length = bytes.findIndex((byte) => byte < 128) + 1;
  const value = bytes.subarray(0, length).reduceRight((sum, byte) => sum * 128n + BigInt(byte & 127), 0n);
  return [BigInt.asIntN(64, value), bytes.subarray(length)];
}

function* varints(bytes) {
  for (let value; bytes.length > 0; yield value) {
    [value, bytes] = takeVarint(bytes);
  }
}

/** The contents of each field with this tag. All fields here are varints or have a length. */
function fields(message, tag) {
  const found = [];
  while (message.length > 0) {
    const [key, afterKey] = takeVarint(message);
    const [value, rest] = takeVarint(afterKey);
    const length = key % 8n === 2n ? Number(value) : 0;
    if (key / 8n === BigInt(tag)) {
      found.push(rest.subarray(0, length));
    }
    message = rest.subarray(length);
  }
  return found;
}

/** The engine is written as a web worker, and fetches its WebAssembly. Returns a function that calls it. */
async function startEngine() {
  // Compiling all of it takes five times as long as a query.
  v8.setFlagsFromString("--wasm-lazy-compilation --liftoff-only");
  const worker = {
    console: { ...console, log() {}, warn() {} },
    crypto: { getRandomValues: (bytes) => bytes },
    importScripts() {},
    location: { href: "file:///" },
    XMLHttpRequest: class {
      response = new Uint8Array(fs.readFileSync(path.join(folder, "trace_processor.wasm"))).buffer;
      open() {}
      send() {}
    },
    ...{ performance, TextDecoder, TextEncoder, Uint8Array },
  };
  worker.self = worker;
  vm.runInNewContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"), worker);
  const replies = [];
  const port = { postMessage: (bytes) => replies.push(Buffer.from(bytes)) };
  worker.onmessage({ data: port });
  await setImmediate();
  let sequence = 0;
  return (method, argument, resultTag) => {
    port.onmessage({
      data: bytesField(1, Buffer.concat([numberField(1, sequence++), numberField(2, method), argument])),
    });
    const results = fields(Buffer.concat(replies.splice(0)), 1).flatMap((reply) => fields(reply, resultTag));
    const error = results.flatMap((result) => fields(result, 2)).join("");
    if (error) {
      throw new Error(error);
    }
    return results;
  };
}

/** A batch lists its cells' types, and has the values of each type in an array of their own. */
function cellsOf(batch) {
  const packed = (tag) => Buffer.concat(fields(batch, tag));
  const values = {
    2: [...varints(packed(2))],
    3: [...new Float64Array(new Uint8Array(packed(3)).buffer)],
    4: packed(5).toString().split("\0"),
  };
  return [...varints(packed(1))].map((type) => values[type]?.shift() ?? "NULL");
}

const [trace, sql] = process.argv.slice(2);
const [appendData, finalizeData, query] = [1, 2, 3];
const call = await startEngine();
call(appendData, bytesField(101, fs.readFileSync(trace)), 201);
call(finalizeData, Buffer.alloc(0), 212);
const results = call(query, bytesField(103, bytesField(1, Buffer.from(sql))), 203);
const columns = fields(results[0], 1);
const cells = [...columns, ...results.flatMap((result) => fields(result, 3)).flatMap(cellsOf)];
process.stdout.write(
  cells.map((cell, index) => `${cell}${(index + 1) % columns.length ? "\t" : "\n"}`).join(""),
);
