import { noEstimate, plus } from "#page/data/estimate.js";
/** @import { Model } from "#page/data/model.js" */
/** @import { Selection } from "#page/data/selection.js" */

/**
 * Each entry walks along its stack from `first`, in steps of `step`, for `length` frames.
 * @typedef {object} Walks
 * @property {Uint32Array} functions
 * @property {number} step
 * @property {Int32Array} first
 * @property {Int32Array} length
 * @property {Float64Array} weight
 * @property {Float64Array} variance
 * @property {Float64Array} samples
 * @property {number} firstOfBase
 * @property {Uint32Array | null} group A label value that comes before the stack.
 * @property {Int32Array} next Links the entries of one node. The last has -1.
 * @property {Int32Array} heads By name, the first entry of each child of the node that is being split, or -1.
 */

/**
 * Shares out a node's entries among its children, whose names it returns.
 * @type {(walks: Walks, firstEntry: number, depth: number) => number[]}
 */
function split({ functions, step, first, length, group, next, heads }, firstEntry, depth) {
  const steps = group ? depth - 1 : depth;
  const names = [];
  for (let entry = firstEntry, following; entry >= 0; entry = following) {
    following = next[entry];
    if (steps < length[entry]) {
      const name = group && steps < 0 ? group[entry] : functions[first[entry] + steps * step];
      if (heads[name] < 0) {
        names.push(name);
      }
      next[entry] = heads[name];
      heads[name] = entry;
    }
  }
  return names;
}

/**
 * @param {Walks} walks
 * @param {number} firstEntry
 */
function sumOf({ weight, variance: variances, samples: counts, firstOfBase, next }, firstEntry) {
  let [value, variance, samples, base, baseVariance, size] = [0, 0, 0, 0, 0, 0];
  for (let entry = firstEntry; entry >= 0; entry = next[entry]) {
    size += Math.abs(weight[entry]);
    if (entry < firstOfBase) {
      value += weight[entry];
      variance += variances[entry];
      samples += counts[entry];
    } else {
      base += weight[entry];
      baseVariance += variances[entry];
    }
  }
  return { value, variance, samples, base, baseVariance, size };
}

/** A node finds its children only when asked, so a tree costs no more than the part that is drawn. */
export class CallNode {
  /** @type {CallNode[] | undefined} */
  #children;
  #firstEntry;
  #walks;

  /**
   * @param {Walks} walks
   * @param {CallNode | null} parent
   * @param {number} name
   * @param {number} firstEntry
   */
  constructor(walks, parent, name, firstEntry) {
    this.#walks = walks;
    this.#firstEntry = firstEntry;
    this.parent = parent;
    this.name = name;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.isGroup = this.depth === 1 && walks.group !== null;
    const { value, variance, samples, base, baseVariance, size } = sumOf(walks, firstEntry);
    this.value = value;
    this.variance = variance;
    this.samples = samples;
    this.base = base;
    this.baseVariance = baseVariance;
    /** Its width: the absolute values of both. */
    this.size = size;
  }

  /**
   * The widest first.
   * @returns {CallNode[]}
   */
  get children() {
    if (!this.#children) {
      const walks = this.#walks;
      const names = split(walks, this.#firstEntry, this.depth);
      const children = names.map((name) => new CallNode(walks, this, name, walks.heads[name]));
      names.forEach((name) => (walks.heads[name] = -1));
      this.#children = children.sort((a, b) => b.size - a.size || a.name - b.name);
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
export function selfOf(node) {
  const self = node.children.reduce((left, child) => plus(left, child, -1), plus(node, noEstimate()));
  // Rounding can leave a variance behind.
  return self.value === 0 ? noEstimate() : self;
}

/**
 * The node with the largest self cost, unless that is under a fiftieth of the whole.
 * @param {CallNode} root
 */
export function costliestStack(root) {
  let [costliest, most] = [/** @type {CallNode | null} */ (null), root.size / 50];
  const waiting = [...root.children];
  for (const node of waiting) {
    if (node.size > most) {
      const self = Math.abs(selfOf(node).value);
      [costliest, most] = self > most ? [node, self] : [costliest, most];
      waiting.push(...node.children.filter(({ size }) => size > most));
    }
  }
  return costliest;
}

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
  const firstOfBase = selection.stack.length;
  const size = firstOfBase + (base?.stack.length ?? 0);
  /** @param {"weight" | "variance" | "samples"} column */
  const ofBoth = (column) => {
    const both = new Float64Array(size);
    both.set(selection[column]);
    both.set(base?.[column] ?? [], firstOfBase);
    return both;
  };
  /** @type {Walks} */
  const walks = {
    functions,
    step,
    first: new Int32Array(size),
    length: new Int32Array(size),
    weight: ofBoth("weight"),
    variance: ofBoth("variance"),
    samples: ofBoth("samples"),
    firstOfBase,
    group: groups && new Uint32Array(size),
    next: new Int32Array(size),
    heads: new Int32Array(model.strings.length).fill(-1),
  };
  let head = -1;
  /** @type {(selected: Selection, firstEntry: number) => void} */
  const addAll = ({ stack, labels }, firstEntry) => {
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
      const entry = firstEntry + i;
      walks.first[entry] = first;
      walks.length[entry] = upward ? first - begin + 1 : end - first;
      if (walks.group && groups) {
        walks.group[entry] = groups[labels[i]];
      }
      walks.next[entry] = head;
      head = entry;
    }
  };
  addAll(selection, 0);
  if (base) {
    addAll(base, firstOfBase);
  }
  return new CallNode(walks, null, from ?? -1, head);
}
