// The filters that change stacks rather than leave some out. viewer/call_graph.cpp does the same for Graphviz.
/** @import { Model, Stacks } from "#page/data/model.js" */
/** @import { State } from "#page/state.js" */

/** @typedef {Pick<State, "own" | "merge" | "collapse">} Shape */

/**
 * @param {Stacks} all
 * @param {(begin: number, end: number, keep: (at: number) => void) => void} choose Gets each stack's positions.
 * @returns {Stacks}
 */
function rewrite(all, choose) {
  const starts = new Uint32Array(all.starts.length);
  const frames = new Uint32Array(all.frames.length);
  const functions = new Uint32Array(all.frames.length);
  let size = 0;
  const keep = (/** @type {number} */ at) => {
    frames[size] = all.frames[at];
    functions[size++] = all.functions[at];
  };
  for (let stack = 1; stack < starts.length; stack++) {
    choose(all.starts[stack - 1], all.starts[stack], keep);
    starts[stack] = size;
  }
  return { starts, frames, functions };
}

/**
 * The cost of the other functions falls to their callers. A stack that has only others stays whole.
 * @type {(all: Stacks, isKept: (name: number) => unknown) => Stacks}
 */
const keeping = (all, isKept) =>
  rewrite(all, (begin, end, keep) => {
    const keepsSome = all.functions.subarray(begin, end).some(isKept);
    for (let at = begin; at < end; at++) {
      if (!keepsSome || isKept(all.functions[at])) {
        keep(at);
      }
    }
  });

/**
 * Leaves out everything from the function's outermost call up to its innermost.
 * @type {(all: Stacks, name: number) => Stacks}
 */
const collapsed = (all, name) =>
  rewrite(all, (begin, end, keep) => {
    const names = all.functions.subarray(begin, end);
    const [first, last] = [begin + names.indexOf(name), begin + names.lastIndexOf(name)];
    for (let at = begin; at < end; at++) {
      if (at < first || at >= last) {
        keep(at);
      }
    }
  });

/** @type {Map<string, Stacks>} */
const recent = new Map();
const recentKept = 3;

/** @type {(model: Model, shape: Shape) => Stacks} */
export function reshapedStacks(model, { own, merge, collapse }) {
  const key = JSON.stringify([Boolean(own), merge, collapse]);
  let stacks = recent.get(key);
  if (!stacks) {
    const merged = new Set(merge.map((name) => model.idOf(name)));
    stacks = merged.size > 0 ? keeping(model.stacks, (name) => !merged.has(name)) : model.stacks;
    stacks = own ? keeping(stacks, (name) => model.isOwn[name]) : stacks;
    stacks = collapse.reduce((all, name) => collapsed(all, model.idOf(name)), stacks);
  }
  recent.delete(key);
  recent.set(key, stacks);
  if (recent.size > recentKept) {
    recent.delete([...recent.keys()][0]);
  }
  return stacks;
}

/** @param {Shape} shape */
export const mergesOrCollapses = ({ merge, collapse }) => merge.length + collapse.length > 0;
