/** @import { Column, Data } from "#page/data/types.js" */

/**
 * Reads zigzag varints. Arithmetic, not shifts, because they can be wider than 32 bits.
 * @type {(bytes: Uint8Array, at: number, column: Column) => Column}
 */
function readColumn(bytes, at, column) {
  for (let i = 0; i < column.length; i++) {
    let byte = bytes[at++];
    const isNegative = byte & 1;
    let value = (byte & 127) >> 1;
    for (let scale = 64; byte > 127; scale *= 128) {
      byte = bytes[at++];
      value += (byte & 127) * scale;
    }
    column[i] = isNegative ? -value - 1 : value;
  }
  return column;
}

/**
 * The same, and several times as fast, for numbers that are not negative and fit in 31 bits.
 * @type {(bytes: Uint8Array, at: number, column: Uint32Array) => Column}
 */
function readNarrowColumn(bytes, at, column) {
  for (let i = 0; i < column.length; i++) {
    let byte = bytes[at++];
    let value = (byte & 127) >> 1;
    for (let shift = 6; byte > 127; shift += 7) {
      byte = bytes[at++];
      value |= (byte & 127) << shift;
    }
    column[i] = value;
  }
  return column;
}

/**
 * A lane is stored as gaps and durations, which are small numbers.
 * @param {{begin: Column, end: Column}} lane
 */
function restoreTimes({ begin, end }) {
  let time = 0;
  for (let i = 0; i < begin.length; i++) {
    begin[i] += time;
    end[i] += begin[i];
    time = end[i];
  }
}

/**
 * The bytes are a line of JSON, then the columns of numbers that it refers to.
 * @param {Uint8Array} bytes
 * @returns {Data}
 */
function decode(bytes) {
  const columnsStart = bytes.indexOf(10) + 1;
  /** @param {any} parent */
  const readColumnsIn = (parent) => {
    for (const [key, value] of Object.entries(parent)) {
      if (typeof value?.column === "number") {
        parent[key] = value.wide
          ? readColumn(bytes, columnsStart + value.column, new Float64Array(value.length))
          : readNarrowColumn(bytes, columnsStart + value.column, new Uint32Array(value.length));
      } else if (
        value &&
        typeof value === "object" &&
        !["strings", "labelSets", "run", "value"].includes(key)
      ) {
        readColumnsIn(value);
      }
    }
    parent.lanes?.forEach(restoreTimes);
  };
  const data = JSON.parse(new TextDecoder().decode(bytes.subarray(0, columnsStart)));
  readColumnsIn(data);
  return data;
}

/** @param {string} base64 */
function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    bytes[i] = text.charCodeAt(i);
  }
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

/**
 * Asks the server that served this page, and throws its message if it fails.
 * @param {string} route
 * @param {object} [body]
 */
export async function request(route, body) {
  const options = {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`api/${route}`, body && options).catch(() => {
    throw new Error("pprofkit view is no longer running. Start it again, then reload this page.");
  });
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response;
}

export async function loadData() {
  const embedded = document.getElementById("data")?.textContent?.trim();
  const response = embedded ? unpack(embedded) : await request("data");
  return decode(new Uint8Array(await response.arrayBuffer()));
}
