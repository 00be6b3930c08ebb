/** @import { Metric, Model } from "#page/data/model.js" */
/** @import { State } from "#page/state.js" */

/** @param {Metric | undefined} metric */
export const isResident = (metric) => metric?.type === "resident_space";

/**
 * For resident memory, the picked moment takes the place of the peak.
 * @type {(model: Model, state: State, metric: Metric | undefined) => Metric | undefined}
 */
export function atPickedMoment({ data: { memory } }, state, metric) {
  if (!memory?.samples || !metric || !isResident(metric) || ["overview", "compare"].includes(state.view)) {
    return metric;
  }
  const moment = memory.moments.findIndex(({ time_ms }) => String(time_ms) === state.moment);
  return moment < 0 ? metric : { ...metric, profile: memory.samples, column: 0, moment };
}
