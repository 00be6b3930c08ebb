import { withSamples } from "#page/context.js";
import { intervalsIn, selectFrom } from "#page/data/selection.js";
import { html } from "#page/dom.js";
import { formatClock, formatDate, roundStep, shorten } from "#page/format.js";
import { go, toggleLabel } from "#page/state.js";
import { groupMenu, plainFlameGraph, resetZoom } from "#page/views/flame.js";
import { button, toolbar } from "#page/widgets/controls.js";
import { functionBar } from "#page/widgets/functions.js";
import { stackedBars } from "#page/widgets/stacked_bars.js";
/** @import { BareContext, Context } from "#page/context.js" */
/** @import { Range } from "#page/state.js" */

/** @typedef {{name: string, value?: string, color: string, costs: Float64Array}} Series */

const mostSeries = 7;
const clockSteps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200, 86400];

/**
 * The cost in each interval, for the costliest values of the key and for the rest.
 * @type {(context: Context) => Series[]}
 */
function seriesOf({ model, state, metric, selection }) {
  const { intervals, rows } = metric.profile;
  const values = model.labelValues(state.group);
  /** @type {Map<number, number>} */
  const totals = new Map();
  selection.labels.forEach((set, i) =>
    totals.set(values[set], (totals.get(values[set]) ?? 0) + selection.weight[i]),
  );
  const top = [...totals].sort((a, b) => b[1] - a[1]).map(([value]) => value);
  /** @type {Series[]} */
  const series = top.slice(0, mostSeries + 1).map((id, i) => {
    const isRest = i === mostSeries;
    const value = isRest || !state.group ? undefined : model.strings[id];
    const name = value === undefined ? (isRest ? "others" : metric.title) : value || "(none)";
    return {
      name,
      value,
      color: value === "" ? "var(--idle)" : `var(--series-${i})`,
      costs: new Float64Array(intervals.length),
    };
  });
  const ranks = new Map(top.map((id, i) => [id, Math.min(i, mostSeries)]));
  selection.row.forEach((row, i) => {
    series[ranks.get(values[selection.labels[i]]) ?? 0].costs[rows.interval?.[row] ?? 0] +=
      selection.weight[i];
  });
  return series;
}

/** @type {(whole: Range, width: number) => [number, string][]} */
function ticksOf([begin, end], width) {
  const least = ((end - begin) / 1000 / width) * 130;
  const step = 1000 * (clockSteps.find((seconds) => seconds >= least) ?? 86400 * roundStep(least / 86400));
  /** @type {[number, string][]} */
  const ticks = [];
  for (let time = Math.ceil(begin / step) * step; time <= end; time += step) {
    const day = new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });
    const text = end - begin > 43_200_000 ? `${day} ${formatClock(time).slice(0, 5)}` : formatClock(time);
    ticks.push([time, text]);
  }
  return ticks;
}

/** @type {(context: Context, series: Series[]) => SVGElement} */
function chart({ state: { range }, metric }, series) {
  const spans = metric.profile.intervals;
  return stackedBars({
    name: "Cost over time",
    width: innerWidth - 32,
    height: 200,
    spans,
    series,
    unit: metric.unit,
    isRate: metric.kind === "flow",
    chosen: range && intervalsIn(spans, range),
    choosesMany: true,
    choose: (first, last) => go({ range: [spans[first][0], spans[last][1]] }),
    titleOf: (i) => `${formatDate(spans[i][0])} to ${formatClock(spans[i][1])}`,
    ticksOf,
  });
}

/** @param {BareContext} bare */
export function historyView(bare) {
  const { model, state, metric } = bare;
  if (!metric?.profile.intervals.length) {
    return withSamples((context) => [plainFlameGraph(context)])(bare);
  }
  const context = { ...bare, metric, selection: selectFrom(model, metric, state, () => 1) };
  const series = seriesOf(context);
  const keys = series.map(({ name, value, color }) => {
    const filter = () => go(value === undefined ? {} : toggleLabel(state, state.group, value));
    return html("span", {}, html("i", { style: `background:${color}` }), button(shorten(name, 30), filter));
  });
  const hint =
    metric.kind !== "flow" ? "Drag to select: the last or highest interval counts" : "Drag to select a range";
  return [
    toolbar(
      groupMenu(context, "Split by"),
      html("div", { class: "legend" }, keys),
      html("span", { class: "spacer" }),
      resetZoom(context),
      html("span", { class: "hint" }, hint),
    ),
    chart(context, series),
    ...withSamples((selected) => [plainFlameGraph(selected), functionBar(selected)])(bare),
  ];
}
