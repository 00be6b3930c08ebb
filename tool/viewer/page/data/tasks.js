import {
  missingFromTrace,
  notFilteredBy,
  otherFilters,
  theRange,
  wholeRun,
  whyUncountable,
} from "#page/data/coverage.js";
import { distributionOf } from "#page/data/distribution.js";
import { passingLabelSets } from "#page/data/selection.js";
import { instanceInRun } from "#page/data/task_work.js";
/** @import { Metered } from "#page/data/coverage.js" */
/** @import { Model } from "#page/data/model.js" */
/** @import { Column, Lane, Task, TaskInstance } from "#page/data/types.js" */
/** @import { Range, State } from "#page/state.js" */

/** @typedef {{labels: State["labels"], range: Range | null}} TaskFilter */
/** @typedef {{lane: Lane, item: number}} Item */

// As many as run.json keeps.
const slowestKept = 10;
const sampledKept = 200;

// A task can begin inside a scope or a state, but its work is not confined to them.
const sampleKeys = ["thread", "scope", "wait", "bytes"];

/** @type {WeakMap<Model, Set<string>>} */
const knownKeys = new WeakMap();

/** @param {Model} model */
function keysOfTasks(model) {
  const { run } = model.data;
  /** @type {Set<number>} */
  const sets = new Set();
  model.taskLanes.forEach((lane) => lane.labels?.forEach((set) => sets.add(set)));
  const kept = (run?.tasks ?? []).flatMap(({ slowest, sampled }) => [...slowest, ...sampled]);
  const keys = new Set([
    ...["task", "pid"],
    ...[...sets].flatMap((set) => model.labelsOf(set).map(([key]) => key)),
    ...kept.flatMap(({ labels }) => Object.keys(labels)),
  ]);
  [...sampleKeys, ...(run?.states ?? []).map(({ key }) => key)].forEach((key) => keys.delete(key));
  return keys;
}

/**
 * The label filters that can tell tasks apart.
 * @type {(model: Model, state: State) => State["labels"]}
 */
export function taskLabels(model, { labels }) {
  return labels.filter(([key]) => {
    const keys = knownKeys.get(model) ?? keysOfTasks(model);
    knownKeys.set(model, keys);
    return keys.has(key);
  });
}

/** @type {(range: Range | null, begin: number, end: number) => boolean} */
const overlaps = (range, begin, end) => !range || (begin < range[1] && end > range[0]);

/** @type {(model: Model, name: string, items: Item[]) => Task} */
function summarize(model, name, items) {
  /** @type {(column: "cpu" | "bytes" | "labels") => (item: Item) => number} */
  const reader = (column) => (found) => /** @type {Column} */ (found.lane[column])[found.item];
  const [cpuOf, bytesOf, labelsOf] = [reader("cpu"), reader("bytes"), reader("labels")];
  const wallOf = (/** @type {Item} */ { lane, item }) => lane.end[item] - lane.begin[item];
  /** @type {(item: Item) => TaskInstance} */
  const instanceOf = (found) => {
    const { pid, ...labels } = Object.fromEntries(model.labelsOf(labelsOf(found)));
    return {
      start_ns: (model.data.timeline?.origin ?? 0) + found.lane.begin[found.item],
      wall_ns: wallOf(found),
      cpu_ns: cpuOf(found),
      allocated_bytes: bytesOf(found),
      pid: Number(pid),
      labels,
    };
  };
  const wall = distributionOf(Float64Array.from(items, wallOf));
  const candidates =
    items.length > 100 * slowestKept ? items.filter((item) => wallOf(item) >= 0.99 * wall.p99) : items;
  const step = Math.ceil(items.length / sampledKept);
  return {
    name,
    count: items.length,
    cpu_ns: distributionOf(Float64Array.from(items, cpuOf)),
    wall_ns: wall,
    allocated_bytes: distributionOf(Float64Array.from(items, bytesOf)),
    slowest: [...candidates]
      .sort((a, b) => wallOf(b) - wallOf(a))
      .slice(0, slowestKept)
      .map(instanceOf)
      .map((instance) => ({ ...instanceInRun(model, instance.start_ns), ...instance })),
    sampled: items.filter((_, i) => i % step === 0).map(instanceOf),
  };
}

/** @type {(model: Model, filter: TaskFilter) => Task[]} */
function tasksInTrace(model, { labels, range }) {
  const passes = passingLabelSets(model, labels);
  /** @type {Map<number, Item[]>} */
  const byName = new Map();
  for (const lane of model.taskLanes) {
    lane.name.forEach((name, item) => {
      if (passes[lane.labels?.[item] ?? 0] && overlaps(range, lane.begin[item], lane.end[item])) {
        const items = byName.get(name) ?? [];
        items.push({ lane, item });
        byName.set(name, items);
      }
    });
  }
  return [...byName].map(([name, items]) => summarize(model, model.strings[name], items));
}

/**
 * The totals stay the whole run's, but the few tasks that run.json lists can be filtered.
 * @type {(model: Model, filter: TaskFilter) => Task[]}
 */
function tasksInRun({ data: { run, timeline } }, { labels, range }) {
  /** @type {(name: string) => (instance: TaskInstance) => boolean} */
  const passes = (name) => (instance) => {
    const own = new Map([["task", name], ["pid", String(instance.pid)], ...Object.entries(instance.labels)]);
    const begin = instance.start_ns - (timeline?.origin ?? 0);
    const isInRange = !timeline || overlaps(range, begin, begin + instance.wall_ns);
    return isInRange && labels.every(([key, value]) => (own.get(key) ?? "") === value);
  };
  return (run?.tasks ?? [])
    .filter(({ name }) => labels.every(([key, value]) => key !== "task" || value === name))
    .map((task) => ({
      ...task,
      slowest: task.slowest.filter(passes(task.name)),
      sampled: task.sampled.filter(passes(task.name)),
    }));
}

/** @type {(model: Model, state: State) => Metered<Task>} */
function select(model, state) {
  const filter = { labels: taskLabels(model, state), range: state.range };
  const caveats = notFilteredBy(
    [...otherFilters(state, filter.labels), ...(state.range && state.thread ? ["the range's thread"] : [])],
    "a task spans many stacks and threads, and has only the labels that it began with",
  );
  const needTrace = [
    ...filter.labels.map(([key]) => key).filter((key) => key !== "task"),
    ...(state.range ? [theRange] : []),
  ];
  const inRun = (model.data.run?.tasks ?? []).reduce((sum, { count }) => sum + count, 0);
  const obstacle = whyUncountable(model, model.taskLanes);
  if (obstacle || (inRun > 0 && needTrace.length === 0)) {
    caveats.push(...notFilteredBy(needTrace, obstacle));
    return { rows: tasksInRun(model, filter), source: wholeRun, caveats };
  }
  return {
    rows: tasksInTrace(model, filter),
    source: state.range
      ? "The tasks that reach into the range, each counted whole"
      : "Counted from the trace",
    caveats: [...caveats, ...missingFromTrace(model.taskLanes, inRun, "task")],
  };
}

/** @type {{key: string, tasks: Metered<Task>} | undefined} */
let last;

/**
 * The range of an opened task narrows the samples, but not the list that it was picked from.
 * @type {(model: Model, state: State) => Metered<Task>}
 */
export function selectTasks(model, state) {
  const range = state.task ? null : state.range;
  const key = JSON.stringify([state.labels, state.focus, state.ignore, range, state.thread]);
  if (last?.key !== key) {
    last = { key, tasks: select(model, { ...state, range }) };
  }
  return last.tasks;
}

/** @param {Model} model */
export const hasTasks = (model) => !!model.data.run?.tasks.length || !whyUncountable(model, model.taskLanes);
