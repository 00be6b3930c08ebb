import { withSamples } from "#page/context.js";
import { select } from "#page/data/selection.js";
import { instanceInRun, selectedTask } from "#page/data/task_work.js";
import { html } from "#page/dom.js";
import { formatDuration, formatValue, shorten } from "#page/format.js";
import { go, redraw } from "#page/state.js";
import { describeItem } from "#page/timeline/inspect.js";
import { layOut } from "#page/timeline/layout.js";
import { formatCounter, rangeOfCounter, waitKinds } from "#page/timeline/painter.js";
import { Viewport } from "#page/timeline/viewport.js";
import { plainFlameGraph, resetZoom } from "#page/views/flame.js";
import { button, legend, link, toolbar } from "#page/widgets/controls.js";
import { withCode } from "#page/widgets/names.js";
import { timeSplitBar } from "#page/widgets/time_split.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Group } from "#page/timeline/layout.js" */

/** @type {Set<string>} */
const expanded = new Set();

/** @type {Viewport | undefined} */
let viewport;

addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (viewport?.element.isConnected && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) {
    viewport.onKey(event);
  }
});

/** @param {Group} group */
function nameOf({ id, kind, title, note, top, height, canExpand, rows }) {
  const toggle = () => {
    if (!expanded.delete(id)) {
      expanded.add(id);
    }
    redraw();
  };
  const text = shorten(title || "(unnamed)", 80);
  const counter = rows[0]?.counter;
  const rowTitles = rows
    .filter((row) => row.title && height > 30)
    .map((row) =>
      html("small", { class: "row-title", style: `top:${row.top - top}px` }, shorten(row.title, 10)),
    );
  return html(
    "div",
    { class: `group ${kind}`, style: `height:${height}px`, title: `${text} ${note}` },
    canExpand
      ? button(text, toggle, { "data-key": id, "aria-expanded": expanded.has(id) })
      : html("span", {}, text),
    (rowTitles.length === 0 || height > 40) &&
      html(
        "small",
        { class: "note" },
        counter ? `max ${formatCounter(counter, rangeOfCounter(counter)[1])}` : note,
      ),
    rowTitles,
  );
}

/** @param {BareContext} context */
function taskBar({ model, state }) {
  const task = selectedTask(model, state);
  if (!task) {
    return null;
  }
  const { title, rows } = describeItem(model, "tasks", "", task);
  const [begin, end] = [task.lane.begin[task.item], task.lane.end[task.item]];
  const known = instanceInRun(model, (model.data.timeline?.origin ?? 0) + begin);
  return html(
    "aside",
    { class: "function-bar", "aria-label": "Selected task" },
    html("code", {}, shorten(title)),
    rows
      .slice(0, 8)
      .map(([name, value]) =>
        html("span", { class: "figure" }, `${shorten(name, 30)} `, html("b", {}, shorten(value, 30))),
      ),
    known?.time && timeSplitBar(known.time),
    html("span", { class: "spacer" }),
    button("Select its range", () => go({ range: [begin, end], thread: "", zoom: [] })),
    known?.explanation && html("p", { class: "explanation" }, withCode(known.explanation)),
  );
}

/** @param {BareContext} context */
function rangePanel(context) {
  const { model, state } = context;
  const metric = context.metric?.timed ? context.metric : model.metrics.find(({ timed }) => timed);
  if (!state.range || !metric) {
    return null;
  }
  const selection = select(model, metric, state);
  const part = state.task
    ? "of the selected task"
    : `in the selected ${formatDuration(state.range[1] - state.range[0])}`;
  const heading = `${metric.title} ${part}: `;
  return html(
    "section",
    { class: "range-panel", "aria-label": "Selected range", "data-value": selection.total },
    toolbar(
      html("span", {}, heading, html("b", {}, formatValue(selection.total, metric.unit))),
      resetZoom(context),
      html("span", { class: "spacer" }),
      link("Open in Flame graph", { view: "flame", type: metric.id }, { class: "button" }),
    ),
    withSamples((selected) => [plainFlameGraph(selected)])({ ...context, metric, selection }),
  );
}

/** @param {BareContext} context */
export function timelineView(context) {
  const { model, state } = context;
  const layout = layOut(context, expanded);
  const current = new Viewport(context, layout, html("div", { class: "names" }, layout.groups.map(nameOf)));
  viewport = current;
  const hasWaits = model.threads.some(({ tracks }) => tracks.some(({ kind }) => kind === "waits"));
  /** @type {[string, string][]} */
  const idle = hasWaits
    ? waitKinds.map((kind) => [`var(--wait-${kind})`, kind])
    : [["var(--idle)", "not running"]];
  return [
    toolbar(
      html(
        "div",
        { class: "segmented" },
        button("+", () => current.zoom(0.5), { "aria-label": "Zoom in", title: "Zoom in (W)" }),
        button("−", () => current.zoom(2), { "aria-label": "Zoom out", title: "Zoom out (S)" }),
        button("Whole run", () => current.fit(null)),
      ),
      (state.range !== null || state.task !== "") && button("Fit selection", () => current.fit()),
      html("span", { class: "hint" }, "Drag to select, Ctrl + wheel to zoom, Shift + drag to pan"),
      html("span", { class: "spacer" }),
      model.data.traceSamples && legend([["var(--running)", "running"], ...idle]),
    ),
    current.element,
    taskBar(context),
    rangePanel(context),
  ];
}
