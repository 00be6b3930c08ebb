import { withSamples } from "#page/context.js";
import { selectFrom } from "#page/data/selection.js";
import { clamp, drag, html, svg } from "#page/dom.js";
import { formatClock, formatDate, formatValue, roundStep, shorten } from "#page/format.js";
import { go, toggleLabel } from "#page/state.js";
import { groupMenu, plainFlameGraph, resetZoom } from "#page/views/flame.js";
import { button, toolbar } from "#page/widgets/controls.js";
import { functionBar } from "#page/widgets/functions.js";
import { hideTip, showTip } from "#page/widgets/tooltip.js";
/** @import { BareContext, Context } from "#page/context.js" */
/** @import { Range } from "#page/state.js" */

/** @typedef {{name: string, value?: string, color: string, costs: Float64Array}} Series */

const mostSeries = 7;
const height = 200;
const margin = { left: 72, right: 32, top: 8, bottom: 24 };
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

/** @type {(range: Range, width: number, x: (time: number) => number) => SVGElement[]} */
function timeTicks([begin, end], width, x) {
  const least = ((end - begin) / 1000 / width) * 130;
  const step = 1000 * (clockSteps.find((seconds) => seconds >= least) ?? 86400 * roundStep(least / 86400));
  const ticks = [];
  for (let time = Math.ceil(begin / step) * step; time <= end; time += step) {
    const day = new Date(time).toLocaleDateString(undefined, { month: "short", day: "numeric" });
    const text = end - begin > 43_200_000 ? `${day} ${formatClock(time).slice(0, 5)}` : formatClock(time);
    ticks.push(svg("text", { x: x(time), y: height - 6, "text-anchor": "middle" }, text));
  }
  return ticks;
}

/** @type {(context: Context, series: Series[]) => SVGElement} */
function chart({ state, metric }, series) {
  const { intervals } = metric.profile;
  const width = innerWidth - 32;
  const begin = intervals[0][0];
  const end = Math.max(begin + 1, ...intervals.map((interval) => interval[1]));
  const x = (/** @type {number} */ time) =>
    margin.left + ((width - margin.left - margin.right) * (time - begin)) / (end - begin);
  // Intervals differ in length, so what adds up is drawn as a rate.
  const scale = intervals.map(([from, to]) => (metric.kind !== "flow" ? 1 : 1000 / Math.max(to - from, 1)));
  const sums = intervals.map((_, i) => series.reduce((sum, { costs }) => sum + costs[i], 0));
  const tallest = Math.max(1, ...sums.map((sum, i) => sum * scale[i]));
  const y = (/** @type {number} */ value) =>
    height - margin.bottom - ((height - margin.top - margin.bottom) * value) / tallest;

  const bars = intervals.map(([from, to], i) => {
    let below = 0;
    const barWidth = x(to) - x(from);
    const parts = series.map(({ color, costs }) => {
      const bottom = y(below);
      below += Math.max(0, costs[i]) * scale[i];
      const box = {
        x: x(from),
        width: barWidth > 4 ? barWidth - 1 : barWidth,
        y: y(below),
        height: bottom - y(below),
      };
      return svg("rect", { ...box, style: `fill:${color}` });
    });
    return svg("g", { class: "interval", "data-value": sums[i] }, parts);
  });
  /** @type {(first: number, last: number) => Range} */
  const rangeOf = (first, last) => [intervals[Math.min(first, last)][0], intervals[Math.max(first, last)][1]];
  /** @param {Range | null} range */
  const highlight = (range) =>
    intervals.forEach(([from, to], i) => {
      const middle = (from + to) / 2;
      bars[i].classList.toggle("outside", range !== null && (middle < range[0] || middle > range[1]));
    });
  highlight(state.range);

  /** @param {PointerEvent} event */
  const intervalAt = ({ clientX }) => {
    const offset = clientX - element.getBoundingClientRect().left;
    return Math.max(
      0,
      intervals.findLastIndex(([from]) => x(from) <= offset),
    );
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = ({ key, shiftKey }) => {
    const move = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
    const inside = bars.map((bar) => state.range !== null && !bar.classList.contains("outside"));
    const next = clamp(
      move > 0 ? inside.lastIndexOf(true) + 1 : inside.indexOf(true) - 1,
      0,
      bars.length - 1,
    );
    const anchor = move > 0 ? inside.indexOf(true) : inside.lastIndexOf(true);
    if (move !== 0) {
      go({ range: rangeOf(shiftKey && anchor >= 0 ? anchor : next, next) });
    }
  };
  const power = metric.unit === "bytes" ? 1024 ** Math.floor(Math.log2(tallest) / 10) : 1;
  const step = power * roundStep(tallest / power / 4);
  const unit = metric.kind !== "flow" ? "" : "/s";
  /** @type {SVGElement} */
  const element = svg(
    "svg",
    {
      class: "chart history",
      width,
      height,
      tabindex: 0,
      role: "application",
      "aria-label": "Cost over time",
      "data-key": "history",
      onkeydown,
      onpointerleave: hideTip,
      onpointermove: (event) => {
        const i = intervalAt(event);
        /** @type {[string, string][]} */
        const rows = series.map(({ name, costs }) => [name, formatValue(costs[i], metric.unit)]);
        showTip({ title: `${formatDate(intervals[i][0])} to ${formatClock(intervals[i][1])}`, rows }, event);
      },
      onpointerdown: (start) =>
        drag(
          start,
          (event) => highlight(rangeOf(intervalAt(start), intervalAt(event))),
          (event) => go({ range: rangeOf(intervalAt(start), intervalAt(event)) }),
        ),
    },
    Array.from({ length: tallest / step + 1 }, (_, i) => i * step).flatMap((value) => [
      svg("line", { class: "grid", x1: margin.left, x2: width - margin.right, y1: y(value), y2: y(value) }),
      svg(
        "text",
        { x: margin.left - 8, y: y(value) + 4, "text-anchor": "end" },
        formatValue(value, metric.unit) + (value ? unit : ""),
      ),
    ]),
    bars,
    timeTicks([begin, end], width, x),
  );
  return element;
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
