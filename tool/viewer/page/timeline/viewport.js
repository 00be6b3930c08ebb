import { selectedTask } from "#page/data/task_work.js";
import { clamp, drag, html } from "#page/dom.js";
import { go, remember } from "#page/state.js";
import { moveAcrossRows, moveAlongRow } from "#page/timeline/cursor.js";
import { inspect, inspectItem } from "#page/timeline/inspect.js";
import { Painter, rulerHeight } from "#page/timeline/painter.js";
import { hideTip, showTip } from "#page/widgets/tooltip.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Range } from "#page/state.js" */
/** @import { Cursor } from "#page/timeline/cursor.js" */
/** @import { Layout } from "#page/timeline/layout.js" */

const shortestWindow = 50;
// Browsers limit how often the address may change.
const rememberAfter = 200;

/** The scrolling canvas of the timeline, and the pointer and keys that move it. */
export class Viewport {
  #isPaintDue = false;
  #remembering = 0;
  /** @type {Cursor | null} */
  #cursor = null;

  /**
   * @param {BareContext} context
   * @param {Layout} layout
   * @param {HTMLElement} names The left column.
   */
  constructor(context, layout, names) {
    const { model, state } = context;
    this.context = context;
    this.layout = layout;
    this.duration = Math.max(model.data.timeline?.duration ?? 0, shortestWindow);
    /** @type {Range} */
    this.window = state.window ?? [0, this.duration];
    this.range = state.range;
    const task = selectedTask(model, state);
    this.task = task?.lane.task?.[task.item] ?? -1;
    /** @type {Range | null} */
    this.target = task ? [task.lane.begin[task.item], task.lane.end[task.item]] : state.range;

    this.canvas = html("canvas", {
      onpointerdown: (event) => this.#onPress(event),
      onpointermove: (event) => this.#onHover(event),
      onpointerleave: hideTip,
    });
    this.canvas.addEventListener("wheel", (event) => this.#onWheel(event), { passive: false });
    this.painter = new Painter(this.canvas, context, layout);
    this.element = html(
      "div",
      {
        class: "timeline",
        "data-key": "timeline",
        role: "application",
        "aria-label": "Timeline",
        tabindex: 0,
        onscroll: () => this.#paintSoon(),
        onblur: hideTip,
      },
      html("div", { class: "tracks" }, names, this.canvas),
    );
    const sizes = new ResizeObserver(() => (this.element.isConnected ? this.#paint() : sizes.disconnect()));
    sizes.observe(this.element);
  }

  /** @param {Range} window */
  show([begin, end]) {
    const length = clamp(end - begin, shortestWindow, this.duration);
    const start = clamp(begin, 0, this.duration - length);
    this.window = [start, start + length];
    this.#paintSoon();
    clearTimeout(this.#remembering);
    this.#remembering = setTimeout(() => this.#remember(), rememberAfter);
  }

  /** @type {(factor: number, around?: number) => void} */
  zoom(factor, around = (this.window[0] + this.window[1]) / 2) {
    const [begin, end] = this.window;
    const limited = Math.max(factor, shortestWindow / (end - begin));
    this.show([around - (around - begin) * limited, around + (end - around) * limited]);
  }

  /** @param {number} share Of the window's length. */
  pan(share) {
    const [begin, end] = this.window;
    this.show([begin + share * (end - begin), end + share * (end - begin)]);
  }

  fit(range = this.target) {
    const [begin, end] = range ?? [0, this.duration];
    this.show([begin - (end - begin) / 10, end + (end - begin) / 10]);
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    /** @type {Record<string, () => void>} */
    const actions = {
      w: () => this.zoom(1 / 1.4, this.#cursorInView()),
      s: () => this.zoom(1.4, this.#cursorInView()),
      a: () => this.pan(-0.1),
      d: () => this.pan(0.1),
      f: () => this.fit(),
      0: () => this.fit(null),
    };
    if (event.target === this.element) {
      const [layout, cursor] = [this.layout, this.#cursor];
      const [begin, end] = cursor ? [cursor.begin, cursor.end] : this.window;
      const across = (/** @type {number} */ rows) => moveAcrossRows(layout, cursor, rows, (begin + end) / 2);
      const whole = { range: this.window, thread: "", task: "", zoom: [] };
      Object.assign(actions, {
        arrowleft: actions.a,
        arrowright: actions.d,
        arrowup: () => this.#pointAt(across(-1)),
        arrowdown: () => this.#pointAt(across(1)),
        p: () => this.#pointAt(cursor ? moveAlongRow(cursor, -1) : across(0)),
        n: () => this.#pointAt(cursor ? moveAlongRow(cursor, 1) : across(0)),
        enter: () => this.#select(cursor ? (this.#inspectCursor(cursor).selection ?? {}) : whole),
      });
    }
    const action = actions[event.key.toLowerCase()];
    if (action) {
      event.preventDefault();
      hideTip();
      action();
    }
  }

  #cursorInView() {
    const time = this.#cursor ? (this.#cursor.begin + this.#cursor.end) / 2 : NaN;
    return time >= this.window[0] && time <= this.window[1] ? time : undefined;
  }

  /** @param {Cursor} cursor */
  #inspectCursor({ row, item }) {
    return inspectItem(this.context.model, row, { lane: row.lane, item });
  }

  /** @param {Cursor | null} cursor */
  #pointAt(cursor) {
    this.#cursor = cursor;
    if (!cursor) {
      return;
    }
    const { element, canvas } = this;
    const { row, begin, end } = cursor;
    const length = this.window[1] - this.window[0];
    if (end < this.window[0] || begin > this.window[1]) {
      this.show([begin - length / 2, begin + length / 2]);
    }
    const bottom = row.top + row.height + rulerHeight;
    element.scrollTop = clamp(element.scrollTop, bottom + 4 - element.clientHeight, row.top - 4);
    this.#paint();
    const { left, top } = canvas.getBoundingClientRect();
    const clientX = left + Math.max(0, this.painter.x(begin));
    showTip(this.#inspectCursor(cursor).tip, { clientX, clientY: top + bottom - element.scrollTop - 8 });
  }

  #remember() {
    if (this.element.isConnected) {
      remember({ window: this.window[1] - this.window[0] < this.duration ? this.window : null });
    }
  }

  /** @param {Parameters<typeof go>[0]} change */
  #select(change) {
    this.#remember();
    go(change);
  }

  #paint() {
    const { element, window, range, task } = this;
    this.canvas.style.height = `${element.clientHeight}px`;
    this.painter.paint({ window, range, task, scroll: element.scrollTop, cursor: this.#cursor });
    this.#isPaintDue = false;
    element.dataset.window = window.map(Math.round).join(" ");
  }

  #paintSoon() {
    if (!this.#isPaintDue) {
      this.#isPaintDue = true;
      requestAnimationFrame(() => this.#paint());
    }
  }

  /** @param {MouseEvent} event */
  #timeAt({ clientX }) {
    return clamp(this.painter.time(clientX - this.canvas.getBoundingClientRect().left), 0, this.duration);
  }

  /** @param {MouseEvent} event */
  #inspect(event) {
    const y = event.clientY - this.canvas.getBoundingClientRect().top - rulerHeight;
    const slack = this.painter.time(3) - this.painter.time(0);
    const place = { time: this.#timeAt(event), y: y + this.element.scrollTop, slack };
    return y < 0 ? undefined : inspect(this.context.model, this.layout, place);
  }

  /** @param {PointerEvent} event */
  #onHover(event) {
    const found = event.buttons === 0 ? this.#inspect(event) : undefined;
    this.canvas.style.cursor = found?.selection ? "pointer" : "";
    if (found) {
      showTip(found.tip, event);
    } else {
      hideTip();
    }
  }

  /** @param {PointerEvent} start */
  #onPress(start) {
    if (start.shiftKey || start.button === 1) {
      let { clientX } = start;
      const pan = (/** @type {PointerEvent} */ event) => {
        this.pan((clientX - event.clientX) / this.canvas.clientWidth);
        clientX = event.clientX;
      };
      drag(start, pan, () => {});
    } else if (start.button === 0) {
      const from = this.#timeAt(start);
      const stretch = (/** @type {PointerEvent} */ event) => {
        const to = this.#timeAt(event);
        this.range = /** @type {Range} */ (from < to ? [from, to] : [to, from]);
        this.#paintSoon();
      };
      drag(start, stretch, (event, moved) => {
        const clicked = this.#inspect(event)?.selection ?? { range: null, thread: "", task: "" };
        this.#select(moved ? { range: this.range, thread: "", task: "", zoom: [] } : clicked);
      });
    }
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(clamp(event.deltaY, -40, 40) / 120), this.#timeAt(event));
    } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
      this.pan((event.deltaX || event.deltaY) / this.canvas.clientWidth);
    } else {
      return;
    }
    event.preventDefault();
    hideTip();
  }
}
