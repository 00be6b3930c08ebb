// run.json meters tasks and states for the whole run. Only the trace can answer for a part of it, and only to
// some filters, so a table of them comes with the filters that it does not follow.
import { counted, formatCount, shorten } from "#page/format.js";
/** @import { Model } from "#page/data/model.js" */
/** @import { Lane } from "#page/data/types.js" */
/** @import { State } from "#page/state.js" */

/**
 * @template Row
 * @typedef {object} Metered
 * @property {Row[]} rows
 * @property {string} source What the figures stand for.
 * @property {string[]} caveats
 */

export const wholeRun = "Metered exactly, for the whole run";
export const theRange = "the range";

/** @param {string[]} names */
const alternatives = (names) => new Intl.ListFormat("en", { type: "disjunction" }).format(names);

/** @type {(filters: string[], reason: string) => string[]} */
export const notFilteredBy = (filters, reason) =>
  filters.length > 0
    ? [`Not filtered by ${alternatives(filters.map((name) => shorten(name, 40)))}: ${reason}.`]
    : [];

/**
 * The filters on functions, and those on labels other than these.
 * @type {(state: State, followed: State["labels"]) => string[]}
 */
export const otherFilters = ({ labels, focus, ignore }, followed) => [
  ...labels.filter((label) => !followed.includes(label)).map(([key]) => key),
  ...(focus.length + ignore.length > 0 ? ["function"] : []),
];

/**
 * Why these lanes of the trace cannot be counted, or "" if they can.
 * @type {(model: Model, lanes: Lane[]) => string}
 */
export function whyUncountable(model, lanes) {
  if (model.hasHistory) {
    return "these figures are kept for whole recordings, not for each interval";
  }
  if (lanes.length === 0) {
    return model.data.timeline
      ? "the trace holds none of these"
      : "that takes a trace, so add trace to the modes";
  }
  return lanes.some((lane) => lane.count) ? "the trace was merged to keep this page small" : "";
}

/**
 * A flight recorder, or a full buffer, leaves a part of the run out of the trace.
 * @type {(lanes: Lane[], inRun: number, noun: string) => string[]}
 */
export function missingFromTrace(lanes, inRun, noun) {
  const inTrace = lanes.reduce((sum, lane) => sum + lane.begin.length, 0);
  return inTrace < inRun
    ? [`The trace holds only ${formatCount(inTrace)} of the run's ${counted(inRun, noun)}.`]
    : [];
}
