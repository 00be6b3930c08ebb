import { narrows, noFilter, selectFrom } from "#page/data/selection.js";
import { html } from "#page/dom.js";
import {
  formatClock,
  formatDate,
  formatDuration,
  formatMoment,
  formatShare,
  formatValue,
  shorten,
} from "#page/format.js";
import { addStep, go, readState, redraw, remember, toggleLabel } from "#page/state.js";
import { button, checkbox, menu, shortcut } from "#page/widgets/controls.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Range, State } from "#page/state.js" */
/** @import { Options } from "#page/widgets/controls.js" */

const typingPause = 120;
let typing = 0;
// All that is typed up to Enter, or until the box is left or emptied, is one step for Back.
let isInStep = false;

function onTyping() {
  const search = searchBox.value;
  if (search !== readState().search) {
    (isInStep && search ? remember : addStep)({ search });
    isInStep = search !== "";
    clearTimeout(typing);
    typing = setTimeout(redraw, typingPause);
  }
}

// Made once, so that a redraw never interrupts typing.
export const searchBox = html("input", {
  type: "search",
  placeholder: "Search (press /)",
  "aria-label": "Search",
  spellcheck: "false",
  oninput: onTyping,
  onchange: () => (isInStep = false),
  onblur: () => (isInStep = false),
});

/** @type {(kind: string, text: string, removal: Partial<State>) => HTMLElement} */
const chip = (kind, text, removal) =>
  html(
    "span",
    { class: "chip", title: shorten(text, 2000) },
    html("small", {}, shorten(kind, 30)),
    html("span", {}, shorten(text, 60)),
    button("×", () => go(removal), { "aria-label": `Remove the filter ${shorten(`${kind} ${text}`)}` }),
  );

/** @type {(context: BareContext, range: Range) => string} */
function describeRange({ model, state, metric }, [begin, end]) {
  if (model.hasHistory) {
    return `${formatDate(begin)} to ${formatClock(end)}`;
  }
  const thread = model.threads.find(({ index }) => String(index) === state.thread);
  // These views say for themselves which of their parts follow it.
  const hasOwnNotes = ["overview", "tasks", "timeline"].includes(state.view);
  const applies = hasOwnNotes || (metric?.timed && state.view !== "compare");
  const text = `${formatDuration(end - begin)} from ${formatMoment(begin, (end - begin) / 10)}`;
  return (
    text +
    (state.task ? ", for one task alone" : "") +
    (thread ? ` on ${thread.name}` : "") +
    (applies ? "" : ` (not applied to ${state.view === "compare" ? "a comparison" : "this sample type"})`)
  );
}

/** @param {BareContext} context */
function chips(context) {
  const { state, metric } = context;
  /** @type {(kind: "focus" | "ignore" | "merge" | "collapse") => HTMLElement[]} */
  const functions = (kind) =>
    state[kind].map((name) => chip(kind, name, { [kind]: state[kind].filter((other) => other !== name) }));
  return [
    state.range && chip("range", describeRange(context, state.range), { range: null, thread: "" }),
    metric?.moment !== undefined &&
      chip("moment", formatDuration(Number(state.moment) * 1e6), { moment: "" }),
    ...state.labels.map(([key, value]) => chip(key, value || "(none)", toggleLabel(state, key, value))),
    ...functions("focus"),
    ...functions("ignore"),
    ...functions("merge"),
    ...functions("collapse"),
  ];
}

/** @param {BareContext} context */
function total({ model, state, metric, selection }) {
  if (!metric || !selection) {
    return null;
  }
  const whole = narrows(state) && selectFrom(model, metric, noFilter).total;
  return html(
    "span",
    { class: "total", "data-value": selection.total },
    html("b", {}, formatValue(selection.total, metric.unit)),
    whole ? ` of ${formatValue(whole, metric.unit)} (${formatShare(selection.total, whole)})` : " in all",
  );
}

/**
 * The controls that stand before the search box, and those after it.
 * @param {BareContext} context
 */
export function filterControls(context) {
  const { model, state, metric } = context;
  /** @type {Options} */
  const types = model.metrics.map(({ id, title, profile, column }) => {
    const namesakes = model.metrics.filter((other) => other.title === title);
    const isInOneProfile = namesakes.every((other) => other.profile === profile);
    const detail = isInOneProfile || !profile.name ? `column ${column + 1}` : profile.name;
    return [id, shorten(namesakes.length > 1 ? `${title} (${detail})` : title, 40)];
  });
  if (searchBox.value !== state.search) {
    searchBox.value = state.search;
    isInStep = false;
  }
  return {
    before: [metric && menu("Sample type", types, metric.id, (type) => go({ type }))],
    after: [
      metric &&
        checkbox(
          "Only my code",
          Boolean(state.own),
          (own) => go({ own, zoom: [] }),
          shortcut("O", "Charge libraries to their callers"),
        ),
      ...chips(context),
      html("span", { class: "spacer" }),
      total(context),
    ],
  };
}
