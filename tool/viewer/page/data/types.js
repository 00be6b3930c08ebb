// The data behind the page, as tool/viewer/encode.cpp writes it. Names, files, label keys and label values
// are positions in `strings`, and a function is known by its name.

/** @typedef {Uint32Array | Float64Array} Column */

/**
 * @typedef {object} SampleType
 * @property {string} type
 * @property {string} unit Time is in nanoseconds, and memory in bytes.
 * @property {string} title
 * @property {"flow" | "level" | "peak"} kind Whether intervals add up, or the last or the highest counts.
 * @property {string} figure What a fact names if it affects this type alone, or empty.
 * @property {boolean} hasExactTotal As time has. That of the heap, or of waits for locks, is an estimate.
 * @property {string} graph The unfiltered call graph as SVG, if a saved report has it.
 * @property {string} ownGraph The same without library frames.
 */

/**
 * @typedef {object} Rows
 * @property {Column} stack
 * @property {Column} labels
 * @property {Column[]} values One for each sample type.
 * @property {Column[]} weights The same, for each value's variance, which selection.js decodes.
 * @property {Column[]} samples The same, in sixteenths.
 * @property {Column} [interval] In a continuous folder.
 * @property {Column} [begin] These three in a trace.
 * @property {Column} [duration]
 * @property {Column} [thread]
 */

/**
 * What tells one run from another in a comparison.
 * @typedef {object} Origin
 * @property {string} title Its files, or its place among a folder's earlier runs.
 * @property {string} command
 * @property {number} start Unix milliseconds, or 0.
 * @property {number} runs How many were added up.
 * @property {Record<string, string>} buildIds By module.
 */

/**
 * @typedef {object} Profile
 * @property {string} name
 * @property {Origin} origin
 * @property {SampleType[]} types
 * @property {number} defaultColumn
 * @property {Rows} rows
 * @property {[begin: number, end: number][]} intervals Unix milliseconds.
 * @property {boolean} isOfAnotherRun Than the trace, whose samples are then no part of it.
 */

/**
 * Things on one line of the timeline, in order and never overlapping.
 * @typedef {object} Lane
 * @property {Column} begin
 * @property {Column} end
 * @property {Column} name
 * @property {Column} [count] How many were merged into each.
 * @property {Column} [task] For tasks, their segments, and the releases that they waited for.
 * @property {Column} [parent] Of a segment's task, or that task itself.
 * @property {Column} [labels]
 * @property {Column} [cpu]
 * @property {Column} [bytes]
 * @property {Column} [stack] For waits.
 */

/**
 * @typedef {object} Track
 * @property {"slices" | "segments" | "state" | "log" | "running" | "waits" | "tasks" | "releases"} kind
 * @property {string} name
 * @property {Lane[]} lanes
 */

/**
 * @typedef {object} Thread
 * @property {number} index
 * @property {number} tid
 * @property {string} name
 * @property {number} begin
 * @property {number} end
 * @property {Track[]} tracks
 */

/** @typedef {{name: string, unit: string, time: Column, value: number[]}} Counter */
/** @typedef {{pid: number, name: string, counters: Counter[], tracks: Track[], threads: Thread[]}} Process */
/** @typedef {{origin: number, duration: number, slices: number, processes: Process[]}} Timeline */

/**
 * These are as in run.json.
 * @typedef {Record<string, number>} TimeSplit
 * @typedef {{total: number, p50: number, p99: number, max: number,
 *   histogram: {upper: number, count: number}[]}} Distribution
 * @typedef {{start_ns: number, wall_ns: number, cpu_ns: number, allocated_bytes: number, pid: number,
 *   labels: Record<string, string>, time?: TimeSplit, explanation?: string}} TaskInstance
 * @typedef {{name: string, count: number, cpu_ns: Distribution, wall_ns: Distribution,
 *   iterations?: number, time?: TimeSplit,
 *   allocated_bytes: Distribution, slowest: TaskInstance[], sampled: TaskInstance[]}} Task
 * @typedef {{name: string, file: string, line: number, count: number, threads: number, wall_ns: number,
 *   work_ns: number, busiest_ns: number, imbalance_ns: number, spin_ns: number}} OpenMpRegion
 * @typedef {object} Run
 * @property {string[]} modes
 * @property {string} working_directory
 * @property {number} start_unix_ns
 * @property {number} start_ns
 * @property {number} duration_ns
 * @property {number} frequency_hz
 * @property {number | null} [exit_code]
 * @property {number | null} [exit_signal]
 * @property {Record<string, number>} totals
 * @property {unknown[]} runs
 * @property {string} [comparison]
 * @property {unknown[]} processes
 * @property {Task[]} tasks
 * @property {{key: string, value: string, entries: number, cpu_ns: number, wall_ns: number,
 *   allocated_bytes: number}[]} states
 * @property {OpenMpRegion[]} openmp_regions
 * @property {{kind: string, name: string, hits: number, dropped: number, throttled: boolean}[]} probes
 * @property {{name: string, reason: string}[]} skipped
 * @property {{text: string, harm: string, affects: string[]}[]} facts
 */

/**
 * As in run.json, but for the last three members of Memory.
 * @typedef {{time_ms: number, bytes: number, heap_error: number, parts: Record<string, number>}} Moment
 * @typedef {{function: string, file: string, line: number, callers: string[]}} CallSite
 * @typedef {{upper: number, count: number}} Spread
 * @typedef {{site: CallSite, objects: number, bytes: number, temporary_objects: number, sizes: Spread[],
 *   lifetimes_ns: Spread[]}} Allocations
 * @typedef {{site: CallSite, labels: Record<string, string>, bytes: number, objects: number,
 *   indirect_bytes: number}} Leak
 * @typedef {{bytes: number, objects: number, reachable_bytes: number, reachable_objects: number,
 *   suppressed_bytes: number, suppressed_objects: number, largest: Leak[]}} Leaks
 * @typedef {object} Memory
 * @property {Moment | null} [resident]
 * @property {Moment[]} moments
 * @property {Allocations[]} stacks
 * @property {{kind: "growing" | "regrowth" | "temporary", site: CallSite, text: string}[]} findings
 * @property {Leaks | null} [leaks]
 * @property {Profile | null} samples Of the moments. A row's interval is its moment.
 * @property {{key: string, title: string}[]} parts
 * @property {boolean} isSampled
 */

/** @typedef {{text: string, warning: string}} SourceFile The warning says that it may have changed. */

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {number | null} generation Of the server's copy; null in a saved report.
 * @property {string[]} warnings
 * @property {string[]} strings
 * @property {Column} ownFunctions Those that are not from the system's libraries.
 * @property {Column} libraries For each string that names another function, the string that names its library.
 * @property {{name: Column, file: Column, line: Column}} frames
 * @property {{lengths: Column, calleeCounts: Column, callees: Column, choices: Column}} stacks As in
 *   viewer/stack_coding.hpp.
 * @property {number[][]} labelSets Keys and values in turn.
 * @property {Profile[]} profiles
 * @property {Profile[]} base Of each name, the usual one comes first, and then older runs.
 * @property {string[]} unloadedBases The files of yet older runs.
 * @property {boolean} isComparison The base came in the same file.
 * @property {Profile | null} traceSamples
 * @property {Timeline | null} timeline
 * @property {Run | null} run
 * @property {Memory | null} memory
 * @property {Record<number, SourceFile>} sources By file; only in a saved report.
 * @property {string} graphError
 * @property {Record<string, string>} instructions JSON, by a profile's name and a function's; only in a saved report.
 */

export {};
