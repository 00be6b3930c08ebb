import { callTree } from "#page/data/call_tree.js";
import { costOfMatches, labelCosts } from "#page/data/costs.js";
import { isResident } from "#page/data/memory.js";
import { html } from "#page/dom.js";
import { formatShare, formatValue, shorten } from "#page/format.js";
import { go, noGroup } from "#page/state.js";
import { button, emptyState, legend, menu, segmented, toolbar } from "#page/widgets/controls.js";
import { flameGraph } from "#page/widgets/flame_graph.js";
import { chosenFunction, functionBar, functionTable } from "#page/widgets/functions.js";
import { headline } from "#page/widgets/headline.js";
import { residentChart } from "#page/widgets/resident_chart.js";
/** @import { Context } from "#page/context.js" */
/** @import { Options } from "#page/widgets/controls.js" */

/** @type {Options} */
export const directions = [
  ["", "Top down"],
  ["up", "Bottom up"],
];

/** @type {(context: Context, name: string) => HTMLElement | false} */
export function groupMenu({ model, state, selection }, name) {
  const keys = labelCosts(model, selection).map(({ key }) => key);
  /** @type {Options} */
  const options = [...new Set(["", ...keys, state.group])].map((key) => [key, shorten(key, 30) || "nothing"]);
  return (
    options.length > 1 &&
    menu(name, options, state.group, (group) => go({ group: group || noGroup, zoom: [] }))
  );
}

/** @param {Pick<Context, "state">} context */
export const resetZoom = ({ state }) => state.zoom.length > 0 && button("Reset zoom", () => go({ zoom: [] }));

/** @param {Context} context */
function searchResult({ selection, metric, matches }) {
  const cost = matches && costOfMatches(selection, matches);
  const text = cost ? `${formatValue(cost, metric.unit)} (${formatShare(cost, selection.total)})` : "nothing";
  return cost !== null && html("span", { class: "matched", "data-value": cost }, `Matches ${text}`);
}

/** @param {Context} context */
export function plainFlameGraph(context) {
  const { model, state, selection } = context;
  const root = callTree(model, selection, { upward: state.direction === "up", group: state.group });
  return flameGraph(context, root, { name: "Flame graph" });
}

/** @type {(context: Context, from: number) => HTMLElement} */
function callersAndCallees(context, from) {
  const { model, selection } = context;
  const callees = callTree(model, selection, { from });
  if (callees.size === 0) {
    return emptyState("No sample here holds this function", "Choose another in the table below.");
  }
  const callers = callTree(model, selection, { from, upward: true });
  return html(
    "div",
    { class: "sandwich" },
    html("h3", {}, "Callers"),
    flameGraph(context, callers, { name: "Callers", rising: true, pivots: true }),
    html("h3", {}, "Callees"),
    flameGraph(context, callees, { name: "Callees", pivots: true }),
  );
}

/** @param {Context} context */
export function flameView(context) {
  const { model, state } = context;
  const pivot = state.direction === "both" ? chosenFunction(context) : null;
  return [
    ...(isResident(context.metric) ? residentChart(context, innerWidth - 32) : []),
    headline(context),
    toolbar(
      segmented("Direction", [...directions, ["both", "Callers and callees"]], state.direction, (direction) =>
        go({ direction, zoom: [] }),
      ),
      pivot === null && [groupMenu(context, "Group by"), resetZoom(context)],
      searchResult(context),
      html("span", { class: "spacer" }),
      legend([
        ["var(--own-1)", "Your code"],
        ["var(--library-1)", "Libraries"],
      ]),
    ),
    pivot === null ? plainFlameGraph(context) : callersAndCallees(context, pivot),
    functionTable(context),
    functionBar(context, state.fn || model.strings[pivot ?? 0]),
  ];
}
