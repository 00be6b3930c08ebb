import { callTree, costliestStack, selfOf } from "#page/data/call_tree.js";
import { functionCosts, isAutomaticKey, labelCosts } from "#page/data/costs.js";
import { isWellFounded, totalError } from "#page/data/estimate.js";
import { hotSpot } from "#page/data/hot_spot.js";
import { ignoresRange, select } from "#page/data/selection.js";
import { selectTasks } from "#page/data/tasks.js";
import { html } from "#page/dom.js";
import {
  counted,
  fitName,
  formatCount,
  formatDate,
  formatDuration,
  formatEstimate,
  shorten,
} from "#page/format.js";
import { toggleLabel } from "#page/state.js";
import { card, caveats, link } from "#page/widgets/controls.js";
import { describeEstimate } from "#page/widgets/estimates.js";
import { describeCall, placeOf } from "#page/widgets/headline.js";
import { describeSite, memoryCards, showSite } from "#page/widgets/memory_cards.js";
import { withCode } from "#page/widgets/names.js";
import { table, valueColumn } from "#page/widgets/table.js";
import { showTask } from "#page/views/tasks.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { Run } from "#page/data/types.js" */
/** @import { Child } from "#page/dom.js" */
/** @import { State } from "#page/state.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

/** @type {(title: string, subject: string, change: Partial<State>, detail: Child | Child[]) => HTMLElement} */
const finding = (title, subject, change, detail) =>
  html(
    "li",
    { "aria-label": title },
    html("span", { class: "kind" }, title),
    html("div", {}, link(html("code", {}, shorten(subject, 400)), change), html("p", {}, detail)),
  );

/** @type {(context: BareContext, type: string, labels?: State["labels"]) => BareContext} */
function ownCodeIn(context, type, labels = []) {
  const { model, state } = context;
  const metric = model.metrics.find((candidate) => candidate.type === type);
  const filter = { ...state, own: "1", labels: [...state.labels, ...labels] };
  return { ...context, metric, selection: metric && select(model, metric, filter) };
}

/** @type {(context: BareContext, estimate: Estimate) => string} */
const describe = ({ metric, selection }, estimate) =>
  metric && selection ? describeEstimate({ metric, selection }, estimate) : "";

/** @param {BareContext} context */
function hottestPath(context) {
  const { model, metric, selection } = context;
  if (!metric || !selection?.total) {
    return null;
  }
  const node = costliestStack(callTree(model, selection));
  if (!node || !isWellFounded(selfOf(node))) {
    return null;
  }
  const names = node.path.map(({ name }) => shorten(fitName(model.strings[name], 40), 80));
  const path = (names.length > 4 ? ["…", ...names.slice(-4)] : names).join(" › ");
  const change = { view: "flame", direction: "both", fn: model.strings[node.name] };
  const detail = `${describe(context, selfOf(node))} of ${metric.title.replace(/^[A-Z][a-z]/, (s) => s.toLowerCase())}`;
  return finding("Hottest path", path, change, detail);
}

/** @type {(title: string, context: BareContext, ofWhat: string, change?: Partial<State>) => Child} */
function topFunction(title, context, ofWhat, change) {
  const { model, metric, selection } = context;
  const top = selection && functionCosts(model, selection)[0];
  if (!metric || !top || !isWellFounded(top.own)) {
    return null;
  }
  // A stack with none of the user's code keeps its own leaf, which can then be the top.
  const spot = model.isOwn[top.id] ? hotSpot(model, selection) : null;
  const id = spot?.id ?? top.id;
  const fn = model.strings[id];
  const [total] = formatEstimate(selection.total, totalError(selection), metric.unit);
  const place = spot ? placeOf(model, spot) : model.libraryOf(id) && ` (${model.libraryOf(id)})`;
  const detail = [
    `${describe(context, spot?.cost ?? top.own)} of the ${total} ${ofWhat}.`,
    ...(spot ? describeCall(model, spot) : []),
  ];
  return finding(
    title,
    fitName(fn, Infinity) + place,
    { view: "source", type: metric.id, fn, ...change },
    detail,
  );
}

/** @param {BareContext} context */
function costliestLabel(context) {
  const { model, state, selection } = context;
  const [top] = (selection ? labelCosts(model, selection) : [])
    .filter(({ key }) => !isAutomaticKey(key) && !state.labels.some((label) => label[0] === key))
    .map(({ key, values }) => ({ key, ...values[0] }))
    .filter(({ estimate }) => isWellFounded(estimate))
    .sort((a, b) => b.cost - a.cost);
  const change = top && { view: "flame", ...toggleLabel(state, top.key, top.value) };
  return (
    top && finding("Costliest label", `${top.key} = ${top.value}`, change, describe(context, top.estimate))
  );
}

/** @param {BareContext} context */
function slowestTask(context) {
  const selected = selectTasks(context.model, context.state);
  const [top] = selected.rows
    .flatMap((task) => task.slowest.map((instance) => ({ task, instance })))
    .sort((a, b) => b.instance.wall_ns - a.instance.wall_ns);
  if (!top) {
    return null;
  }
  const { task, instance } = top;
  const detail =
    instance.explanation ??
    `${formatDuration(instance.wall_ns)}, with ${formatDuration(instance.cpu_ns)} of CPU; ` +
      `the median is ${formatDuration(task.wall_ns.p50)}`;
  const change = showTask(context, instance) ?? { view: "tasks", taskName: task.name };
  return finding("Slowest task", task.name, change, withCode([`${detail}.`, ...selected.caveats].join(" ")));
}

/** @param {BareContext} context */
function memoryFindings({ model }) {
  const kinds = {
    growing: ["Keeps growing", "resident_space"],
    regrowth: ["Grows step by step", "alloc_space"],
    temporary: ["Freed at once", "temporary_objects"],
  };
  return (model.data.memory?.findings ?? []).map(({ kind, site, text }) => {
    const [title, type] = kinds[kind];
    const sentence = text.replace(/^./, (first) => first.toUpperCase());
    return finding(title, describeSite(site), showSite(model, type, site), sentence);
  });
}

/** @param {BareContext} context */
function totals({ model, state }) {
  const { run, timeline } = model.data;
  /** @type {(title: string, value: number, unit: string, change?: Partial<State>, error?: number) => HTMLElement} */
  const tile = (title, value, unit, change, error = 0) => {
    const [text, margin] = formatEstimate(value, error, unit);
    const content = [
      html("span", {}, title),
      html("b", { "data-value": value }, text, margin !== "" && html("span", { class: "margin" }, margin)),
    ];
    const attributes = { class: "tile", "data-title": title };
    return change ? link(content, change, attributes) : html("div", attributes, content);
  };
  const duration = run?.duration_ns ?? timeline?.duration;
  const threads = run?.totals.threads || model.threads.length;
  const metrics = model.metrics.filter(
    ({ unit, profile }) => unit !== "count" || profile.types.every((type) => type.unit === "count"),
  );
  return html(
    "div",
    { class: "tiles" },
    duration !== undefined && tile("Duration", duration, "nanoseconds"),
    metrics.map((metric) => {
      const selection = select(model, metric, state);
      const change = { view: "flame", type: metric.id };
      return tile(metric.title, selection.total, metric.unit, change, totalError(selection));
    }),
    threads > 0 && tile("Threads", threads, "count"),
    !!timeline?.slices && tile("Slices", timeline.slices, "count", { view: "timeline" }),
  );
}

/** @type {(run: Run, title: string) => HTMLElement} */
function runCard(run, title) {
  const { cpu_samples, fast_samples } = run.totals;
  const start = fast_samples > 0 && run.frequency_hz <= 250 ? ", after a faster start" : "";
  const facts = [
    ["Command", title],
    ["Folder", run.working_directory],
    ["Started", formatDate(run.start_unix_ns / 1e6)],
    ["Ended", run.exit_signal ? `by signal ${run.exit_signal}` : `with status ${run.exit_code ?? "unknown"}`],
    ["Recorded", run.modes.join(", ") + (cpu_samples ? `; CPU at ${run.frequency_hz} Hz${start}` : "")],
    ...(run.runs.length > 1 ? [["Runs", `${formatCount(run.runs.length)}, added up`]] : []),
    ["Processes", formatCount(run.processes.length)],
  ];
  const cells = facts.flatMap(([name, value]) => [
    html("dt", {}, name),
    html("dd", {}, shorten(value, 1000)),
  ]);
  return card("What ran", html("dl", { class: "facts" }, cells));
}

/** @param {Run["probes"]} probes */
function probesCard(probes) {
  /** @type {TableColumn<Run["probes"][number]>[]} */
  const columns = [
    valueColumn("Hits", (probe) => probe.hits, "count"),
    { title: "Kind", class: "text", value: (probe) => probe.kind },
    { title: "Name", class: "name", value: (probe) => shorten(probe.name) },
  ];
  return card("Probes", table({ name: "Probes", columns, rows: probes, defaultSort: "Hits", limit: 8 }));
}

/** @param {BareContext["model"]} model */
export function allWarnings({ data: { warnings, run } }) {
  return [
    ...new Set([...(run?.facts ?? []).map(({ text }) => text), ...warnings]),
    ...(run?.probes ?? [])
      .filter((probe) => probe.throttled)
      .map(
        ({ name, dropped }) =>
          `${shorten(name)} is hot and tiny, so the timeline lacks ${counted(dropped, "slice")} of it. ` +
          "Record with --no-throttle to keep them all.",
      ),
    ...(run?.skipped ?? []).map(({ name, reason }) => `${shorten(name)} has no probe: ${reason}`),
  ];
}

/** @param {BareContext} context */
function rangeCaveats({ model, state }) {
  const untimed = model.metrics.filter((metric) => ignoresRange(metric, state) && metric.unit !== "count");
  const titles = untimed.map(({ title }) => title).join(", ");
  return untimed.length > 0 ? [`For the whole run, as their samples have no times: ${titles}.`] : [];
}

/** @param {BareContext} context */
export function overviewView(context) {
  const { model, metric } = context;
  const { run, title } = model.data;
  const warnings = allWarnings(model).map((warning) => html("li", {}, withCode(warning)));
  const findings = [
    run?.comparison &&
      finding("Old and new", run.comparison.replaceAll("`", ""), { view: "compare" }, "From runs in turn."),
    topFunction("Hottest function", ownCodeIn(context, "cpu"), "of CPU time"),
    hottestPath(ownCodeIn(context, metric?.type ?? "")),
    topFunction("Biggest allocator", ownCodeIn(context, "alloc_space"), "allocated"),
    topFunction("Largest at the peak", ownCodeIn(context, "peak_space"), "in use at the peak"),
    ...memoryFindings(context),
    topFunction("Held locks that others wanted", ownCodeIn(context, "delay"), "that threads waited"),
    topFunction(
      "Most time waiting for locks",
      ownCodeIn(context, "wall", [["wait", "lock"]]),
      "spent waiting for locks",
      {
        view: "flame",
        direction: "both",
        labels: [...context.state.labels.filter(([key]) => key !== "wait"), ["wait", "lock"]],
      },
    ),
    costliestLabel(context),
    slowestTask(context),
  ].filter(Boolean);
  return [
    html(
      "div",
      { class: "sheet narrow", "data-key": "overview" },
      caveats(rangeCaveats(context)),
      totals(context),
      warnings.length > 0 && card("Warnings", html("ul", { class: "warnings" }, warnings)),
      findings.length > 0 && card("Findings", html("ul", { class: "findings" }, findings)),
      memoryCards(context),
      html(
        "div",
        { class: "cards" },
        run && runCard(run, title),
        !!run?.probes.length && probesCard(run.probes),
      ),
    ),
  ];
}
