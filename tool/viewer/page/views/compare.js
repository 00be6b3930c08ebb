import { callTree } from "#page/data/call_tree.js";
import { functionCosts } from "#page/data/costs.js";
import { noFilter, selectFrom } from "#page/data/selection.js";
import { html } from "#page/dom.js";
import { formatChange, formatGrowth, formatValue } from "#page/format.js";
import { go } from "#page/state.js";
import { directions, groupMenu, resetZoom } from "#page/views/flame.js";
import { checkbox, emptyState, legend, segmented, toolbar } from "#page/widgets/controls.js";
import { flameGraph } from "#page/widgets/flame_graph.js";
import { functionBar, tableOfFunctions } from "#page/widgets/functions.js";
import { valueColumn } from "#page/widgets/table.js";
/** @import { BareContext, Context } from "#page/context.js" */
/** @import { CallNode } from "#page/data/call_tree.js" */
/** @import { Source } from "#page/data/model.js" */
/** @import { Selection } from "#page/data/selection.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

/** @typedef {{id: number, self: number, total: number, baseSelf: number, baseTotal: number}} Pair */

/** @type {(context: Context, source: Source) => Selection} */
function selectBase({ model, state, metric }, source) {
  const base = selectFrom(model, source, { ...state, range: null });
  if (!state.normalize) {
    return base;
  }
  const factor = selectFrom(model, metric, noFilter).total / (selectFrom(model, source, noFilter).total || 1);
  const weight = base.weight.map((value) => Math.round(value * factor));
  return { ...base, weight, total: weight.reduce((sum, value) => sum + Math.abs(value), 0) };
}

/** @type {(context: Context, base: Selection) => HTMLElement} */
function changeTable(context, base) {
  const { model, selection, metric } = context;
  /** @type {Map<number, Pair>} */
  const pairs = new Map();
  for (const cost of functionCosts(model, selection)) {
    pairs.set(cost.id, { ...cost, baseSelf: 0, baseTotal: 0 });
  }
  for (const { id, self, total } of functionCosts(model, base)) {
    pairs.set(id, { id, self: 0, total: 0, ...pairs.get(id), baseSelf: self, baseTotal: total });
  }
  /** @type {(title: string, now: "self" | "total", before: "baseSelf" | "baseTotal") => TableColumn<Pair>} */
  const change = (title, now, before) => ({
    title,
    class: "change",
    value: (pair) => pair[now] - pair[before],
    show: (pair) => [
      changeText(pair[now] - pair[before], metric.unit),
      html("small", {}, formatGrowth(pair[now], pair[before])),
    ],
  });
  /** @type {TableColumn<Pair>[]} */
  const columns = [
    change("Self change", "self", "baseSelf"),
    change("Total change", "total", "baseTotal"),
    valueColumn("Total before", (pair) => pair.baseTotal, metric.unit),
    valueColumn("Total now", (pair) => pair.total, metric.unit),
  ];
  return tableOfFunctions(context, [...pairs.values()], columns, "Self change");
}

/** @type {(change: number, unit: string) => HTMLElement} */
const changeText = (change, unit) =>
  html("b", { class: change !== 0 && (change > 0 ? "worse" : "better") }, formatChange(change, unit));

/** @param {CallNode} node */
function changeColor({ value, base }) {
  const strength = Math.min(1, (1.5 * Math.abs(value - base)) / Math.max(Math.abs(value), Math.abs(base), 1));
  return `color-mix(in oklab, var(--${value > base ? "more" : "less"}) ${strength * 100}%, var(--same))`;
}

/** @param {BareContext} bare */
export function compareView(bare) {
  const { model, state, metric } = bare;
  if (!metric?.base) {
    return [emptyState("The base has no such sample type", "Choose another sample type above.")];
  }
  // Two runs share no clock, so a range of one says nothing about the other.
  const selection = selectFrom(model, metric, model.hasHistory ? state : { ...state, range: null });
  const context = { ...bare, metric, selection };
  const base = selectBase(context, metric.base);
  const root = callTree(model, selection, { base, upward: state.direction === "up", group: state.group });
  const format = (/** @type {number} */ value) => formatValue(value, metric.unit);
  return [
    toolbar(
      segmented("Direction", directions, state.direction === "up" ? "up" : "", (direction) =>
        go({ direction, zoom: [] }),
      ),
      groupMenu(context, "Group by"),
      checkbox("Scale to the same total", Boolean(state.normalize), (normalize) => go({ normalize })),
      resetZoom(context),
      html("span", { class: "spacer" }),
      legend([
        ["var(--less)", "Less"],
        ["var(--same)", "Same"],
        ["var(--more)", "More"],
      ]),
    ),
    model.data.run?.comparison && html("p", { class: "verdict" }, model.data.run.comparison),
    html(
      "p",
      { class: "comparison", "data-value": root.value - root.base },
      changeText(root.value - root.base, metric.unit),
      ` (${formatGrowth(root.value, root.base)}): ${format(root.value)} now, ${format(root.base)} in `,
      `${model.data.baseTitle}. `,
      html("small", {}, "A frame is as wide as both together."),
    ),
    root.size === 0
      ? emptyState("Neither run has samples here")
      : flameGraph(context, root, {
          name: "Flame graph of changes",
          color: changeColor,
          caption: (node) => formatChange(node.value - node.base, metric.unit),
          details: ({ value, base: before }) => [
            ["Change", `${formatChange(value - before, metric.unit)} (${formatGrowth(value, before)})`],
            ["Before", format(before)],
            ["Now", format(value)],
          ],
        }),
    changeTable(context, base),
    functionBar(context),
  ];
}
