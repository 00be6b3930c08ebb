import { reshapedStacks } from "#page/data/reshape.js";
import { findTask } from "#page/data/task_work.js";
import { formatBytes, formatCount, formatDuration, formatMoment } from "#page/format.js";
import { itemAt, lowerBound } from "#page/timeline/lanes.js";
import { formatCounter } from "#page/timeline/painter.js";
/** @import { Model } from "#page/data/model.js" */
/** @import { Item } from "#page/data/tasks.js" */
/** @import { State } from "#page/state.js" */
/** @import { Layout, Row } from "#page/timeline/layout.js" */
/** @import { Tip } from "#page/widgets/tooltip.js" */

/** @type {(model: Model, kind: Row["kind"], title: string, item: Item) => Tip} */
export function describeItem(model, kind, title, { lane, item }) {
  const name = model.strings[lane.name[item]];
  const duration = lane.end[item] - lane.begin[item];
  const count = lane.count?.[item] ?? 1;
  /** @type {Tip["rows"]} */
  const rows = [
    [
      kind === "log" || kind === "releases" ? "At" : "Start",
      formatMoment(lane.begin[item], (duration || 1e5) / 100),
    ],
  ];
  if (duration > 0) {
    rows.unshift([kind === "samples" ? "Sampled for" : "Duration", formatDuration(duration)]);
  }
  if (count > 1) {
    return { title: `${formatCount(count)} merged; the longest is ${name}`, rows };
  }
  if (lane.cpu && lane.bytes && lane.labels) {
    rows.push(["CPU", formatDuration(lane.cpu[item])], ["Allocated", formatBytes(lane.bytes[item])]);
    rows.push(...model.labelsOf(lane.labels[item]).filter(([key]) => key !== "task" && key !== "pid"));
  }
  if (lane.stack) {
    const { starts, functions } = reshapedStacks(model, { own: "1", merge: [], collapse: [] });
    rows.push(["In", model.strings[functions[starts[lane.stack[item] + 1] - 1]] ?? ""]);
  }
  if (kind === "samples" && model.libraryOf(lane.name[item])) {
    rows.push(["Library", model.libraryOf(lane.name[item])]);
  }
  /** @type {Partial<Record<Row["kind"], string>>} */
  const titles = {
    running: "Running",
    lives: name ? `A thread that ran ${name}` : "A thread",
    waits: name === "runnable" ? "Runnable: waiting for a processor" : `Waiting: ${name}`,
    state: `${title} = ${name}`,
    segments: `Working for ${name}`,
  };
  return { title: titles[kind] ?? name, rows };
}

/** @typedef {{tip: Tip, selection?: Partial<State>}} Found */

/**
 * What an item is, and what a click on it selects.
 * @type {(model: Model, row: Row, found: Item) => Found}
 */
export function inspectItem(model, { kind, title, thread }, { lane, item }) {
  const tip = describeItem(model, kind, title, { lane, item });
  const id = lane.task?.[item];
  const task = id === undefined ? undefined : findTask(model, (other) => other.task?.indexOf(id) ?? -1);
  if (task) {
    return { tip, selection: { task: String(task.lane.begin[task.item]), range: null, thread: "" } };
  }
  /** @type {Partial<State>} */
  const selection = {
    range: [lane.begin[item], lane.end[item]],
    thread: String(thread?.index ?? ""),
    task: "",
    zoom: [],
  };
  // A wait has no CPU samples, and its stack is in the wall time.
  const wall = kind === "waits" && model.metrics.find(({ type, timed }) => type === "wall" && timed);
  if (wall) {
    selection.type = wall.id;
  }
  return { tip, selection: lane.end[item] > lane.begin[item] ? selection : undefined };
}

/**
 * The same for a place of the timeline.
 * @type {(model: Model, layout: Layout, place: {time: number, y: number, slack: number}) => Found | undefined}
 */
export function inspect(model, { groups }, { time, y, slack }) {
  const holdsPlace = (/** @type {{top: number, height: number}} */ { top, height }) =>
    y >= top && y < top + height;
  for (const row of groups.find(holdsPlace)?.rows.filter(holdsPlace).reverse() ?? []) {
    const { lane, counter } = row;
    const point = counter ? lowerBound(counter.time, time) - 1 : -1;
    if (counter && point >= 0) {
      return {
        tip: { title: counter.name, rows: [["Value", formatCounter(counter, counter.value[point])]] },
      };
    }
    const item = lane ? itemAt(lane, time, slack) : -1;
    if (lane && item >= 0) {
      return inspectItem(model, row, { lane, item });
    }
  }
  return undefined;
}
