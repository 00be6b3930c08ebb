/** @import { Column, Data, Profile, SampleType } from "#page/data/types.js" */

/**
 * Stack i is at positions starts[i] up to starts[i + 1] of the other two.
 * @typedef {{starts: Uint32Array, frames: Column, functions: Uint32Array}} Stacks
 * @typedef {{profile: Profile, column: number}} Source
 * @typedef {SampleType & Source & {id: string, base?: Source, timed?: Source}} Metric
 */

/** @type {(profile: Profile | null | undefined, type: SampleType) => Source | undefined} */
function findSource(profile, { type, unit }) {
  const column = profile?.types.findIndex((other) => other.type === type && other.unit === unit) ?? -1;
  return profile && column >= 0 ? { profile, column } : undefined;
}

/** @param {Data} data */
function listMetrics({ profiles, base, traceSamples }) {
  /** @type {Metric[]} */
  const metrics = [];
  for (const profile of traceSamples ? [...profiles, traceSamples] : profiles) {
    const baseProfile = base.find(({ name }) => name === profile.name);
    profile.types.forEach((type, column) => {
      const namesakes = profile === traceSamples ? metrics.filter((other) => other.type === type.type) : [];
      if (namesakes.every((other) => other.profile.isOfAnotherRun)) {
        metrics.push({
          ...type,
          title: namesakes.length > 0 ? `${type.title} in the traced run` : type.title,
          id: `${profile.name}.${type.type}`,
          profile,
          column,
          base: findSource(baseProfile, type),
          timed: profile.isOfAnotherRun ? undefined : findSource(traceSamples, type),
        });
      }
    });
  }
  return metrics;
}

/** @type {(ids: Column, table: Column) => Uint32Array} */
function lookUp(ids, table) {
  const found = new Uint32Array(ids.length);
  for (let at = 0; at < ids.length; at++) {
    found[at] = table[ids[at]];
  }
  return found;
}

/**
 * Whether a search finds a string: as text, or as a regular expression if it is one.
 * @type {(search: string) => (string: string) => boolean}
 */
export function searchFor(search) {
  const text = search.toLowerCase();
  const holdsText = (/** @type {string} */ string) => string.toLowerCase().includes(text);
  try {
    const pattern = new RegExp(search, "i");
    return (string) => holdsText(string) || pattern.test(string);
  } catch {
    return holdsText;
  }
}

/** The data, with the indexes that the views share. */
export class Model {
  /** @type {Stacks | undefined} */
  #ownStacks;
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

    const { lengths, frames } = data.stacks;
    const starts = new Uint32Array(lengths.length + 1);
    lengths.forEach((length, i) => (starts[i + 1] = starts[i] + length));
    const functions = lookUp(frames, data.frames.name);
    /** @type {Stacks} */
    this.stacks = { starts, frames, functions };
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

  /** The stacks without library frames. One that has nothing else stays whole. */
  get ownStacks() {
    if (!this.#ownStacks) {
      const all = this.stacks;
      const starts = new Uint32Array(all.starts.length);
      const frames = new Uint32Array(all.frames.length);
      const functions = new Uint32Array(all.frames.length);
      let size = 0;
      for (let stack = 1; stack < starts.length; stack++) {
        const names = all.functions.subarray(all.starts[stack - 1], all.starts[stack]);
        const hasOwn = names.some((name) => this.isOwn[name]);
        for (let at = all.starts[stack - 1]; at < all.starts[stack]; at++) {
          if (!hasOwn || this.isOwn[all.functions[at]]) {
            frames[size] = all.frames[at];
            functions[size++] = all.functions[at];
          }
        }
        starts[stack] = size;
      }
      this.#ownStacks = { starts, frames, functions };
    }
    return this.#ownStacks;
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
   * The same as searchFor, by a string's number.
   * @param {string} search
   * @returns {((id: number) => boolean) | null}
   */
  matcher(search) {
    if (!search) {
      return null;
    }
    const finds = searchFor(search);
    const answers = new Int8Array(this.strings.length);
    return (id) => {
      answers[id] ||= finds(this.strings[id] ?? "") ? 1 : -1;
      return answers[id] > 0;
    };
  }
}
