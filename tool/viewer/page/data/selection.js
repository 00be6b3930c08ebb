import { reshapedStacks } from "#page/data/reshape.js";
import { shareOfTask } from "#page/data/task_work.js";
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { Metric, Model, Source, Stacks } from "#page/data/model.js" */
/** @import { Range, State } from "#page/state.js" */

/**
 * The samples that pass the filters. Totals add absolute values, as in pprof.
 * @typedef {object} Selection
 * @property {Stacks} stacks
 * @property {Stacks} withLibraries The same, even if only the user's code is shown.
 * @property {Uint32Array} row
 * @property {Uint32Array} stack
 * @property {Uint32Array} labels
 * @property {Float64Array} weight
 * @property {Float64Array} variance Of each weight.
 * @property {Float64Array} samples
 * @property {number} total
 * @property {Estimate | null} exactWhole Before the filters, if that total is known exactly, as time is.
 */

// As in tool/viewer/encode.cpp.
const stepsOfADoubling = 32;
const lowestDoubling = 16;
const partsOfASample = 16;

/** @typedef {Pick<State, "labels" | "focus" | "ignore" | "merge" | "collapse" | "own" | "range" | "thread" | "task">} Filter */

/** @type {Filter} */
export const noFilter = {
  labels: [],
  focus: [],
  ignore: [],
  merge: [],
  collapse: [],
  own: "",
  range: null,
  thread: "",
  task: "",
};

/** @type {(model: Model, labels: State["labels"]) => Uint8Array} */
export function passingLabelSets(model, labels) {
  const passes = new Uint8Array(model.data.labelSets.length).fill(1);
  for (const [key, value] of labels) {
    const wanted = model.idOf(value);
    model.labelValues(key).forEach((found, set) => (passes[set] &= Number(found === wanted)));
  }
  return passes;
}

/** @type {(model: Model, filter: Filter) => (stack: number) => boolean} */
function stackTest(model, filter) {
  if (filter.focus.length + filter.ignore.length === 0) {
    return () => true;
  }
  const { starts, functions } = model.stacks;
  const focus = filter.focus.map((name) => model.idOf(name));
  const ignore = filter.ignore.map((name) => model.idOf(name));
  return (stack) => {
    const names = functions.subarray(starts[stack], starts[stack + 1]);
    return focus.every((name) => names.includes(name)) && !ignore.some((name) => names.includes(name));
  };
}

/** @type {(intervals: Range[], range: Range) => boolean[]} */
export const intervalsIn = (intervals, [from, to]) =>
  intervals.map(([begin, end]) => (begin + end) / 2 >= from && (begin + end) / 2 <= to);

/**
 * Which intervals of a continuous profile count: those with their middle in the range. Of these, memory in use
 * comes from the last alone, and the peak from the highest.
 * @type {(source: Source, range: Range | null) => boolean[]}
 */
export function countedIntervals({ profile, column }, range) {
  const inside = intervalsIn(profile.intervals, range ?? [-Infinity, Infinity]);
  const { kind } = profile.types[column];
  let chosen = inside.lastIndexOf(true);
  if (kind === "peak") {
    const peaks = inside.map((isInside) => (isInside ? 0 : -Infinity));
    profile.rows.interval?.forEach((interval, row) => (peaks[interval] += profile.rows.values[column][row]));
    chosen = peaks.indexOf(Math.max(0, ...peaks));
  }
  return kind === "flow" ? inside : inside.map((_, i) => i === chosen);
}

/**
 * How much of a row lies in the range, from 0 to 1. A task's range holds only what is its own.
 * @type {(model: Model, source: Source, filter: Filter) => (row: number) => number}
 */
function shareInRange(model, source, { range, thread, task }) {
  const { interval, begin, duration, thread: threads } = source.profile.rows;
  if (interval && source.moment !== undefined) {
    return (row) => Number(interval[row] === source.moment);
  }
  if (interval) {
    const counted = countedIntervals(source, range);
    return (row) => Number(counted[interval[row]]);
  }
  if (!range || !begin || !duration || !threads) {
    return () => 1;
  }
  if (task) {
    return shareOfTask(model, source, { task });
  }
  const onlyThread = thread === "" ? -1 : Number(thread);
  return (row) => {
    const length = Math.max(duration[row], 1);
    const overlap = Math.min(range[1], begin[row] + length) - Math.max(range[0], begin[row]);
    return overlap > 0 && (onlyThread < 0 || threads[row] === onlyThread) ? overlap / length : 0;
  };
}

/**
 * @param {Model} model
 * @param {Source} source
 * @param {Filter} filter
 * @param {(row: number) => number} share
 * @returns {Selection}
 */
export function selectFrom(model, source, filter, share = shareInRange(model, source, filter)) {
  const { rows } = source.profile;
  const values = rows.values[source.column];
  const labelsPass = passingLabelSets(model, filter.labels);
  const stackPasses = stackTest(model, filter);
  const kept = new Uint32Array(values.length);
  const weight = new Float64Array(values.length);
  const variance = new Float64Array(values.length);
  const samples = new Float64Array(values.length);
  const whole = { value: 0, variance: 0, samples: 0 };
  let count = 0;
  let total = 0;
  let isExact = source.profile.types[source.column].hasExactTotal;
  for (let row = 0; row < values.length; row++) {
    const part = share(row);
    const value = Math.round(values[row] * part);
    const steps = rows.weights[source.column][row];
    variance[count] = steps && Math.abs(value) * 2 ** (steps / stepsOfADoubling - lowestDoubling);
    samples[count] = (rows.samples[source.column][row] * part) / partsOfASample;
    whole.value += value;
    whole.variance += variance[count];
    whole.samples += samples[count];
    isExact &&= value >= 0;
    if (value !== 0 && labelsPass[rows.labels[row]] && stackPasses(rows.stack[row])) {
      kept[count] = row;
      weight[count++] = value;
      total += Math.abs(value);
    }
  }
  const row = kept.subarray(0, count);
  return {
    stacks: reshapedStacks(model, filter),
    withLibraries: reshapedStacks(model, { ...filter, own: "" }),
    row,
    stack: row.map((i) => rows.stack[i]),
    labels: row.map((i) => rows.labels[i]),
    weight: weight.subarray(0, count),
    variance: variance.subarray(0, count),
    samples: samples.subarray(0, count),
    total,
    exactWhole: isExact ? whole : null,
  };
}

/**
 * A profile has no times, so a range is answered from the samples in the trace.
 * @type {(model: Model, metric: Metric, filter: Filter) => Selection}
 */
export const select = (model, metric, filter) =>
  selectFrom(model, (filter.range && metric.timed) || metric, filter);

/** @type {(metric: Metric, filter: Filter) => boolean} */
export const ignoresRange = ({ timed, profile }, { range }) =>
  range !== null && !timed && profile.intervals.length === 0;

/** @param {Filter} filter */
export const narrows = ({ labels, focus, ignore, range }) =>
  labels.length + focus.length + ignore.length > 0 || range !== null;
