import { fitName, formatMoment, formatValue, roundStep, shorten } from "#page/format.js";
import { coveredUntil, lowerBound } from "#page/timeline/lanes.js";
import { Strip } from "#page/timeline/strip.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Counter, Lane } from "#page/data/types.js" */
/** @import { Range } from "#page/state.js" */
/** @import { Cursor } from "#page/timeline/cursor.js" */
/** @import { Layout, Row } from "#page/timeline/layout.js" */

/**
 * The name on one item, or on a run of them too small for their own.
 * @typedef {{name: number, left: number, right: number, color: string, isMany: boolean}} Caption
 */

/** @typedef {{begin: number, end: number, y: number, thread: Row["thread"]}} Segment */

export const rulerHeight = 26;
export const waitKinds = ["runnable", "lock", "condition", "io", "sleep", "other"];
const sliceColors = Array.from({ length: 8 }, (_, i) => `slice-${i}`);
const narrowestCaption = 30;
const mostArrows = 40;

/** @param {Row} row */
const showsMoments = ({ kind }) => kind === "log" || kind === "releases";

/** @type {WeakMap<Counter, Range>} */
const counterRanges = new WeakMap();

/** @param {Counter} counter */
export function rangeOfCounter(counter) {
  const range = counterRanges.get(counter) ?? [
    counter.value.reduce((a, b) => Math.min(a, b), 0),
    counter.value.reduce((a, b) => Math.max(a, b), 0),
  ];
  counterRanges.set(counter, range);
  return range;
}

/** @type {(counter: Counter, value: number) => string} */
export const formatCounter = ({ unit }, value) =>
  unit === "cores" ? `${value.toFixed(2)} cores` : formatValue(value, unit);

/** Draws the rows in view. Its work grows with the number of pixels, not with the number of slices. */
export class Painter {
  /** @type {Map<string, string>} */
  #colors = new Map();

  #strip = new Strip();
  #begin = 0;
  #scale = 1;
  #width = 0;
  #task = -1;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {BareContext} context
   * @param {Layout} layout
   */
  constructor(canvas, context, layout) {
    this.canvas = canvas;
    this.context = context;
    this.layout = layout;
    this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
  }

  /** @param {string} name */
  color(name) {
    let color = this.#colors.get(name);
    if (color === undefined) {
      color = getComputedStyle(this.canvas).getPropertyValue(`--${name}`);
      this.#colors.set(name, color);
    }
    return color;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.#begin) * this.#scale;
  }

  /** @param {number} x */
  time(x) {
    return this.#begin + x / this.#scale;
  }

  /** @param {{window: Range, range: Range | null, scroll: number, task: number, cursor: Cursor | null}} view */
  paint({ window: [begin, end], range, scroll, task, cursor }) {
    const { canvas, pen } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    const [across, down] = [width, height].map((length) => Math.round(length * devicePixelRatio));
    if (canvas.width !== across || canvas.height !== down) {
      Object.assign(canvas, { width: across, height: down });
    }
    this.#begin = begin;
    this.#scale = width / (end - begin);
    this.#width = width;
    this.#task = task;
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.font = `11px ${this.color("sans")}`;
    pen.textBaseline = "middle";
    this.#fill("surface", 0, 0, width, height);

    const step = roundStep(Math.max(1, 110 / this.#scale));
    const ticks = Array.from(
      { length: (end - begin) / step + 2 },
      (_, i) => (Math.floor(begin / step) + i) * step,
    );
    ticks.forEach((tick) => this.#fill("grid", Math.round(this.x(tick)), 0, 1, height));

    pen.save();
    pen.translate(0, rulerHeight - Math.round(scroll));
    const inView = (/** @type {{top: number, height: number}} */ box) =>
      box.top + box.height > scroll && box.top < scroll + height;
    for (const group of this.layout.groups.filter(inView)) {
      if (group.kind === "process") {
        this.#fill("sunken", 0, group.top, width, group.height);
      }
      this.#fill("grid", 0, group.top + group.height - 1, width, 1);
      group.rows.filter(inView).forEach((row) => this.#paintRow(row));
    }
    this.#paintArrows();
    if (cursor) {
      this.#paintCursor(cursor);
    }
    pen.restore();

    this.#fill("surface", 0, 0, width, rulerHeight);
    this.#fill("border", 0, rulerHeight - 1, width, 1);
    for (const tick of ticks) {
      this.#fill("border", Math.round(this.x(tick)), 8, 1, rulerHeight - 8);
      pen.fillStyle = this.color("muted");
      pen.fillText(formatMoment(tick, step), this.x(tick) + 5, 15);
    }
    if (range) {
      const [left, right] = range.map((time) => Math.round(Math.max(-1, Math.min(width, this.x(time)))));
      this.#fill("range", left, 0, right - left, height);
      [left, right].forEach((x) => this.#fill("accent", x, 0, 1, height));
    }
  }

  /** @type {(color: string, x: number, y: number, width: number, height: number) => void} */
  #fill(color, x, y, width, height) {
    this.pen.fillStyle = this.color(color);
    this.pen.fillRect(x, y, width, height);
  }

  /** @param {Row} row */
  #paintRow(row) {
    if (row.counter) {
      this.#paintCounter(row, row.counter);
    } else if (row.kind === "running") {
      this.#paintRunning(row);
    } else if (row.lane) {
      this.#paintLane(row, row.lane);
    }
  }

  /** @type {(row: Row, lane: Lane, i: number) => string} */
  #itemColor(row, lane, i) {
    const { matches, model } = this.context;
    const name = lane.name[i];
    if (row.kind === "waits") {
      return `wait-${waitKinds.includes(model.strings[name]) ? model.strings[name] : "other"}`;
    }
    const isFilteredOut = lane.labels && this.layout.passes?.[lane.labels[i]] === 0;
    const isOtherTask = lane.task && this.#task >= 0 && lane.task[i] !== this.#task;
    if (isFilteredOut || isOtherTask || (matches && !matches(name))) {
      return "faded";
    }
    if (showsMoments(row)) {
      return "accent";
    }
    return sliceColors[(model.laneNameRanks.get(name) ?? name) % sliceColors.length];
  }

  /** @type {(row: Row, lane: Lane) => void} */
  #paintLane(row, lane) {
    const { begin, end } = lane;
    const leastWidth = showsMoments(row) ? 2 : 1;
    /** @type {Caption[]} */
    const captions = [];
    this.#strip.start(Math.max(1, this.#width));
    let right = 0;
    let i = lowerBound(end, this.#begin);
    while (i < begin.length && right < this.#width && this.x(begin[i]) < this.#width) {
      const left = Math.max(right, Math.floor(this.x(begin[i])));
      right = Math.max(left + leastWidth, Math.floor(Math.min(this.#width + 1, this.x(end[i]))));
      const color = this.#itemColor(row, lane, i);
      this.#strip.fill(this.color(color), left, right - left > 3 ? right - 1 : right);
      const limit = showsMoments(row) ? Math.min(this.#width, this.x(begin[i + 1] ?? Infinity)) : right;
      const isMany = row.kind === "slices" && (limit - left < narrowestCaption || (lane.count?.[i] ?? 1) > 1);
      const last = captions.at(-1);
      if (isMany && last?.isMany && last.name === lane.name[i] && left - last.right <= 1) {
        last.right = right;
      } else if (isMany || limit - left >= narrowestCaption) {
        captions.push({ name: lane.name[i], left, right: limit, color, isMany });
      }
      i = lowerBound(end, this.time(right), i + 1);
    }
    this.#strip.draw(this.pen, row.top, row.height - 1);
    for (const caption of row.kind === "lives" ? [] : captions) {
      if (!caption.isMany || caption.right - caption.left >= 3 * narrowestCaption) {
        this.#write(row, caption);
      }
    }
  }

  /** @type {(row: Row, caption: Caption) => void} */
  #write(row, { name, left, right, color, isMany }) {
    const width = right - left;
    const prefix = isMany ? "many × " : "";
    const whole =
      prefix +
      fitName(this.context.model.strings[name], showsMoments(row) ? Infinity : width / 6.5 - prefix.length);
    let text = shorten(whole, Math.ceil(width / 4));
    const needed = this.pen.measureText(text).width;
    if (needed > width - 9) {
      text = shorten(whole, Math.floor((text.length * (width - 9)) / needed) - 2);
    }
    this.pen.fillStyle = this.color(color === "faded" || showsMoments(row) ? "muted" : "frame-text");
    this.pen.fillText(text, left + 5, row.top + row.height / 2, width - 7);
  }

  /**
   * Each pixel is as strong as the share of its time in which the thread ran.
   * @param {Row} row
   */
  #paintRunning({ lane, thread, top, height }) {
    if (thread && this.context.model.data.traceSamples) {
      const [left, right] = [Math.max(0, this.x(thread.begin)), Math.min(this.#width, this.x(thread.end))];
      this.#fill("idle", left, top + Math.floor(height / 2) - 1, Math.max(0, right - left), 2);
    }
    if (!lane) {
      return;
    }
    const last = Math.min(this.#width, Math.ceil(this.x(lane.end[lane.end.length - 1])));
    let left = Math.max(0, Math.floor(this.x(lane.begin[0])));
    let covered = coveredUntil(lane, this.time(left));
    let strength = 0;
    for (let x = left; x <= last; x++) {
      const next = coveredUntil(lane, this.time(x + 1));
      const here = x === last ? -1 : Math.ceil((next - covered) * this.#scale * 5 - 0.01) / 5;
      covered = next;
      if (here !== strength) {
        this.pen.globalAlpha = Math.abs(strength);
        this.#fill("running", left, top, x - left, height - 1);
        [left, strength] = [x, here];
      }
    }
    this.pen.globalAlpha = 1;
  }

  /** @type {(row: Row, counter: Counter) => void} */
  #paintCounter({ top, height }, counter) {
    const { pen } = this;
    const { time, value } = counter;
    const [low, high] = rangeOfCounter(counter);
    const y = (/** @type {number} */ amount) =>
      top + height + 2 - (height * (amount - low)) / (high - low || 1);
    const last = Math.min(this.#width + 2, this.x(this.context.model.data.timeline?.duration ?? 0));
    let i = Math.max(0, lowerBound(time, this.#begin) - 1);
    let x = Math.max(-2, this.x(time[i]));
    pen.beginPath();
    pen.moveTo(x, y(0));
    while (i < time.length && x < last) {
      const next = lowerBound(time, this.time(x + 1), i + 1);
      // A spike narrower than a pixel must still show.
      let peak = value[i];
      for (; i < next; i++) {
        peak = Math.max(peak, value[i]);
      }
      pen.lineTo(x, y(peak));
      pen.lineTo(x + 1, y(peak));
      pen.lineTo(x + 1, y(value[i - 1]));
      x = Math.max(x + 1, Math.min(last, this.x(time[i] ?? Infinity)));
      pen.lineTo(x, y(value[i - 1]));
    }
    pen.lineTo(x, y(0));
    pen.fillStyle = this.color("counter");
    pen.fill();
  }

  /** @param {Cursor} cursor */
  #paintCursor({ row, begin, end }) {
    const [left, right] = [Math.max(-2, this.x(begin)), Math.min(this.#width + 2, this.x(end))];
    this.pen.strokeStyle = this.color("text");
    this.pen.lineWidth = 2;
    this.pen.strokeRect(left - 1, row.top - 1, right - left + 2, row.height + 1);
  }

  /** Joins the segments of the selected task, or of all tasks when few are in view. */
  #paintArrows() {
    /** @type {Map<number, Segment[]>} */
    const tasks = new Map();
    const rows = this.layout.groups.flatMap((group) => group.rows.filter((row) => row.kind === "segments"));
    const span = this.#width / this.#scale;
    let looked = 0;
    for (const { lane, top, height, thread } of rows) {
      if (!lane?.task) {
        continue;
      }
      const first = lowerBound(lane.end, this.#begin - span);
      const last = lowerBound(lane.begin, this.#begin + 2 * span);
      looked += last - first;
      if (this.#task < 0 && looked > 3 * mostArrows) {
        return;
      }
      for (let i = first; i < last; i++) {
        if ((this.#task < 0 || lane.task[i] === this.#task) && (lane.count?.[i] ?? 1) === 1) {
          const segments = tasks.get(lane.task[i]) ?? [];
          segments.push({ begin: lane.begin[i], end: lane.end[i], y: top + height / 2, thread });
          tasks.set(lane.task[i], segments);
        }
      }
    }
    this.pen.strokeStyle = this.pen.fillStyle = this.color(this.#task < 0 ? "muted" : "text");
    for (const segments of tasks.values()) {
      segments.sort((a, b) => a.begin - b.begin);
      segments.slice(1).forEach((to, i) => {
        const from = segments[i];
        // A thread that hands work over and waits for it is still in the task.
        this.#arrow(this.x(from.end <= to.begin ? from.end : from.begin), from.y, this.x(to.begin), to.y);
      });
    }
    this.#paintReleases(tasks.get(this.#task) ?? []);
  }

  /**
   * From each thread that let the selected task go on, to the stretch of it that was waiting.
   * @param {Segment[]} segments By when they begin.
   */
  #paintReleases(segments) {
    this.pen.strokeStyle = this.pen.fillStyle = this.color("accent");
    let count = 0;
    for (const { kind, lane, top, height, thread } of this.layout.groups.flatMap((group) => group.rows)) {
      for (let i = 0; kind === "releases" && lane && i < lane.begin.length && count < mostArrows; i++) {
        const time = lane.begin[i];
        const waiter =
          lane.task?.[i] === this.#task &&
          segments.findLast(
            (segment) => segment.begin <= time && time <= segment.end && segment.thread !== thread,
          );
        if (waiter) {
          this.#arrow(this.x(time), top + height / 2, this.x(time), waiter.y);
          count++;
        }
      }
    }
    this.canvas.dataset.releaseArrows = String(count);
  }

  /** @type {(x1: number, y1: number, x2: number, y2: number) => void} */
  #arrow(x1, y1, x2, y2) {
    const { pen } = this;
    const bend = Math.max(20, (x2 - x1) / 3);
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.bezierCurveTo(x1 + bend, y1, x2 - bend, y2, x2 - 4, y2);
    pen.stroke();
    pen.beginPath();
    pen.moveTo(x2, y2);
    pen.lineTo(x2 - 6, y2 - 3.5);
    pen.lineTo(x2 - 6, y2 + 3.5);
    pen.fill();
  }
}
