import { searchFor } from "#page/data/model.js";
import { selectTasks } from "#page/data/tasks.js";
import { html } from "#page/dom.js";
import { formatBytes, formatDuration, formatMoment, shorten } from "#page/format.js";
import { go } from "#page/state.js";
import { button, card, cardHint, caveats, emptyState, legend, link } from "#page/widgets/controls.js";
import { withCode } from "#page/widgets/names.js";
import { table, valueColumn } from "#page/widgets/table.js";
import { cpuAgainstWall, histogram } from "#page/widgets/task_charts.js";
import { timeParts, timeSplitBar } from "#page/widgets/time_split.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Task, TaskInstance, TimeSplit } from "#page/data/types.js" */
/** @import { State } from "#page/state.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */
/** @import { Tip } from "#page/widgets/tooltip.js" */

/**
 * The state that shows this task on the timeline, if there is one.
 * @type {(context: BareContext, instance: TaskInstance) => Partial<State> | null}
 */
export function showTask({ model }, { start_ns, wall_ns }) {
  const { timeline } = model.data;
  if (!timeline) {
    return null;
  }
  const begin = start_ns - timeline.origin;
  const wall = model.metrics.find(({ type, timed }) => type === "wall" && timed);
  return {
    view: "timeline",
    task: String(begin),
    window: [begin - wall_ns / 4, begin + wall_ns * 1.25],
    range: [begin, begin + wall_ns],
    thread: "",
    zoom: [],
    ...(wall && { type: wall.id }),
  };
}

/** @param {TaskInstance} instance */
const ownLabels = ({ labels }) => Object.entries(labels).filter(([key]) => key !== "task");

/**
 * @template {{time?: TimeSplit}} Row
 * @param {Row[]} rows
 * @returns {TableColumn<Row>[]}
 */
const splitColumn = (rows) =>
  rows.some(({ time }) => time)
    ? [
        {
          title: "Where the time went",
          value: ({ time }) => time?.running_ns ?? 0,
          show: ({ time }) => time && timeSplitBar(time),
        },
      ]
    : [];

/** @type {(tasks: Task[], chosen: Task, state: State) => HTMLElement} */
function summaryTable(tasks, chosen, state) {
  const cpu = tasks.reduce((sum, task) => sum + task.cpu_ns.total, 0);
  const show = (/** @type {Task} */ { name }) => button(shorten(name), () => go({ taskName: name }));
  /** @type {TableColumn<Task>[]} */
  const columns = [
    { title: "Task", class: "name", value: (task) => task.name, show },
    valueColumn("Count", (task) => task.count, "count"),
    valueColumn("CPU in all", (task) => task.cpu_ns.total, "nanoseconds", cpu),
    valueColumn("CPU median", (task) => task.cpu_ns.p50, "nanoseconds"),
    valueColumn("CPU p99", (task) => task.cpu_ns.p99, "nanoseconds"),
    valueColumn("Wall median", (task) => task.wall_ns.p50, "nanoseconds"),
    valueColumn("Wall p99", (task) => task.wall_ns.p99, "nanoseconds"),
    valueColumn("Wall max", (task) => task.wall_ns.max, "nanoseconds"),
    valueColumn("Allocated", (task) => task.allocated_bytes.total, "bytes"),
    ...splitColumn(tasks),
  ];
  return table({
    name: "Tasks",
    columns,
    rows: tasks,
    sort: state.sort,
    defaultSort: "CPU in all",
    limit: 12,
    rowAttributes: (task) => ({ class: task === chosen && "selected" }),
  });
}

/** @type {(context: BareContext, instances: TaskInstance[]) => HTMLElement} */
function slowestTable(context, instances) {
  const { timeline, run } = context.model.data;
  const origin = timeline?.origin ?? run?.start_ns ?? 0;
  /** @param {TaskInstance} instance */
  const start = (instance) => {
    const text = formatMoment(instance.start_ns - origin, 1e6);
    const change = showTask(context, instance);
    return change ? link(text, change, { title: "Show it on the timeline" }) : text;
  };
  /** @type {TableColumn<TaskInstance>[]} */
  const columns = [
    { title: "Started", value: (instance) => instance.start_ns - origin, show: start },
    valueColumn("Wall", (instance) => instance.wall_ns, "nanoseconds"),
    valueColumn("CPU", (instance) => instance.cpu_ns, "nanoseconds"),
    valueColumn("Allocated", (instance) => instance.allocated_bytes, "bytes"),
    {
      title: "Labels",
      class: "name",
      value: (instance) =>
        shorten(
          ownLabels(instance)
            .map((label) => label.join("="))
            .join(", "),
        ),
    },
    ...splitColumn(instances),
  ];
  if (instances.some(({ explanation }) => explanation)) {
    columns.push({
      title: "Why",
      class: "sentence",
      value: ({ explanation }) => explanation ?? "",
      show: ({ explanation }) => withCode(explanation ?? ""),
    });
  }
  return table({
    name: "Slowest",
    columns,
    rows: instances,
    limit: 10,
    rowAttributes: (instance) => ({
      class: timeline ? "opens" : "",
      onclick: (event) => !event.target.closest("a") && go(showTask(context, instance) ?? {}),
    }),
  });
}

/** @param {BareContext} context */
export function tasksView(context) {
  const { model, state } = context;
  const selected = selectTasks(model, state);
  const finds = searchFor(state.search);
  const tasks = selected.rows
    .filter(({ name }) => finds(name))
    .sort((a, b) => b.cpu_ns.total - a.cpu_ns.total);
  const task = tasks.find(({ name }) => name === state.taskName) ?? tasks[0];
  if (!task) {
    return [
      emptyState("No task passes the filters", "Remove a filter above, or clear the search."),
      ...caveats(selected.caveats),
    ];
  }
  /** @type {(instance: TaskInstance) => Tip} */
  const tipOf = (instance) => ({
    title: task.name,
    rows: [
      ["Wall", formatDuration(instance.wall_ns)],
      ["CPU", formatDuration(instance.cpu_ns)],
      ["Allocated", formatBytes(instance.allocated_bytes)],
      ...ownLabels(instance),
    ],
  });
  const points = [...task.sampled, ...task.slowest];
  const name = shorten(task.name, 40);
  return [
    html(
      "div",
      { class: "sheet", "data-key": "tasks" },
      card("Tasks", cardHint(selected.source), caveats(selected.caveats), summaryTable(tasks, task, state)),
      html(
        "div",
        { class: "cards thirds" },
        card(`Wall time of ${name}`, histogram(task.wall_ns, "Wall time")),
        card(`CPU time of ${name}`, histogram(task.cpu_ns, "CPU time")),
        card(
          "CPU against wall",
          cardHint("Below the line: waiting"),
          cpuAgainstWall(points, tipOf, (instance) => go(showTask(context, instance) ?? {})),
        ),
      ),
      card(
        `Slowest of ${name}`,
        cardHint(
          model.data.timeline
            ? "Click one to see it on the timeline"
            : "Add trace mode to see them on a timeline",
        ),
        task.slowest.some(({ time }) => time) &&
          legend(timeParts.map(([part, color]) => [`var(--${color})`, part])),
        slowestTable(context, task.slowest),
      ),
    ),
  ];
}
