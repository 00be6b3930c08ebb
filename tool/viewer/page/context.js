import { isAutomaticKey } from "#page/data/costs.js";
import { atPickedMoment } from "#page/data/memory.js";
import { narrows, select } from "#page/data/selection.js";
import { noGroup } from "#page/state.js";
import { emptyState } from "#page/widgets/controls.js";
/** @import { Metric, Model } from "#page/data/model.js" */
/** @import { Selection } from "#page/data/selection.js" */
/** @import { Child } from "#page/dom.js" */
/** @import { State } from "#page/state.js" */

/**
 * What a view is drawn from. A trace with no samples has no metric.
 * @typedef {object} BareContext
 * @property {Model} model
 * @property {State} state
 * @property {((name: number) => boolean) | null} matches The search.
 * @property {Metric} [metric]
 * @property {Selection} [selection]
 * @typedef {Required<BareContext>} Context
 */

/** @type {{key: string, selection: Selection} | undefined} */
let last;

/** @type {(model: Model, state: State, metric: Metric | undefined) => string} */
function usualGroup(model, { view }, metric) {
  const keys = model.labelKeys;
  if (metric?.type === "wall" && keys.includes("wait")) {
    return "wait";
  }
  const ownKeys = keys.filter((key) => !isAutomaticKey(key) && key !== "wait");
  return view === "history" ? (ownKeys.find((key) => key === "task") ?? ownKeys[0] ?? "") : "";
}

/** @type {(model: Model, state: State) => BareContext} */
export function makeContext(model, state) {
  const chosen =
    state.range && state.view !== "compare" ? model.metricInRange(state.type) : model.metric(state.type);
  const metric = atPickedMoment(model, state, chosen);
  const { labels, focus, ignore, merge, collapse, own, range, thread, task } = state;
  const key = JSON.stringify([
    metric?.id,
    metric?.moment,
    labels,
    focus,
    ignore,
    merge,
    collapse,
    own,
    range,
    thread,
    task,
  ]);
  if (metric && last?.key !== key) {
    last = { key, selection: select(model, metric, state) };
  }
  const group = state.group === noGroup ? "" : state.group || usualGroup(model, state, metric);
  return {
    model,
    state: { ...state, group },
    matches: model.matcher(state.search),
    metric,
    selection: last?.selection,
  };
}

/**
 * Makes a view that says why it is empty, if it is.
 * @type {(view: (context: Context) => Child[]) => (context: BareContext) => Child[]}
 */
export const withSamples = (view) => (context) => {
  const { metric, selection, state } = context;
  if (metric && selection?.total) {
    return view({ ...context, metric, selection });
  }
  if (narrows(state)) {
    return [emptyState("No samples pass the filters", "Remove a filter above, or select a longer range.")];
  }
  const advice = metric?.type.startsWith("inuse")
    ? "Everything sampled had been freed by the end. Choose another sample type above."
    : "The program may have ended before the first sample. Give it more work, and record again.";
  return [emptyState("No samples", advice)];
};
