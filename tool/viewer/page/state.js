// What the page shows is decided by the part of its address after "#", so Back and shared links work.

/** @typedef {[begin: number, end: number]} Range */

/**
 * @typedef {object} State
 * @property {string} view
 * @property {string} type The sample type, as "profile.type".
 * @property {string} search
 * @property {string} fn The selected function.
 * @property {string[]} focus Functions that a stack must hold.
 * @property {string[]} ignore
 * @property {string[]} merge Functions whose cost goes to their callers.
 * @property {string[]} collapse Functions whose recursion is collapsed.
 * @property {[key: string, value: string][]} labels An empty value stands for "no such label".
 * @property {string} own Not empty if library frames are hidden.
 * @property {Range | null} range
 * @property {string} thread Narrows the range to one thread of the trace.
 * @property {string} moment When resident memory is shown, in milliseconds; empty for its peak.
 * @property {string} direction
 * @property {string} tree "down" or "up" if the table of functions is a call tree.
 * @property {string} group A label key; `noGroup` for none, and empty for the view's own choice.
 * @property {string[]} zoom The path to the flame graph's zoomed frame.
 * @property {string} sort A column, after "+" if ascending.
 * @property {string} base The title of the run to compare with.
 * @property {string} normalize
 * @property {string} taskName
 * @property {string} task When the selected task began.
 * @property {Range | null} window What the timeline shows.
 */

export const noGroup = "-";
const labelPrefix = "label.";

/** @type {(text: string | null) => Range | null} */
function parseRange(text) {
  const [begin, end] = (text ?? "").split("_").map(Number);
  return Number.isFinite(end - begin) && begin < end ? [begin, end] : null;
}

/** @returns {State} */
export function readState() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const text = (/** @type {string} */ name) => parameters.get(name) ?? "";
  return {
    view: text("view"),
    type: text("type"),
    search: text("search"),
    fn: text("fn"),
    focus: parameters.getAll("focus"),
    ignore: parameters.getAll("ignore"),
    merge: parameters.getAll("merge"),
    collapse: parameters.getAll("collapse"),
    labels: [...parameters]
      .filter(([name]) => name.startsWith(labelPrefix))
      .map(([name, value]) => [name.slice(labelPrefix.length), value]),
    own: text("own"),
    range: parseRange(parameters.get("range")),
    thread: text("thread"),
    moment: text("moment"),
    direction: text("direction"),
    tree: text("tree"),
    group: text("group"),
    zoom: text("zoom").split(".").filter(Boolean),
    sort: text("sort"),
    base: text("base"),
    normalize: text("normalize"),
    taskName: text("taskName"),
    task: text("task"),
    window: parseRange(parameters.get("window")),
  };
}

/** @param {Partial<State>} change */
export function addressWith(change) {
  const { focus, ignore, merge, collapse, labels, range, window, zoom, ...texts } = {
    ...readState(),
    ...change,
  };
  const joined = (/** @type {Range | null} */ pair) => pair?.map(Math.round).join("_") ?? "";
  const singles = { ...texts, range: joined(range), window: joined(window), zoom: zoom.join(".") };
  const parameters = new URLSearchParams([
    ...Object.entries(singles).filter(([, value]) => value),
    ...Object.entries({ focus, ignore, merge, collapse }).flatMap(([kind, names]) =>
      names.map((name) => [kind, name]),
    ),
    ...labels.map(([key, value]) => [labelPrefix + key, value]),
  ]);
  return `#${parameters}`;
}

/**
 * Changes the address without redrawing or adding a step for Back.
 * @param {Partial<State>} change
 */
export function remember(change) {
  history.replaceState(null, "", addressWith(change));
}

/**
 * Adds a step for Back without redrawing.
 * @param {Partial<State>} change
 */
export function addStep(change) {
  history.pushState(null, "", addressWith(change));
}

export function redraw() {
  dispatchEvent(new PopStateEvent("popstate"));
}

/** @param {Partial<State>} change */
export function go(change) {
  if (addressWith(change) !== addressWith({})) {
    addStep(change);
    redraw();
  }
}

/**
 * The filter with this value for the key, or without the key if it has that value already.
 * @type {(state: State, key: string, value: string) => Partial<State>}
 */
export function toggleLabel(state, key, value) {
  const others = state.labels.filter((label) => label[0] !== key);
  return { labels: hasLabel(state, key, value) ? others : [...others, [key, value]] };
}

/** @type {(state: State, key: string, value: string) => boolean} */
export const hasLabel = (state, key, value) =>
  state.labels.some((label) => label[0] === key && label[1] === value);
