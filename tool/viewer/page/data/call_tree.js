import { noEstimate, plus } from "#page/data/estimate.js";
/** @import { Model } from "#page/data/model.js" */
/** @import { Selection } from "#page/data/selection.js" */

/**
 * Each entry walks along its stack from `first`, in steps of `step`, for `length` frames.
 * @typedef {object} Walks
 * @property {Uint32Array} functions
 * @property {number} step
 * @property {number[]} first
 * @property {number[]} length
 * @property {number[]} weight
 * @property {number[]} variance
 * @property {number[]} samples
 * @property {number} firstOfBase
 * @property {number[] | null} group A label value that comes before the stack.
 */

/** A node finds its children only when asked, so a tree costs no more than the part that is drawn. */
export class CallNode {
  /** @type {CallNode[] | undefined} */
  #children;
  /** @type {number[]} */
  #entries = [];
  #walks;
  value = 0;
  variance = 0;
  samples = 0;
  base = 0;
  baseVariance = 0;
  /** Its width: the absolute values of both. */
  size = 0;

  /**
   * @param {Walks} walks
   * @param {CallNode | null} parent
   * @param {number} name
   */
  constructor(walks, parent, name) {
    this.#walks = walks;
    this.parent = parent;
    this.name = name;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.isGroup = this.depth === 1 && walks.group !== null;
  }

  /** @param {number} entry */
  add(entry) {
    const weight = this.#walks.weight[entry];
    this.#entries.push(entry);
    this.size += Math.abs(weight);
    if (entry < this.#walks.firstOfBase) {
      this.value += weight;
      this.variance += this.#walks.variance[entry];
      this.samples += this.#walks.samples[entry];
    } else {
      this.base += weight;
      this.baseVariance += this.#walks.variance[entry];
    }
  }

  /** The widest first. */
  get children() {
    if (!this.#children) {
      const { functions, step, first, length, group } = this.#walks;
      const steps = group ? this.depth - 1 : this.depth;
      /** @type {Map<number, CallNode>} */
      const children = new Map();
      /** @type {CallNode | undefined} */
      let child;
      for (const entry of this.#entries) {
        if (steps < length[entry]) {
          const name = group && steps < 0 ? group[entry] : functions[first[entry] + steps * step];
          child = child?.name === name ? child : children.get(name);
          if (!child) {
            child = new CallNode(this.#walks, this, name);
            children.set(name, child);
          }
          child.add(entry);
        }
      }
      this.#children = [...children.values()].sort((a, b) => b.size - a.size || a.name - b.name);
      this.#entries = [];
    }
    return this.#children;
  }

  /** From below the root down to this node. */
  get path() {
    const path = [];
    for (let node = /** @type {CallNode} */ (this); node.parent; node = node.parent) {
      path.push(node);
    }
    return path.reverse();
  }
}

/** @param {CallNode} node Of a tree from caller to callee. */
export const selfOf = (node) =>
  node.children.reduce((left, child) => plus(left, child, -1), plus(node, noEstimate()));

/**
 * @param {Model} model
 * @param {Selection} selection
 * @param {object} options
 * @param {boolean} [options.upward] From callee to caller.
 * @param {number} [options.from] The function at the root. Stacks without it are left out.
 * @param {string} [options.group] A label key.
 * @param {Selection} [options.base]
 */
export function callTree(model, selection, { upward = false, from, group, base } = {}) {
  const { starts, functions } = selection.stacks;
  const groups = group ? model.labelValues(group) : null;
  const step = upward ? -1 : 1;
  /** @type {Walks} */
  const walks = {
    functions,
    step,
    first: [],
    length: [],
    weight: [],
    variance: [],
    samples: [],
    firstOfBase: Infinity,
    group: groups && [],
  };
  const root = new CallNode(walks, null, from ?? -1);
  /** @param {Selection} selected */
  const addAll = ({ stack, labels, weight, variance, samples }) => {
    for (let i = 0; i < stack.length; i++) {
      const begin = starts[stack[i]];
      const end = starts[stack[i] + 1];
      let first = upward ? end - 1 : begin;
      if (from !== undefined) {
        const names = functions.subarray(begin, end);
        const found = upward ? names.lastIndexOf(from) : names.indexOf(from);
        if (found < 0) {
          continue;
        }
        first = begin + found + step;
      }
      walks.first.push(first);
      walks.length.push(upward ? first - begin + 1 : end - first);
      walks.weight.push(weight[i]);
      walks.variance.push(variance[i]);
      walks.samples.push(samples[i]);
      walks.group?.push(groups?.[labels[i]] ?? 0);
      root.add(walks.first.length - 1);
    }
  };
  addAll(selection);
  walks.firstOfBase = walks.first.length;
  if (base) {
    addAll(base);
  }
  return root;
}
