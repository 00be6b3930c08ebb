import { clamp, drag, svg } from "#page/dom.js";
import { formatValue, roundStep } from "#page/format.js";
import { hideTip, showTip } from "#page/widgets/tooltip.js";
/** @import { Range } from "#page/state.js" */

/**
 * @typedef {{name: string, color: string, costs: Float64Array}} Series One cost for each bar.
 * @typedef {object} Bars
 * @property {string} name
 * @property {number} width
 * @property {number} height
 * @property {Range[]} spans In milliseconds.
 * @property {Series[]} series
 * @property {string} unit
 * @property {boolean} isRate Draws each cost as so much a second, since spans differ in length.
 * @property {boolean[] | null} chosen
 * @property {number} [start] The bar that the arrow keys move from while none is chosen.
 * @property {boolean} choosesMany
 * @property {(first: number, last: number) => void} choose
 * @property {(bar: number) => string} titleOf
 * @property {(whole: Range, width: number) => [time: number, text: string][]} ticksOf
 */

const margin = { left: 72, right: 32, top: 8, bottom: 24 };

/** @type {(bars: Bars, tallest: number, y: (value: number) => number) => SVGElement[]} */
function valueAxis({ width, unit, isRate }, tallest, y) {
  const power = unit === "bytes" ? 1024 ** Math.floor(Math.log2(tallest) / 10) : 1;
  const step = power * roundStep(tallest / power / 4);
  return Array.from({ length: tallest / step + 1 }, (_, i) => i * step).flatMap((value) => [
    svg("line", { class: "grid", x1: margin.left, x2: width - margin.right, y1: y(value), y2: y(value) }),
    svg(
      "text",
      { x: margin.left - 8, y: y(value) + 4, "text-anchor": "end" },
      formatValue(value, unit) + (value && isRate ? "/s" : ""),
    ),
  ]);
}

/** @type {(bars: Bars, event: KeyboardEvent) => void} */
function moveChoice({ spans, chosen, start = -1, choosesMany, choose }, { key, shiftKey }) {
  const move = Number(key === "ArrowRight") - Number(key === "ArrowLeft");
  const [first, last] = [chosen?.indexOf(true) ?? start, chosen?.lastIndexOf(true) ?? start];
  const next = clamp(move > 0 ? last + 1 : first - 1, 0, spans.length - 1);
  const anchor = shiftKey && choosesMany && first >= 0 ? (move > 0 ? first : last) : next;
  if (move !== 0) {
    choose(Math.min(anchor, next), Math.max(anchor, next));
  }
}

/**
 * A chart over time, whose bars are chosen with the pointer or the arrow keys.
 * @param {Bars} options
 */
export function stackedBars(options) {
  const { name, width, height, spans, series, unit, isRate, chosen } = options;
  const begin = spans[0][0];
  const end = Math.max(begin + 1, ...spans.map((span) => span[1]));
  const x = (/** @type {number} */ time) =>
    margin.left + ((width - margin.left - margin.right) * (time - begin)) / (end - begin);
  const scale = spans.map(([from, to]) => (isRate ? 1000 / Math.max(to - from, 1) : 1));
  const sums = spans.map((_, i) => series.reduce((sum, { costs }) => sum + costs[i], 0));
  const tallest = Math.max(1, ...sums.map((sum, i) => sum * scale[i]));
  const y = (/** @type {number} */ value) =>
    height - margin.bottom - ((height - margin.top - margin.bottom) * value) / tallest;

  const bars = spans.map(([from, to], i) => {
    let below = 0;
    const room = x(to) - x(from);
    const parts = series.map(({ color, costs }) => {
      const bottom = y(below);
      below += Math.max(0, costs[i]) * scale[i];
      const box = { x: x(from), width: room > 4 ? room - 1 : room, y: y(below), height: bottom - y(below) };
      return svg("rect", { ...box, style: `fill:${color}` });
    });
    const look = chosen && !chosen[i] ? "interval outside" : "interval";
    return svg("g", { class: look, "data-value": sums[i] }, parts);
  });

  /** @param {PointerEvent} event */
  const barAt = ({ clientX }) => {
    const offset = clientX - element.getBoundingClientRect().left;
    return Math.max(
      0,
      spans.findLastIndex(([from]) => x(from) <= offset),
    );
  };
  /** @type {(start: PointerEvent, event: PointerEvent) => Range} */
  const draggedOver = (start, event) => {
    const ends = [barAt(options.choosesMany ? start : event), barAt(event)];
    return [Math.min(...ends), Math.max(...ends)];
  };
  /** @param {Range} range */
  const highlight = ([first, last]) =>
    bars.forEach((bar, i) => bar.classList.toggle("outside", i < first || i > last));
  /** @type {SVGElement} */
  const element = svg(
    "svg",
    {
      class: "chart history",
      width,
      height,
      tabindex: 0,
      role: "application",
      "aria-label": name,
      "data-key": name,
      onkeydown: (event) => moveChoice(options, event),
      onpointerleave: hideTip,
      onpointermove: (event) => {
        const i = barAt(event);
        /** @type {[string, string][]} */
        const rows = series.map((each) => [each.name, formatValue(each.costs[i], unit)]);
        showTip({ title: options.titleOf(i), rows }, event);
      },
      onpointerdown: (start) =>
        drag(
          start,
          (event) => highlight(draggedOver(start, event)),
          (event) => options.choose(...draggedOver(start, event)),
        ),
    },
    valueAxis(options, tallest, y),
    bars,
    options
      .ticksOf([begin, end], width)
      .map(([time, text]) => svg("text", { x: x(time), y: height - 6, "text-anchor": "middle" }, text)),
  );
  return element;
}
