/** @import { Stacks } from "#page/data/model.js" */
/** @import { Lane, Rows, Thread } from "#page/data/types.js" */

/** @typedef {{begin: number[], end: number[], name: number[]}} GrowingLane */

/** @type {(lane: GrowingLane) => Lane} */
const toColumns = ({ begin, end, name }) => ({
  begin: Float64Array.from(begin),
  end: Float64Array.from(end),
  name: Uint32Array.from(name),
});

/**
 * The first position from `low` on whose value is at least `value`.
 * @param {ArrayLike<number>} column
 * @param {number} value
 */
export function lowerBound(column, value, low = 0) {
  // The answer is usually near, so look in doubling steps before halving.
  let high = low;
  for (let step = 1; high < column.length && column[high] < value; step *= 2) {
    low = high + 1;
    high = Math.min(high + step, column.length);
  }
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (column[middle] < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

/**
 * The item at this time, or else the nearest within the slack, or -1.
 * @type {(lane: Lane, time: number, slack: number) => number}
 */
export function itemAt({ begin, end }, time, slack) {
  const next = lowerBound(end, time);
  const ahead = next < end.length ? begin[next] - time : Infinity;
  const behind = next > 0 ? time - end[next - 1] : Infinity;
  if (Math.min(ahead, behind) > slack) {
    return -1;
  }
  return ahead <= behind ? next : next - 1;
}

/** @type {WeakMap<Lane, Float64Array>} */
const runningSums = new WeakMap();

/**
 * How much time before this one the lane's items cover.
 * @type {(lane: Lane, time: number) => number}
 */
export function coveredUntil(lane, time) {
  const { begin, end } = lane;
  let sums = runningSums.get(lane);
  if (!sums) {
    sums = new Float64Array(begin.length + 1);
    for (let i = 0; i < begin.length; i++) {
      sums[i + 1] = sums[i] + end[i] - begin[i];
    }
    runningSums.set(lane, sums);
  }
  const next = lowerBound(end, time);
  return sums[next] + (next < begin.length ? Math.max(0, time - begin[next]) : 0);
}

/**
 * How many frames from the root all these stacks have in common, less one to stand on.
 * @param {Uint32Array[]} stacks
 */
function sharedDepth(stacks) {
  let shared = stacks[0].length;
  for (const stack of stacks) {
    let depth = 0;
    while (depth < shared && stack[depth] === stacks[0][depth]) {
      depth++;
    }
    shared = depth;
  }
  return Math.max(0, shared - 1);
}

/**
 * Turns one thread's samples into slices: neighbours that share a frame become one. A single lane shows the
 * innermost frames.
 * @param {Stacks} stacks
 * @param {Rows} rows
 * @param {number[]} samples Positions in the rows, in time order.
 * @param {number} mostLanes
 * @returns {Lane[]}
 */
export function sampleLanes({ starts, functions }, rows, samples, mostLanes) {
  const { begin: begins = [], duration: durations = [] } = rows;
  const stackOf = (/** @type {number} */ id) => functions.subarray(starts[id], starts[id + 1]);
  const skipped = sharedDepth([...new Set(samples.map((row) => rows.stack[row]))].map(stackOf));
  /** @type {GrowingLane[]} */
  const lanes = [];
  let previousEnd = -Infinity;
  for (const row of samples) {
    const stack = stackOf(rows.stack[row]);
    const names = mostLanes === 1 ? stack.subarray(-1) : stack.subarray(skipped, skipped + mostLanes);
    const begin = Math.max(begins[row], previousEnd);
    const end = Math.max(begin, begins[row] + durations[row]);
    // A thread that shares its core has gaps between its samples while it stays in one call.
    let continues = begin - previousEnd <= 3 * durations[row];
    names.forEach((name, depth) => {
      const lane = (lanes[depth] ??= { begin: [], end: [], name: [] });
      continues &&= lane.name.at(-1) === name && lane.end.at(-1) === previousEnd;
      if (continues) {
        lane.end[lane.end.length - 1] = end;
      } else {
        lane.begin.push(begin);
        lane.end.push(end);
        lane.name.push(name);
      }
    });
    previousEnd = end;
  }
  return lanes.map(toColumns);
}

/**
 * Packs the lives of threads, given in the order they began, into a few lanes. Each is named after its first
 * slice. When all lanes are taken, a life shows only the part that outlasts the others.
 * @type {(threads: Thread[], mostLanes: number) => Lane[]}
 */
export function lifeLanes(threads, mostLanes) {
  /** @type {GrowingLane[]} */
  const lanes = [];
  const endOf = (/** @type {GrowingLane} */ lane) => lane.end.at(-1) ?? 0;
  for (const { begin, end, tracks } of threads) {
    let lane = lanes.find((candidate) => endOf(candidate) <= begin);
    if (!lane && lanes.length < mostLanes) {
      lane = { begin: [], end: [], name: [] };
      lanes.push(lane);
    }
    lane ??= lanes.reduce((a, b) => (endOf(a) <= endOf(b) ? a : b));
    if (end >= endOf(lane)) {
      lane.begin.push(Math.max(begin, endOf(lane)));
      lane.end.push(end);
      lane.name.push(tracks.find(({ kind }) => kind === "slices")?.lanes[0].name[0] ?? 0);
    }
  }
  return lanes.map(toColumns);
}
