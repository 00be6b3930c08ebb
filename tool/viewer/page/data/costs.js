import { addSample, noEstimate, plus } from "#page/data/estimate.js";
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { Model } from "#page/data/model.js" */
/** @import { Selection } from "#page/data/selection.js" */

/** @typedef {{id: number, self: number, total: number, own: Estimate, all: Estimate, kernel: number}} Cost */

/**
 * The loop over every frame of every stack. Alone in a function, the browser compiles it sooner.
 * @param {Selection} selection
 * @param {ArrayLike<number>} ids
 * @param {number} size
 */
function totalsBy({ stacks: { starts }, stack, weight, variance, samples }, ids, size) {
  const [total, totalVariance, totalSamples] = Array.from({ length: 3 }, () => new Float64Array(size));
  const lastSeenIn = new Int32Array(size).fill(-1);
  for (let i = 0; i < stack.length; i++) {
    const value = weight[i];
    const doubt = variance[i];
    const count = samples[i];
    for (let at = starts[stack[i]], end = starts[stack[i] + 1]; at < end; at++) {
      const id = ids[at];
      if (lastSeenIn[id] !== i) {
        lastSeenIn[id] = i;
        total[id] += value;
        totalVariance[id] += doubt;
        totalSamples[id] += count;
      }
    }
  }
  return { total, totalVariance, totalSamples, lastSeenIn };
}

/**
 * Adds up by whatever `ids` gives for each position in a stack. Recursion counts once.
 * @type {(model: Model, selection: Selection, ids: ArrayLike<number>, size: number) => Cost[]}
 */
function costsBy(model, selection, ids, size) {
  const { stacks, stack, labels, weight } = selection;
  const { starts } = stacks;
  const cpuModes = model.labelValues("cpu_mode");
  const kernelMode = model.idOf("kernel");
  /** @type {Estimate[]} */
  const owns = new Array(size);
  const kernel = new Float64Array(size);
  const { total, totalVariance, totalSamples, lastSeenIn } = totalsBy(selection, ids, size);
  for (let i = 0; i < stack.length; i++) {
    const end = starts[stack[i] + 1];
    if (end > starts[stack[i]]) {
      addSample((owns[ids[end - 1]] ??= noEstimate()), selection, i);
      kernel[ids[end - 1]] += cpuModes[labels[i]] === kernelMode ? weight[i] : 0;
    }
  }
  const costs = [];
  for (let id = 0; id < size; id++) {
    if (lastSeenIn[id] >= 0) {
      const own = owns[id] ?? noEstimate();
      const all = { value: total[id], variance: totalVariance[id], samples: totalSamples[id] };
      costs.push({ id, self: own.value, total: all.value, own, all, kernel: kernel[id] });
    }
  }
  return costs.sort((a, b) => Math.abs(b.self) - Math.abs(a.self) || Math.abs(b.total) - Math.abs(a.total));
}

/** @type {WeakMap<Selection, Cost[]>} */
const knownCosts = new WeakMap();

/**
 * By function, the largest self cost first.
 * @type {(model: Model, selection: Selection) => Cost[]}
 */
export function functionCosts(model, selection) {
  const costs =
    knownCosts.get(selection) ?? costsBy(model, selection, selection.stacks.functions, model.strings.length);
  knownCosts.set(selection, costs);
  return costs;
}

/**
 * The costs of one function's lines, for each file that has some, the costliest file first.
 * @type {(model: Model, selection: Selection, name: number) => [file: number, lines: Map<number, Cost>][]}
 */
export function lineCosts(model, selection, name) {
  const { frames } = model.data;
  /** @type {Map<number, Map<number, Cost>>} */
  const files = new Map();
  const byTotal = costsBy(model, selection, selection.stacks.frames, frames.name.length)
    .filter(({ id }) => frames.name[id] === name)
    .sort((a, b) => b.total - a.total);
  for (const cost of byTotal) {
    const lines = files.get(frames.file[cost.id]) ?? new Map();
    files.set(frames.file[cost.id], lines.set(frames.line[cost.id], cost));
  }
  return [...files];
}

/**
 * By caller and callee, among these functions alone: a call through others joins the nearest two.
 * @type {(selection: Selection, among: Set<number>) => Map<number, Map<number, number>>}
 */
export function callCosts({ stacks: { starts, functions }, stack, weight }, among) {
  /** @type {Map<number, Map<number, number>>} */
  const calls = new Map([...among].map((caller) => [caller, new Map()]));
  stack.forEach((id, i) => {
    const names = functions.subarray(starts[id], starts[id + 1]).filter((name) => among.has(name));
    const seen = new Set();
    for (let at = 1; at < names.length; at++) {
      const callees = calls.get(names[at - 1]);
      const pair = `${names[at - 1]} ${names[at]}`;
      if (!seen.has(pair)) {
        seen.add(pair);
        callees?.set(names[at], (callees.get(names[at]) ?? 0) + weight[i]);
      }
    }
  });
  return calls;
}

/** @type {(selection: Selection, sample: number) => Uint32Array} */
const functionsOf = ({ stacks: { starts, functions }, stack }, sample) =>
  functions.subarray(starts[stack[sample]], starts[stack[sample] + 1]);

/** @type {(selection: Selection, sample: number, matches: (name: number) => boolean) => boolean} */
export const holdsMatch = (selection, sample, matches) => functionsOf(selection, sample).some(matches);

/** @type {(selection: Selection, matches: (name: number) => boolean) => number} */
export const costOfMatches = (selection, matches) =>
  selection.weight.reduce(
    (cost, weight, i) => cost + (holdsMatch(selection, i, matches) ? Math.abs(weight) : 0),
    0,
  );

/** @type {(selection: Selection, name: number) => boolean} */
export const isRecursive = (selection, name) =>
  selection.stack.some((_, i) => {
    const names = functionsOf(selection, i);
    return names.indexOf(name) !== names.lastIndexOf(name);
  });

// The profiler adds these itself, so they say less about the program than the others.
const automaticKeys = ["thread", "pid", "bytes", "cpu_mode"];

/** @param {string} key */
export const isAutomaticKey = (key) => automaticKeys.includes(key);

/** @typedef {{value: string, cost: number, estimate: Estimate}} LabelCost */

/**
 * The program's own keys first, and the costliest value first.
 * @type {(model: Model, selection: Selection) => {key: string, values: LabelCost[]}[]}
 */
export function labelCosts(model, selection) {
  /** @type {Estimate[]} */
  const bySet = [];
  selection.labels.forEach((set, i) => addSample((bySet[set] ??= noEstimate()), selection, i));
  /** @type {Map<string, Map<string, Estimate>>} */
  const keys = new Map();
  bySet.forEach((cost, set) => {
    for (const [key, value] of cost.value === 0 ? [] : model.labelsOf(set)) {
      const values = keys.get(key) ?? new Map();
      keys.set(key, values.set(value, plus(values.get(value) ?? noEstimate(), cost)));
    }
  });
  return [...keys]
    .sort(([a], [b]) => automaticKeys.indexOf(a) - automaticKeys.indexOf(b) || a.localeCompare(b))
    .map(([key, values]) => ({
      key,
      values: [...values]
        .map(([value, estimate]) => ({ value, cost: estimate.value, estimate }))
        .sort((a, b) => b.cost - a.cost),
    }));
}
