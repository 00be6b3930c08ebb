import { reshapedStacks } from "#page/data/reshape.js";
import { passingLabelSets, selectFrom } from "#page/data/selection.js";
import { selectedTask, workForTask } from "#page/data/task_work.js";
import { taskLabels } from "#page/data/tasks.js";
import { counted } from "#page/format.js";
import { coveredUntil, lifeLanes, sampleLanes } from "#page/timeline/lanes.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Counter, Lane, Process, Thread, Track } from "#page/data/types.js" */

/**
 * @typedef {object} Row
 * @property {number} top
 * @property {number} height
 * @property {Track["kind"] | "samples" | "lives" | "counter"} kind
 * @property {string} title
 * @property {Lane} [lane]
 * @property {Counter} [counter]
 * @property {Thread} [thread]
 */

/**
 * Rows that share a name in the left column.
 * @typedef {object} Group
 * @property {string} id
 * @property {"process" | "counter" | "tasks" | "thread" | "threads"} kind
 * @property {string} title
 * @property {string} note
 * @property {number} top
 * @property {number} height
 * @property {boolean} canExpand
 * @property {Row[]} rows
 */

/** @typedef {{groups: Group[], height: number, passes: Uint8Array | null}} Layout */

const laneHeight = 18;
const usualTaskLanes = 4;
const fewSamples = 20;
const crowdedThreads = 24;

/** @type {(group: Group, row: Omit<Row, "top">) => void} */
function addRow(group, row) {
  group.rows.push({ ...row, top: group.top + group.height });
  group.height += row.height;
}

/** @type {(thread: Thread, duration: number) => boolean} */
function didLittle({ tracks }, duration) {
  let busy = 0;
  let items = 0;
  for (const { kind, lanes } of tracks) {
    if (kind === "running" || kind === "waits") {
      busy += coveredUntil(lanes[0], Infinity);
    } else {
      items += lanes.reduce((sum, lane) => sum + lane.begin.length, 0);
    }
  }
  return busy < duration / 25 && items < 20;
}

/**
 * The CPU samples of each thread that pass the filters.
 * @param {BareContext} context
 */
function samplesByThread({ model, state }) {
  const profile = model.data.traceSamples;
  const labels = state.labels.filter(([key]) => key !== "wait");
  /** @type {Map<number, number[]>} */
  const threads = new Map();
  for (const row of profile
    ? selectFrom(model, { profile, column: 0 }, { ...state, range: null, labels }).row
    : []) {
    const thread = profile?.rows.thread?.[row] ?? 0;
    const rows = threads.get(thread) ?? [];
    rows.push(row);
    threads.set(thread, rows);
  }
  return threads;
}

/**
 * @param {BareContext} context
 * @param {Group} group
 * @param {Thread} thread
 * @param {number[]} samples
 * @param {{mostLanes: number, isReleaser: boolean}} options
 */
function addThreadRows({ model, state }, group, thread, samples, { mostLanes, isReleaser }) {
  const tracksOf = (/** @type {Track["kind"]} */ kind) =>
    thread.tracks.filter((track) => track.kind === kind);
  const [waits] = tracksOf("waits");

  addRow(group, { kind: "running", title: "", lane: tracksOf("running")[0]?.lanes[0], thread, height: 6 });
  if (waits) {
    // Both are placed by samples, so on one line each would hide some of the other.
    addRow(group, { kind: "waits", title: "", lane: waits.lanes[0], thread, height: 14 });
  }

  for (const { kind, name, lanes } of [...tracksOf("segments"), ...tracksOf("state"), ...tracksOf("log")]) {
    addRow(group, { kind, title: name, lane: lanes[0], thread, height: kind === "log" ? 14 : laneHeight });
  }
  for (const { kind, lanes } of isReleaser ? tracksOf("releases") : []) {
    addRow(group, { kind, title: "releases", lane: lanes[0], thread, height: 14 });
  }
  const slices = tracksOf("slices")[0]?.lanes ?? [];
  slices.slice(0, mostLanes).forEach((lane, depth) => {
    addRow(group, { kind: "slices", title: depth === 0 ? "scopes" : "", lane, thread, height: laneHeight });
  });
  const isExpanded = mostLanes === Infinity;
  // Every instrumented program has the slice main, which says nothing of what the thread did.
  const hasScopes = slices.some((lane) => lane.name.some((name) => model.strings[name] !== "main"));
  const needsSamples = !hasScopes && (samples.length > fewSamples || group.rows.length === 1 + slices.length);
  if (model.data.traceSamples && samples.length > 0 && (isExpanded || needsSamples)) {
    const stacks = reshapedStacks(model, { ...state, own: isExpanded ? state.own : "1" });
    sampleLanes(
      stacks,
      model.data.traceSamples.rows,
      samples,
      isExpanded || samples.length > fewSamples ? mostLanes : 1,
    ).forEach((lane, depth) => {
      addRow(group, {
        kind: "samples",
        title: depth === 0 ? "samples" : "",
        lane,
        thread,
        height: laneHeight,
      });
    });
  }
  group.canExpand = samples.length > 0 || slices.length > mostLanes || isExpanded;
}

/** @type {(context: BareContext, expanded: Set<string>) => Layout} */
export function layOut(context, expanded) {
  const { model, state } = context;
  const shown = new Set(model.threadsWith(state.labels));
  const { work, releasers } = workForTask(model, state);
  const isInvolved = (/** @type {Thread} */ { index }) => work.has(index) || releasers.has(index);
  const isMinor = (/** @type {Thread} */ thread) =>
    !isInvolved(thread) &&
    shown.size > crowdedThreads &&
    didLittle(thread, model.data.timeline?.duration ?? 0);
  const usualLanes = [...shown].filter((thread) => !isMinor(thread)).length > crowdedThreads ? 1 : 5;
  const samples = samplesByThread(context);
  /** @type {Group[]} */
  const groups = [];
  let top = 0;

  /** @type {(kind: Group["kind"], id: string, title: string, note: string, fill: (group: Group) => void) => void} */
  const addGroup = (kind, id, title, note, fill) => {
    const group = { kind, id, title, note, top, height: 3, canExpand: false, rows: [] };
    fill(group);
    group.height = Math.max(group.height + 3, 26);
    groups.push(group);
    top += group.height;
  };

  /** @param {Thread} thread */
  const addThread = (thread) =>
    addGroup("thread", `t${thread.index}`, thread.name, String(thread.tid), (group) => {
      addThreadRows(context, group, thread, samples.get(thread.index) ?? [], {
        mostLanes: expanded.has(group.id) ? Infinity : usualLanes,
        isReleaser: releasers.has(thread.index),
      });
    });

  /** @param {Process} process */
  const addProcess = ({ pid, name, counters, tracks, threads }) => {
    addGroup("process", `p${pid}`, name, `pid ${pid}`, () => {});
    // An open task and its threads come first, to be in view together.
    const addCounters = () =>
      counters.forEach((counter, i) => {
        addGroup("counter", `c${pid}.${i}`, counter.name, "", (group) => {
          addRow(group, { kind: "counter", title: "", counter, height: 26 });
        });
      });
    if (work.size === 0) {
      addCounters();
    }
    for (const { lanes } of tracks) {
      addGroup("tasks", `k${pid}`, "Tasks", "", (group) => {
        const selected = selectedTask(model, state)?.lane;
        const most = expanded.has(group.id) ? Infinity : usualTaskLanes;
        for (const lane of lanes.filter((candidate, i) => i < most || candidate === selected)) {
          addRow(group, { kind: "tasks", title: "", lane, height: laneHeight });
        }
        group.canExpand = lanes.length > usualTaskLanes;
        group.note = lanes.length > most ? `${group.rows.length} of ${lanes.length} rows` : "";
      });
    }
    const minor = new Set(
      threads.filter((thread) => shown.has(thread) && thread.tid !== pid && isMinor(thread)),
    );
    threads
      .filter((thread) => shown.has(thread) && !minor.has(thread))
      .sort((a, b) => Number(isInvolved(b)) - Number(isInvolved(a)))
      .forEach(addThread);
    if (minor.size > 0) {
      addGroup("threads", `m${pid}`, counted(minor.size, "brief thread"), "", (group) => {
        group.canExpand = true;
        for (const lane of expanded.has(group.id) ? [] : lifeLanes([...minor], 8)) {
          addRow(group, { kind: "lives", title: "", lane, height: 8 });
        }
      });
    }
    if (expanded.has(`m${pid}`)) {
      minor.forEach(addThread);
    }
    if (work.size > 0) {
      addCounters();
    }
  };
  model.processes
    .filter(({ threads }) => threads.some((thread) => shown.has(thread)))
    .sort((a, b) => Number(b.threads.some(isInvolved)) - Number(a.threads.some(isInvolved)))
    .forEach(addProcess);

  const taskFilters = taskLabels(model, state);
  return {
    groups,
    height: top,
    passes: taskFilters.length > 0 ? passingLabelSets(model, taskFilters) : null,
  };
}
