import { isResident } from "#page/data/memory.js";
import { html } from "#page/dom.js";
import { formatBytes, formatDuration, formatMoment, roundStep } from "#page/format.js";
import { go } from "#page/state.js";
import { legend, toolbar } from "#page/widgets/controls.js";
import { stackedBars } from "#page/widgets/stacked_bars.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Memory } from "#page/data/types.js" */
/** @import { Range } from "#page/state.js" */
/** @import { Series } from "#page/widgets/stacked_bars.js" */

const colors = 7;

/**
 * The largest parts, and one series for the rest.
 * @type {(memory: Memory) => Series[]}
 */
function seriesOf({ parts, moments }) {
  const all = parts
    .map(({ key, title }) => ({
      name: title,
      costs: Float64Array.from(moments, (moment) => moment.parts[key] ?? 0),
    }))
    .filter(({ costs }) => costs.some(Boolean));
  const bySize = [...all].sort((a, b) => Math.max(...b.costs) - Math.max(...a.costs));
  const rest = bySize.slice(colors);
  const costs = Float64Array.from(moments, (_, i) => rest.reduce((sum, part) => sum + part.costs[i], 0));
  return [
    ...all.filter((part) => !rest.includes(part)),
    ...(rest.length > 0 ? [{ name: "others", costs }] : []),
  ].map((part, i) => ({ ...part, color: `var(--series-${i})` }));
}

/** @type {(whole: Range, width: number) => [number, string][]} */
function ticksOf([begin, end], width) {
  const step = roundStep(Math.max(1, ((end - begin) / width) * 130));
  const first = Math.ceil(begin / step);
  return Array.from({ length: Math.floor(end / step) - first + 1 }, (_, i) => (first + i) * step).map(
    (time) => [time, formatMoment(time * 1e6, step * 1e6)],
  );
}

/**
 * Resident memory over time. Picking a moment shows the flame graph of what was resident then.
 * @type {(context: BareContext, width: number) => Element[]}
 */
export function residentChart({ model, metric }, width) {
  const { memory } = model.data;
  if (!memory?.samples) {
    return [];
  }
  const times = memory.moments.map(({ time_ms }) => time_ms);
  const sizes = memory.moments.map(({ bytes }) => bytes);
  const series = seriesOf(memory);
  const type = model.metrics.find(isResident)?.id;
  /** @type {(i: number, step: number) => number} */
  const edge = (i, step) => (times[i] + (times[i + step] ?? 2 * times[i] - times[i - step])) / 2;
  return [
    toolbar(
      legend(series.map(({ color, name }) => [color, name])),
      html("span", { class: "spacer" }),
      html("span", { class: "hint" }, "Click a bar"),
    ),
    stackedBars({
      name: "Resident memory over time",
      width,
      height: 140,
      spans: times.map((_, i) => [Math.max(0, edge(i, -1)), edge(i, 1)]),
      series,
      unit: "bytes",
      isRate: false,
      chosen: metric?.moment === undefined ? null : times.map((_, i) => i === metric.moment),
      start: sizes.indexOf(Math.max(...sizes)),
      choosesMany: false,
      choose: (i) => go({ view: "flame", type, moment: String(times[i]), zoom: [] }),
      titleOf: (i) => `${formatBytes(sizes[i])} at ${formatDuration(times[i] * 1e6)}`,
      ticksOf,
    }),
  ];
}
