// A run beside its base: how the base is scaled, and which changes could be noise.
import { functionCosts } from "#page/data/costs.js";
import { noEstimate } from "#page/data/estimate.js";
import { noFilter, selectFrom } from "#page/data/selection.js";
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { Metric, Model, Source } from "#page/data/model.js" */
/** @import { Selection } from "#page/data/selection.js" */
/** @import { Origin } from "#page/data/types.js" */
/** @import { State } from "#page/state.js" */

/** @typedef {Pick<Estimate, "value" | "variance">} Figure */
/** @typedef {{now: Figure, before: Figure}} Change */

/**
 * @typedef {object} Comparison
 * @property {Source} source
 * @property {Selection} base Scaled.
 * @property {number} unscaledTotal
 * @property {number} factor
 * @property {(change: Change, isTotal?: boolean) => number} marginOf How large noise alone could make a change.
 */

// What `pprofkit check` assumes of a single run's speed.
const leastTimeNoise = 0.01;
const falseAlarms = 0.05;

/**
 * Noise passes this many standard errors in any of so many figures in under `falseAlarms` of comparisons.
 * @param {number} figures
 */
const threshold = (figures) => Math.sqrt(2 * Math.log(Math.max(figures, 1) / falseAlarms));

/** @param {Selection} selection */
const signedTotal = ({ weight }) => weight.reduce((sum, value) => sum + value, 0);

/**
 * What makes the base's figures comparable, where the two add up different numbers of runs.
 * @type {(metric: Metric, base: Source) => number}
 */
export const repeatFactor = ({ kind, profile }, base) =>
  kind === "peak" ? 1 : profile.origin.runs / base.profile.origin.runs;

/** @type {(model: Model, metric: Metric, state: State, selection: Selection) => Comparison} */
export function compare(model, metric, state, selection) {
  const source = metric.bases.find(({ profile }) => profile.origin.title === state.base) ?? metric.bases[0];
  const unscaled = selectFrom(model, source, { ...state, range: null });
  const factor = state.normalize
    ? selectFrom(model, metric, { ...noFilter, range: model.hasHistory ? state.range : null }).total /
      (selectFrom(model, source, noFilter).total || 1)
    : repeatFactor(metric, source);
  const base = {
    ...unscaled,
    weight: unscaled.weight.map((value) => value * factor),
    variance: unscaled.variance.map((value) => value * factor ** 2),
    total: unscaled.total * factor,
  };
  const rows = Math.max(functionCosts(model, selection).length, functionCosts(model, base).length);
  const speedNoise = metric.unit === "nanoseconds" ? leastTimeNoise : 0;
  return {
    source,
    base,
    unscaledTotal: signedTotal(unscaled),
    factor,
    marginOf: ({ now, before }, isTotal = false) =>
      threshold(isTotal ? 1 : rows) *
      Math.sqrt(now.variance + before.variance + speedNoise ** 2 * (now.value ** 2 + before.value ** 2)),
  };
}

/**
 * Scaling leaves fractions of the unit, which are no change.
 * @param {Change} change
 */
export const sizeOf = ({ now, before }) => Math.round(now.value - before.value) + 0;

/** @type {(comparison: Comparison, change: Change, isTotal?: boolean) => boolean} */
export const isNoise = ({ marginOf }, change, isTotal) =>
  Math.abs(sizeOf(change)) <= marginOf(change, isTotal);

/**
 * Whatever either side has.
 * @type {(now: Map<number, Estimate>, before: Map<number, Estimate>) => Map<number, Change>}
 */
export const pairUp = (now, before) =>
  new Map(
    [...now.keys(), ...before.keys()].map((id) => [
      id,
      { now: now.get(id) ?? noEstimate(), before: before.get(id) ?? noEstimate() },
    ]),
  );

/**
 * Undefined if the build ids do not tell.
 * @type {(a: Origin, b: Origin) => boolean | undefined}
 */
export function isSameBuild(a, b) {
  const shared = Object.keys(a.buildIds).filter((module) => Object.hasOwn(b.buildIds, module));
  if (shared.some((module) => a.buildIds[module] !== b.buildIds[module])) {
    return false;
  }
  // Two different programs share the system's libraries.
  return shared.some((module) => !/\.so\b|^\[/.test(module)) || undefined;
}

/**
 * The programs may be two versions in two places.
 * @type {(a: Origin, b: Origin) => boolean}
 */
export function differInArguments(a, b) {
  const [first, second] = [a, b].map(({ command }) => command.replace(/^('[^']*'|\S)+/, ""));
  return a.command !== "" && b.command !== "" && first !== second;
}
