// Costs by the user's own functions, each with the libraries that it calls, as in tool/analysis/hot_spot.hpp.
import { addSample, isWellFounded, noEstimate } from "#page/data/estimate.js";
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { Model } from "#page/data/model.js" */
/** @import { Selection } from "#page/data/selection.js" */

/**
 * @typedef {object} HotSpot
 * @property {number} id
 * @property {Estimate} cost
 * @property {number} file These two are of its costliest line.
 * @property {number} line
 * @property {{id: number, cost: number, library: number} | null} callee The call from that line into a library,
 *   if it has a tenth of the cost, and the library where most of that was spent.
 */

/**
 * For each sample, the position of the innermost frame that is the user's, or -1.
 * @type {(model: Model, selection: Selection) => Int32Array}
 */
function ownPositions({ isOwn }, { withLibraries: { starts, functions }, stack }) {
  const positions = new Int32Array(stack.length);
  for (let i = 0; i < stack.length; i++) {
    let at = starts[stack[i] + 1] - 1;
    while (at >= starts[stack[i]] && !isOwn[functions[at]]) {
      at--;
    }
    positions[i] = at >= starts[stack[i]] ? at : -1;
  }
  return positions;
}

/**
 * By function, the costliest first.
 * @type {(model: Model, selection: Selection) => Map<number, Estimate>}
 */
export function ownCosts(model, selection) {
  /** @type {Estimate[]} */
  const sums = new Array(model.strings.length);
  ownPositions(model, selection).forEach((at, i) => {
    if (at >= 0) {
      addSample((sums[selection.withLibraries.functions[at]] ??= noEstimate()), selection, i);
    }
  });
  /** @type {[number, Estimate][]} */
  const costs = [];
  sums.forEach((cost, id) => costs.push([id, cost]));
  return new Map(costs.sort((a, b) => Math.abs(b[1].value) - Math.abs(a[1].value)));
}

/**
 * The samples of the key that has the most cost.
 * @type {(selection: Selection, samples: number[], keyOf: (i: number) => number) => number[]}
 */
function costliest({ weight }, samples, keyOf) {
  /** @type {Map<number, number>} */
  const costs = new Map();
  samples.forEach((i) => costs.set(keyOf(i), (costs.get(keyOf(i)) ?? 0) + Math.abs(weight[i])));
  const [key] = [...costs].reduce((best, other) => (other[1] > best[1] ? other : best), [-1, 0]);
  return samples.filter((i) => keyOf(i) === key);
}

/**
 * The costliest function, unless it rests on too few samples.
 * @type {(model: Model, selection: Selection) => HotSpot | null}
 */
export function hotSpot(model, selection) {
  const [[id, cost] = [0, noEstimate()]] = ownCosts(model, selection);
  if (!isWellFounded(cost)) {
    return null;
  }
  const { starts, frames, functions } = selection.withLibraries;
  const own = ownPositions(model, selection);
  const leafOf = (/** @type {number} */ i) => starts[selection.stack[i] + 1] - 1;
  // Merging a function into its caller does not move its time to another library.
  const libraryOf = (/** @type {number} */ i) =>
    model.data.libraries[model.stacks.functions[model.stacks.starts[selection.stack[i] + 1] - 1]];
  /** @type {number[]} */
  const inFunction = [];
  own.forEach((at, i) => functions[at] === id && inFunction.push(i));
  const onLine = costliest(selection, inFunction, (i) => frames[own[i]]);
  const calls = onLine.filter((i) => own[i] < leafOf(i));
  const inCall = costliest(selection, calls, (i) => functions[own[i] + 1]);
  const callCost = inCall.reduce((sum, i) => sum + selection.weight[i], 0);
  const frame = frames[own[onLine[0]]];
  const callee =
    callCost / cost.value >= 0.1
      ? {
          id: functions[own[inCall[0]] + 1],
          cost: callCost,
          library: libraryOf(costliest(selection, inCall, libraryOf)[0]),
        }
      : null;
  return { id, cost, file: model.data.frames.file[frame], line: model.data.frames.line[frame], callee };
}
