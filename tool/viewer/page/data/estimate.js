// How far a sampled figure may be from the truth, as in tool/analysis/estimate.hpp.
/** @import { Selection } from "#page/data/selection.js" */

/** @typedef {{value: number, variance: number, samples: number}} Estimate */

/** @returns {Estimate} */
export const noEstimate = () => ({ value: 0, variance: 0, samples: 0 });

/** @type {(sum: Estimate, selection: Selection, i: number) => void} */
export function addSample(sum, selection, i) {
  sum.value += selection.weight[i];
  sum.variance += selection.variance[i];
  sum.samples += selection.samples[i];
}

/** @type {(a: Estimate, b: Estimate, sign?: number) => Estimate} */
export const plus = (a, b, sign = 1) => ({
  value: a.value + sign * b.value,
  variance: Math.max(a.variance + sign * b.variance, 0),
  samples: Math.max(a.samples + sign * b.samples, 0),
});

/** @type {WeakMap<Selection, Estimate>} */
const knownTotals = new WeakMap();

/** @param {Selection} selection */
export function totalOf(selection) {
  const sum = knownTotals.get(selection) ?? noEstimate();
  if (!knownTotals.has(selection)) {
    selection.weight.forEach((_, i) => addSample(sum, selection, i));
    knownTotals.set(selection, sum);
  }
  return { ...sum, value: selection.total };
}

/**
 * The variance of a part's share of the whole, in the part's own unit.
 * @type {(part: Estimate, whole: Estimate, share: number) => number}
 */
const varianceOfShare = (part, whole, share) =>
  (1 - share) ** 2 * part.variance + share ** 2 * Math.max(whole.variance - part.variance, 0);

/**
 * One standard error.
 * @type {(selection: Selection, part: Estimate) => number}
 */
export function errorOf({ exactWhole: whole }, part) {
  if (!whole || whole.value <= 0 || part.value === 0) {
    return Math.sqrt(part.variance);
  }
  const share = part.value / whole.value;
  const heavy = whole.variance / whole.value;
  const usual = Math.min(heavy, whole.value / Math.max(whole.samples, 1));
  const oneMore = usual ** 2 + (heavy ** 2 - usual ** 2) * Math.max(4 * share * (1 - share), 0);
  return Math.sqrt(varianceOfShare(part, whole, share) + oneMore);
}

/**
 * The same, as it affects the part's share. Even an exact part has an uncertain share of a sampled total.
 * @type {(selection: Selection, part: Estimate) => number}
 */
export function shareErrorOf(selection, part) {
  if (selection.exactWhole) {
    return errorOf(selection, part);
  }
  const whole = totalOf(selection);
  return Math.sqrt(varianceOfShare(part, whole, part.value / (whole.value || 1)));
}

/**
 * The same, for all that passes the filters.
 * @param {Selection} selection
 */
export const totalError = (selection) =>
  selection.total === selection.exactWhole?.value ? 0 : errorOf(selection, totalOf(selection));

/**
 * Whether a finding may rest on it: it has nine samples' worth, or is exact.
 * @param {Estimate} estimate
 */
export const isWellFounded = ({ value, variance }) => value !== 0 && value ** 2 >= 8.5 * variance;
