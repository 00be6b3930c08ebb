// One task on the timeline: which it is, and where it was worked on.
import { lowerBound } from "#page/timeline/lanes.js";
/** @import { Model, Source } from "#page/data/model.js" */
/** @import { Item } from "#page/data/tasks.js" */
/** @import { Lane, TaskInstance, Thread, Track } from "#page/data/types.js" */
/** @import { State } from "#page/state.js" */

/** @typedef {{begin: number[], end: number[], name: number[]}} Stretches */

/** @type {(model: Model, find: (lane: Lane) => number) => Item | undefined} */
export function findTask(model, find) {
  for (const lane of model.taskLanes) {
    const item = find(lane);
    if (item >= 0) {
      return { lane, item };
    }
  }
  return undefined;
}

/**
 * After a hundred days of uptime, the clock's nanoseconds no longer fit in a number exactly.
 * @param {Model} model
 */
const clockSlack = (model) => Math.floor(2 * Number.EPSILON * (model.data.timeline?.origin ?? 0));

/**
 * A task is known by when it began, which run.json and the trace agree on.
 * @type {(model: Model, state: Pick<State, "task">) => Item | undefined}
 */
export function selectedTask(model, { task }) {
  const slack = clockSlack(model);
  const time = task === "" ? NaN : Number(task);
  return findTask(model, ({ begin }) => {
    const item = lowerBound(begin, time - slack);
    return begin[item] <= time + slack ? item : -1;
  });
}

/**
 * What run.json knows of the task that began then, if it is among the slowest or the sampled ones.
 * @type {(model: Model, start_ns: number) => TaskInstance | undefined}
 */
export const instanceInRun = (model, start_ns) =>
  model.data.run?.tasks
    .flatMap(({ slowest, sampled }) => [...slowest, ...sampled])
    .find((instance) => Math.abs(instance.start_ns - start_ns) <= clockSlack(model));

/** @type {(thread: Thread, kind: Track["kind"]) => Lane | undefined} */
const laneOf = ({ tracks }, kind) => tracks.find((track) => track.kind === kind)?.lanes[0];

/**
 * By thread, when it worked for the selected task or for a part of it; and the threads that let it go on.
 * @type {(model: Model, state: Pick<State, "task">) => {work: Map<number, Stretches>, releasers: Set<number>}}
 */
export function workForTask(model, state) {
  const found = selectedTask(model, state);
  /** @type {Map<number, Stretches>} */
  const work = new Map();
  /** @type {Set<number>} */
  const releasers = new Set();
  if (!found) {
    return { work, releasers };
  }
  const [from, to] = [found.lane.begin[found.item], found.lane.end[found.item]];
  /** @type {(kind: Track["kind"]) => (Item & {thread: number})[]} */
  const meanwhile = (kind) =>
    model.threads.flatMap((thread) => {
      const lane = laneOf(thread, kind);
      const first = lane ? lowerBound(lane.end, from) : 0;
      const length = lane ? lowerBound(lane.begin, to + 1) - first : 0;
      return lane ? Array.from({ length }, (_, i) => ({ lane, item: first + i, thread: thread.index })) : [];
    });
  const segments = meanwhile("segments");
  const family = new Set([found.lane.task?.[found.item]]);
  // A task's first stretch comes before those of its parts.
  for (const { lane, item, thread } of segments.sort((a, b) => a.lane.begin[a.item] - b.lane.begin[b.item])) {
    if (family.has(lane.task?.[item]) || family.has(lane.parent?.[item])) {
      family.add(lane.task?.[item]);
      const stretches = work.get(thread) ?? { begin: [], end: [], name: [] };
      stretches.begin.push(lane.begin[item]);
      stretches.end.push(lane.end[item]);
      stretches.name.push(lane.name[item]);
      work.set(thread, stretches);
    }
  }
  for (const { lane, item, thread } of meanwhile("releases")) {
    if (family.has(lane.task?.[item])) {
      releasers.add(thread);
    }
  }
  return { work, releasers };
}

/**
 * How much of a row of the trace's samples belongs to the selected task, from 0 to 1.
 * @type {(model: Model, source: Source, state: Pick<State, "task">) => (row: number) => number}
 */
export function shareOfTask(model, { profile, column }, state) {
  const { work } = workForTask(model, state);
  const { begin = [], duration = [], thread = [], labels } = profile.rows;
  const taskNames = model.labelValues("task");
  const isCpu = profile.types[column].type === "cpu";
  return (row) => {
    const own = work.get(thread[row]);
    const [from, to] = [begin[row], begin[row] + duration[row]];
    let share = 0;
    for (let i = own ? lowerBound(own.end, from) : 0; own && own.begin[i] <= to; i++) {
      // A CPU sample shows what ran at its end. A wait reaches back to the look before it, maybe into another task.
      if (isCpu && to <= own.end[i]) {
        return 1;
      }
      if (!isCpu && own.name[i] === taskNames[labels[row]]) {
        share += (Math.min(to, own.end[i]) - Math.max(from, own.begin[i])) / Math.max(duration[row], 1);
      }
    }
    return share;
  };
}
