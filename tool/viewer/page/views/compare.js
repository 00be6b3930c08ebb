import { callTree } from "#page/data/call_tree.js";
import { compare, isNoise, pairUp, sizeOf } from "#page/data/comparison.js";
import { functionCosts } from "#page/data/costs.js";
import { ownCosts } from "#page/data/hot_spot.js";
import { selectFrom } from "#page/data/selection.js";
import { html } from "#page/dom.js";
import { formatChange, formatGrowth, formatValue } from "#page/format.js";
import { go } from "#page/state.js";
import { directions, groupMenu, resetZoom } from "#page/views/flame.js";
import { baseMenu, comparedRuns } from "#page/widgets/compared_runs.js";
import { card, cardHint, checkbox, emptyState, legend, segmented, toolbar } from "#page/widgets/controls.js";
import { flameGraph } from "#page/widgets/flame_graph.js";
import { functionBar, tableOfFunctions } from "#page/widgets/functions.js";
import { functionName, withCode } from "#page/widgets/names.js";
import { table, valueColumn } from "#page/widgets/table.js";
/** @import { BareContext, Context } from "#page/context.js" */
/** @import { CallNode } from "#page/data/call_tree.js" */
/** @import { Change, Comparison } from "#page/data/comparison.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

/** @typedef {Context & {comparison: Comparison}} Compared */
/** @typedef {{id: number, self: Change, total: Change}} FunctionChange */

const mostListed = 4;

/** @type {(node: CallNode) => Change} */
const changeOf = (node) => ({ now: node, before: { value: node.base, variance: node.baseVariance } });

/** @param {Change} change */
const growthOf = (change) =>
  sizeOf(change) === 0 ? "0%" : formatGrowth(change.now.value, change.before.value);

/** @param {Comparison} comparison */
const ifScaled = ({ factor }) => (factor === 1 ? "" : ", scaled");

/** @type {(context: Compared, change: Change, isMarked: boolean) => HTMLElement} */
function changeText({ metric, comparison }, change, isMarked) {
  const title = `Noise could explain ${formatValue(comparison.marginOf(change), metric.unit)}`;
  const size = sizeOf(change);
  return html(
    "b",
    { class: isMarked && (size > 0 ? "worse" : "better"), title },
    formatChange(size, metric.unit),
  );
}

/**
 * @template Row
 * @param {Compared} context
 * @param {string} title
 * @param {(row: Row) => Change} change
 * @returns {TableColumn<Row>}
 */
const changeColumn = (context, title, change) => ({
  title,
  class: "change",
  value: (row) => sizeOf(change(row)),
  show: (row) => {
    const isReal = !isNoise(context.comparison, change(row));
    const remark = isReal || sizeOf(change(row)) === 0 ? growthOf(change(row)) : "noise";
    return [changeText(context, change(row), isReal), html("small", {}, remark)];
  },
});

/** @param {Compared} context */
function changeTable(context) {
  const { model, selection, metric, comparison } = context;
  /** @param {"own" | "all"} part */
  const changes = (part) => {
    const [now, before] = [selection, comparison.base].map(
      (side) => new Map(functionCosts(model, side).map((cost) => [cost.id, cost[part]])),
    );
    return pairUp(now, before);
  };
  const totals = changes("all");
  const rows = [...changes("own")].map(([id, self]) => ({ id, self, total: totals.get(id) ?? self }));
  /** @type {TableColumn<FunctionChange>[]} */
  const columns = [
    changeColumn(context, "Self change", (row) => row.self),
    changeColumn(context, "Total change", (row) => row.total),
    valueColumn(
      `Total before${ifScaled(comparison)}`,
      (row) => Math.round(row.total.before.value),
      metric.unit,
    ),
    valueColumn("Total now", (row) => row.total.now.value, metric.unit),
  ];
  return tableOfFunctions(context, rows, columns, "Self change");
}

/**
 * A function that no longer calls a slow library has no change in its self cost, but it is the one that was fixed.
 * @param {Compared} context
 */
function largestChanges(context) {
  const { model, state, selection, metric, comparison } = context;
  const rows = [...pairUp(ownCosts(model, selection), ownCosts(model, comparison.base))]
    .filter(([, change]) => !isNoise(comparison, change))
    .sort((a, b) => Math.abs(sizeOf(b[1])) - Math.abs(sizeOf(a[1])))
    .slice(0, mostListed);
  /** @type {TableColumn<[number, Change]>[]} */
  const columns = [
    changeColumn(context, "Change", ([, change]) => change),
    valueColumn(`Before${ifScaled(comparison)}`, ([, { before }]) => Math.round(before.value), metric.unit),
    valueColumn("Now", ([, { now }]) => now.value, metric.unit),
    {
      title: "Function",
      class: "name",
      value: ([id]) => model.strings[id],
      show: ([id]) => functionName(context, id),
    },
  ];
  const rowAttributes = (/** @type {[number, Change]} */ [id]) => ({
    class: model.strings[id] === state.fn && "selected",
  });
  return card(
    "What changed most",
    cardHint("Your functions, with the libraries that they call"),
    rows.length > 0
      ? table({ name: "Largest changes", columns, rows, rowAttributes })
      : html("p", {}, "None of your functions changed by more than noise could explain."),
  );
}

/** @type {(context: Compared, change: Change) => HTMLElement} */
function totalChange(context, change) {
  const { model, state, metric, comparison } = context;
  const format = (/** @type {number} */ value) => formatValue(value, metric.unit);
  const totals = `${format(change.now.value)} now, ${format(comparison.unscaledTotal)} in the base`;
  const scaling = `, which is then multiplied by ${Number(comparison.factor.toPrecision(3))}`;
  const attributes = { class: "comparison", "data-value": sizeOf(change) };
  if (state.normalize) {
    return html("p", attributes, `${totals}${scaling}, so that only shares are compared.`);
  }
  // Runs in turn have a verdict of their own, which knows more.
  const isJudged = !model.data.run?.comparison || comparison.source !== metric.bases[0];
  const isReal = !isNoise(comparison, change, true);
  const margin = comparison.marginOf(change, true);
  const figures = ` (${growthOf(change)}): ${totals}${comparison.factor === 1 ? "" : scaling}.`;
  if (isJudged && metric.kind === "peak") {
    const doubt =
      " A peak varies with timing from run to run, so two runs cannot show that a change is real.";
    return html("p", attributes, changeText(context, change, false), figures, doubt);
  }
  return html(
    "p",
    attributes,
    changeText(context, change, isReal),
    figures,
    isJudged && margin > 0 && ` That is ${isReal ? "more than" : "within"} the noise of ±${format(margin)}.`,
    isJudged &&
      isReal &&
      metric.unit === "nanoseconds" &&
      html("small", {}, " A busy machine can add far more noise; pprofkit compare allows for that."),
  );
}

/** @type {(context: Compared, root: CallNode) => HTMLElement} */
function changeGraph(context, root) {
  const { metric, comparison } = context;
  const isReal = (/** @type {CallNode} */ node) => !isNoise(comparison, changeOf(node), node === root);
  const text = (/** @type {CallNode} */ node) => formatChange(sizeOf(changeOf(node)), metric.unit);
  return flameGraph(context, root, {
    name: "Flame graph of changes",
    color: (node) => {
      const { value, base } = node;
      const share = Math.abs(value - base) / Math.max(Math.abs(value), Math.abs(base), 1);
      const strength = isReal(node) ? Math.min(1, 0.15 + 1.5 * share) : 0;
      return `color-mix(in oklab, var(--${value > base ? "more" : "less"}) ${strength * 100}%, var(--same))`;
    },
    caption: text,
    details: (node) => [
      ["Change", `${text(node)} (${growthOf(changeOf(node))})${isReal(node) ? "" : ", within noise"}`],
      [`Before${ifScaled(comparison)}`, formatValue(node.base, metric.unit)],
      ["Now", formatValue(node.value, metric.unit)],
    ],
  });
}

/** @param {BareContext} bare */
export function compareView(bare) {
  const { model, state, metric } = bare;
  if (!metric?.bases.length) {
    return [emptyState("The base has no such sample type", "Choose another sample type above.")];
  }
  // Two runs share no clock, so a range of one says nothing about the other.
  const selection = selectFrom(model, metric, model.hasHistory ? state : { ...state, range: null });
  const comparison = compare(model, metric, state, selection);
  const context = { ...bare, metric, selection, comparison };
  const { base, source } = comparison;
  const root = callTree(model, selection, { base, upward: state.direction === "up", group: state.group });
  const verdict = source === metric.bases[0] && model.data.run?.comparison;
  return [
    toolbar(
      baseMenu(context, source),
      segmented("Direction", directions, state.direction === "up" ? "up" : "", (direction) =>
        go({ direction, zoom: [] }),
      ),
      groupMenu(context, "Group by"),
      checkbox("Scale to the same total", Boolean(state.normalize), (normalize) => go({ normalize })),
      resetZoom(context),
    ),
    verdict && html("p", { class: "verdict" }, withCode(verdict)),
    totalChange(context, changeOf(root)),
    html("div", { class: "cards beside" }, largestChanges(context), comparedRuns(context, source)),
    toolbar(
      html("span", { class: "hint" }, "A frame is as wide as its cost in both runs together."),
      html("span", { class: "spacer" }),
      legend([
        ["var(--less)", "Less"],
        ["var(--same)", "Same, or within noise"],
        ["var(--more)", "More"],
      ]),
    ),
    root.size === 0 ? emptyState("Neither run has samples here") : changeGraph(context, root),
    changeTable(context),
    functionBar(context),
  ];
}
