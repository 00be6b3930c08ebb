import { makeContext, withSamples } from "#page/context.js";
import { loadData } from "#page/data/load.js";
import { Model } from "#page/data/model.js";
import { hasTasks } from "#page/data/tasks.js";
import { html } from "#page/dom.js";
import { filterControls, searchBox } from "#page/filter_bar.js";
import { counted, shorten } from "#page/format.js";
import { showHelp } from "#page/help.js";
import { go, readState, redraw } from "#page/state.js";
import { toggleTheme } from "#page/theme.js";
import { compareView } from "#page/views/compare.js";
import { flameView } from "#page/views/flame.js";
import { functionsView } from "#page/views/functions.js";
import { graphView } from "#page/views/graph.js";
import { historyView } from "#page/views/history.js";
import { labelsView } from "#page/views/labels.js";
import { allWarnings, overviewView } from "#page/views/overview.js";
import { sourceView } from "#page/views/source.js";
import { tasksView } from "#page/views/tasks.js";
import { timelineView } from "#page/views/timeline.js";
import { button, emptyState, link } from "#page/widgets/controls.js";
import { hideTip } from "#page/widgets/tooltip.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Child } from "#page/dom.js" */

/** @typedef {{id: string, title: string, draw: (context: BareContext) => Child[], isOffered: boolean}} View */

/** @type {(model: Model) => View[]} */
function viewsOf(model) {
  const { data, metrics, hasHistory } = model;
  const hasSamples = metrics.length > 0;
  const hasLabels =
    data.labelSets.length > 1 || !!data.run?.states.length || !!data.run?.openmp_regions.length;
  return [
    { id: "overview", title: "Overview", draw: overviewView, isOffered: true },
    { id: "history", title: "Over time", draw: historyView, isOffered: hasHistory },
    { id: "flame", title: "Flame graph", draw: withSamples(flameView), isOffered: hasSamples },
    { id: "table", title: "Functions", draw: withSamples(functionsView), isOffered: hasSamples },
    { id: "graph", title: "Call graph", draw: withSamples(graphView), isOffered: hasSamples },
    { id: "source", title: "Source", draw: withSamples(sourceView), isOffered: hasSamples },
    { id: "labels", title: "Labels", draw: labelsView, isOffered: hasLabels },
    { id: "tasks", title: "Tasks", draw: tasksView, isOffered: hasTasks(model) },
    { id: "timeline", title: "Timeline", draw: timelineView, isOffered: data.timeline !== null },
    {
      id: "compare",
      title: "Compare",
      draw: compareView,
      isOffered: metrics.some(({ bases }) => bases.length > 0),
    },
  ].filter(({ isOffered }) => isOffered);
}

/** @param {Model} model */
function firstView({ data, hasHistory }) {
  if (hasHistory) {
    return "history";
  }
  if (data.isComparison) {
    return "compare";
  }
  return data.profiles.length > 0 ? "flame" : "timeline";
}

/**
 * What the recording could not see of the figures in a view. The overview lists it all.
 * @type {(context: BareContext, view: string) => HTMLElement[]}
 */
function factsBeside({ model, metric }, view) {
  const measured = [model.metric(metric?.id ?? "")?.profile.name ?? "", metric?.figure ?? ""];
  const byView = { timeline: ["trace"], tasks: ["tasks"], labels: [...measured, "states", "openmp"] };
  const figures = byView[/** @type {keyof byView} */ (view)] ?? measured;
  return (view === "overview" ? [] : (model.data.run?.facts ?? []))
    .filter(
      ({ harm, affects }) => harm !== "detail" && ["all", ...figures].some((one) => affects.includes(one)),
    )
    .map(({ text }) => html("p", { role: "note" }, text));
}

/** Puts the keyboard's focus on the view's chart or table. */
function focusView() {
  const main = document.querySelector("main");
  const element = main?.querySelector('[tabindex="0"]') ?? main?.querySelector("a, button");
  /** @type {HTMLElement | undefined} */ (element)?.focus({ preventScroll: true });
}

/**
 * Carries the keyboard's focus and the scroll positions over to the elements that replace today's.
 * @param {() => void} replace
 */
function keepingPlace(replace) {
  const keyed = () => [...document.querySelectorAll("[data-key]")];
  const keyOf = (/** @type {Element | null} */ element) => element?.getAttribute("data-key");
  const active = document.activeElement;
  const focused = keyOf(active);
  const isByKeyboard = active?.matches(":focus-visible");
  const scrolled = new Map(keyed().map((element) => [keyOf(element), element.scrollTop]));
  const row = active?.closest("tr");
  const [table, place] = [keyOf(row?.closest(".table") ?? null), row?.sectionRowIndex ?? 0];
  replace();
  for (const element of keyed()) {
    const top = scrolled.get(keyOf(element));
    if (top) {
      element.scrollTop = top;
    }
  }
  const withKey = (/** @type {unknown} */ key) => keyed().find((element) => keyOf(element) === key);
  // A row that is gone, as after Merge, hands the focus to the one that takes its place.
  const rows = [...(withKey(table)?.querySelectorAll("tbody tr") ?? [])];
  const successor = withKey(focused) ?? (rows[place] ?? rows.at(-1))?.querySelector("button");
  /** @type {HTMLElement | undefined} */ (successor)?.focus({ preventScroll: true });
  if (!successor && isByKeyboard && !active?.isConnected) {
    focusView();
  }
}

/** @type {(event: KeyboardEvent, views: View[]) => void} */
function onKey(event, views) {
  const isTyping = event.target === searchBox || event.target instanceof HTMLSelectElement;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) {
    return;
  }
  if (event.key === "Escape") {
    const { search, zoom, fn, task } = readState();
    if (event.target === searchBox) {
      searchBox.blur();
    }
    if (search) {
      go({ search: "" });
    } else {
      go(
        zoom.length > 0 || fn || task
          ? { zoom: [], fn: "", task: "" }
          : { range: null, thread: "", moment: "" },
      );
    }
  } else if (event.target === searchBox && event.key === "Enter") {
    event.preventDefault();
    redraw();
    focusView();
  } else if (!isTyping) {
    const view = views[Number(event.key) - 1];
    const control = [...document.querySelectorAll("[aria-keyshortcuts]")].find(
      (element) => element.getAttribute("aria-keyshortcuts") === event.key.toUpperCase(),
    );
    const showView = () => {
      go({ view: view.id });
      focusView();
    };
    const action =
      (view && showView) ??
      (control && (() => /** @type {HTMLElement} */ (control).click())) ??
      { "/": () => searchBox.select(), "?": showHelp, t: toggleTheme }[event.key];
    if (action) {
      event.preventDefault();
      action();
    }
  }
}

/** @param {Model} model */
function start(model) {
  const views = viewsOf(model);
  const warnings = allWarnings(model).length;
  const [tabs, alerts] = [html("nav", { "aria-label": "Views" }), html("div", { class: "contents" })];
  const [before, after] = [html("div", { class: "contents" }), html("div", { class: "contents" })];
  const facts = html("div", { class: "unseen" });
  const main = html("main");
  const heading = model.data.title.replace(/^[^\s':]*\/(?=\S)/, "");
  document.title = `${shorten(heading, 80)} · pprofkit`;
  document.body.replaceChildren(
    html(
      "header",
      {},
      html("h1", {}, "pprofkit"),
      tabs,
      html("code", { class: "command", title: model.data.title }, shorten(heading)),
      alerts,
      button("◐", toggleTheme, { class: "icon", "aria-label": "Light or dark", title: "Light or dark (T)" }),
      button("?", showHelp, { class: "icon", "aria-label": "Keys", title: "Keys (?)" }),
    ),
    html("div", { class: "filters", role: "toolbar", "aria-label": "Filters" }, before, searchBox, after),
    facts,
    main,
  );

  /** @type {(parent: Element, children: Child[]) => void} */
  const refill = (parent, children) => parent.replaceChildren(...children.flatMap((child) => child || []));
  const draw = () => {
    const state = readState();
    const withId = (/** @type {string} */ id) => views.find((view) => view.id === id);
    const view = withId(state.view) ?? withId(firstView(model)) ?? views[0];
    const context = makeContext(model, { ...state, view: view.id });
    const controls = filterControls(context);
    const tab = (/** @type {View} */ { id, title }) =>
      link(title, { view: id }, { "data-key": `tab ${id}`, "aria-current": id === view.id && "page" });
    hideTip();
    refill(tabs, views.map(tab));
    refill(alerts, [
      warnings > 0 && link(counted(warnings, "warning"), { view: "overview" }, { class: "alert" }),
    ]);
    refill(before, controls.before);
    refill(after, controls.after);
    refill(facts, factsBeside(context, view.id));
    main.dataset.view = view.id;
    refill(main, view.draw(context));
  };
  let searched = "";
  const drawInPlace = () => {
    keepingPlace(draw);
    // In a deep flame graph, every match can be below the fold.
    if (searchBox.value !== searched) {
      searched = searchBox.value;
      main.querySelector(".frame.found")?.scrollIntoView({ block: "nearest" });
    }
  };
  let resizing = 0;
  addEventListener("popstate", drawInPlace);
  addEventListener("keydown", (event) => onKey(event, views));
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(redraw, 100);
  });
  drawInPlace();
}

loadData().then(
  (data) => start(new Model(data)),
  (error) => document.body.replaceChildren(emptyState("The profile could not be loaded", error.message)),
);
