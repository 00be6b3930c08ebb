import { fitName } from "#page/format.js";
/** @import { Column, Data, Profile, SampleType } from "#page/data/types.js" */

/**
 * Stack i is at positions starts[i] up to starts[i + 1] of the other two.
 * @typedef {{starts: Uint32Array, frames: Column, functions: Uint32Array}} Stacks
 * @typedef {{profile: Profile, column: number, moment?: number}} Source
 * @typedef {SampleType & Source & {id: string, bases: Source[], timed?: Source}} Metric
 */

/**
 * Types without a name can look alike, so the same column is tried first.
 * @type {(profile: Profile | null, type: SampleType, column: number) => Source | undefined}
 */
function findSource(profile, { type, unit }, sameColumn) {
  const isAlike = profile?.types.map((other) => other.type === type && other.unit === unit) ?? [];
  const column = isAlike[sameColumn] ? sameColumn : isAlike.indexOf(true);
  return profile && column >= 0 ? { profile, column } : undefined;
}

/** @param {Data} data */
function listMetrics({ profiles, base, traceSamples }) {
  /** @type {Metric[]} */
  const metrics = [];
  for (const profile of traceSamples ? [...profiles, traceSamples] : profiles) {
    const baseProfiles = base.filter(({ name }) => name === profile.name);
    profile.types.forEach((type, column) => {
      const namesakes = profile === traceSamples ? metrics.filter((other) => other.type === type.type) : [];
      if (namesakes.every((other) => other.profile.isOfAnotherRun)) {
        const id = `${profile.name}.${type.type}`;
        metrics.push({
          ...type,
          title: namesakes.length > 0 ? `${type.title} in the traced run` : type.title,
          id: metrics.some((metric) => metric.id === id) ? `${id}.${column}` : id,
          profile,
          column,
          bases: baseProfiles.flatMap((other) => findSource(other, type, column) ?? []),
          timed: profile.isOfAnotherRun ? undefined : findSource(traceSamples, type, column),
        });
      }
    });
  }
  return metrics;
}

/** @param {Column} lengths */
function startsOf(lengths) {
  const starts = new Uint32Array(lengths.length + 1);
  for (let i = 0; i < lengths.length; i++) {
    starts[i + 1] = starts[i] + lengths[i];
  }
  return starts;
}

/**
 * The frames take the place of the choices, which can be millions.
 * @type {(data: Data) => Stacks}
 */
function decodeStacks({ stacks: { lengths, calleeCounts, callees, choices: frames }, frames: { name } }) {
  const [starts, firstCallees] = [startsOf(lengths), startsOf(calleeCounts)];
  const functions = new Uint32Array(frames.length);
  for (let stack = 0; stack < lengths.length; stack++) {
    let frame = name.length;
    for (let at = starts[stack], end = starts[stack + 1]; at < end; at++) {
      frame = callees[firstCallees[frame] + frames[at]];
      frames[at] = frame;
      functions[at] = name[frame];
    }
  }
  return { starts, frames, functions };
}

// Names are full of brackets, dots and stars, but have none of these.
const signOfPattern = /^\^.|.\$$|\.[*+]|(?<!operator)(?<=[\w)])\|[\w(^]/;

/**
 * Whether a search finds a string: as text, or as a regular expression if it can only be meant as one.
 * @type {(search: string) => (string: string) => boolean}
 */
export function searchFor(search) {
  const text = search.toLowerCase();
  const holdsText = (/** @type {string} */ string) => string.toLowerCase().includes(text);
  if (!signOfPattern.test(search)) {
    return holdsText;
  }
  try {
    const pattern = new RegExp(search, "i");
    return (string) => holdsText(string) || pattern.test(string);
  } catch {
    return holdsText;
  }
}

/** The data, with the indexes that the views share. */
export class Model {
  /** @type {Map<string, number> | undefined} */
  #stringIds;
  /** @type {Map<number, number> | undefined} */
  #laneNameRanks;

  /** @param {Data} data */
  constructor(data) {
    this.data = data;
    this.strings = data.strings;
    this.metrics = listMetrics(data);
    this.hasHistory = data.profiles.some((profile) => profile.intervals.length > 0);
    this.processes = data.timeline?.processes ?? [];
    this.threads = this.processes.flatMap((process) => process.threads);
    this.taskLanes = this.processes.flatMap(({ tracks }) => tracks.flatMap(({ lanes }) => lanes));
    /** @type {Set<string>} */
    const keys = new Set();
    data.labelSets.forEach((set) => set.forEach((id, i) => i % 2 === 0 && keys.add(this.strings[id])));
    this.labelKeys = [...keys];
    this.isOwn = new Uint8Array(data.strings.length);
    for (const name of data.ownFunctions) {
      this.isOwn[name] = 1;
    }
    this.stacks = decodeStacks(data);
  }

  /** @param {string} text */
  idOf(text) {
    this.#stringIds ??= new Map(this.strings.map((string, id) => [string, id]));
    return text === "" ? 0 : (this.#stringIds.get(text) ?? -1);
  }

  /** @param {string} id */
  metric(id) {
    return (
      this.metrics.find((metric) => metric.id === id) ??
      this.metrics.find((metric) => metric.column === metric.profile.defaultColumn)
    );
  }

  /**
   * A range is a part of the traced run, so that run's samples stand in for those of another.
   * @param {string} id
   */
  metricInRange(id) {
    const chosen = this.metric(id);
    return chosen?.timed
      ? chosen
      : (this.metrics.find(({ type, timed }) => timed && type === chosen?.type) ?? chosen);
  }

  /**
   * Empty for one of the user's own functions.
   * @param {number} name
   */
  libraryOf(name) {
    const library = this.strings[this.data.libraries[name]] ?? "";
    const text = this.strings[name] ?? "";
    return text.endsWith(` (${library})`) || text.startsWith(`${library}+0x`) ? "" : library;
  }

  /**
   * For each label set, the value of this key, or 0 (the empty string).
   * @param {string} key
   */
  labelValues(key) {
    const id = this.idOf(key);
    return Uint32Array.from(this.data.labelSets, (set) => {
      const at = set.findIndex((string, i) => i % 2 === 0 && string === id);
      return at < 0 ? 0 : set[at + 1];
    });
  }

  /** Numbers the names of tasks, then states, then scopes without gaps, so that few share a colour. */
  get laneNameRanks() {
    if (!this.#laneNameRanks) {
      const tracks = this.threads.flatMap((thread) => thread.tracks);
      const lanesOf = (/** @type {string} */ kind) =>
        tracks.flatMap((track) => (track.kind === kind ? track.lanes : []));
      const isSeen = new Uint8Array(this.strings.length);
      this.#laneNameRanks = new Map();
      for (const { name } of [...this.taskLanes, ...lanesOf("state"), ...lanesOf("slices")]) {
        for (let i = 0; i < name.length; i++) {
          if (!isSeen[name[i]]) {
            isSeen[name[i]] = 1;
            this.#laneNameRanks.set(name[i], this.#laneNameRanks.size);
          }
        }
      }
    }
    return this.#laneNameRanks;
  }

  /**
   * The threads that the filters on `pid` and `thread` leave.
   * @param {[key: string, value: string][]} labels
   */
  threadsWith(labels) {
    const filters = new Map(labels);
    const threads = this.processes
      .filter(({ pid }) => (filters.get("pid") ?? String(pid)) === String(pid))
      .flatMap((process) => process.threads);
    // A label can also stand for many threads, when there were too many to name.
    const isNamed = (/** @type {{name: string}} */ { name }) => name === filters.get("thread");
    return this.threads.some(isNamed) ? threads.filter(isNamed) : threads;
  }

  /** @type {(set: number) => [string, string][]} */
  labelsOf(set) {
    const ids = this.data.labelSets[set];
    return ids.flatMap((id, i) => (i % 2 === 0 ? [[this.strings[id], this.strings[ids[i + 1]]]] : []));
  }

  /**
   * The same as searchFor, by a string's number. A function is also found by what the page shows for it: its
   * name without anonymous namespaces, and the start of its library's name.
   * @param {string} search
   * @returns {((id: number) => boolean) | null}
   */
  matcher(search) {
    if (!search) {
      return null;
    }
    const finds = searchFor(search);
    const answers = new Int8Array(this.strings.length);
    const isFound = (/** @type {number} */ id) =>
      [this.strings[id] ?? "", fitName(this.strings[id] ?? "", Infinity)].some(finds) ||
      this.libraryOf(id).toLowerCase().startsWith(search.toLowerCase());
    return (id) => {
      answers[id] ||= isFound(id) ? 1 : -1;
      return answers[id] > 0;
    };
  }
}
