// The call tree as a table whose rows open and close.
import { callTree, selfOf } from "#page/data/call_tree.js";
import { holdsMatch } from "#page/data/costs.js";
import { html } from "#page/dom.js";
import { hash } from "#page/format.js";
import { redraw } from "#page/state.js";
import { estimateColumn } from "#page/widgets/estimates.js";
import { functionName } from "#page/widgets/names.js";
import { table } from "#page/widgets/table.js";
/** @import { Context } from "#page/context.js" */
/** @import { CallNode } from "#page/data/call_tree.js" */
/** @import { Selection } from "#page/data/selection.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

/**
 * @typedef {object} CallRow
 * @property {CallNode} node
 * @property {CallNode} guide The same call in the tree of the stacks that the search finds.
 * @property {CallRow | null} parent
 * @property {string} key
 * @property {boolean} isOpen
 * @property {boolean} hasMatch In it or above it.
 */

// A call starts out open if it has this share of the whole, or of what the search finds.
const openShare = 0.2;
const openShareOfMatches = 0.02;
const deepestOpened = 100;

/**
 * What the reader has opened or closed, by the key of the row.
 * @type {Map<string, boolean>}
 */
const chosen = new Map();

/** @type {{selection: Selection, key: string, root: CallNode, guide: CallNode} | undefined} */
let last;

/** @type {(context: Context, upward: boolean) => NonNullable<typeof last>} */
function treesOf({ model, state, selection, matches }, upward) {
  const key = `${upward} ${state.search}`;
  if (last?.selection !== selection || last.key !== key) {
    const root = callTree(model, selection, { upward });
    const weight =
      matches && selection.weight.map((value, i) => (holdsMatch(selection, i, matches) ? value : 0));
    last = {
      selection,
      key,
      root,
      guide: weight ? callTree(model, { ...selection, weight }, { upward }) : root,
    };
  }
  return last;
}

/** @type {(parent: string, node: CallNode) => string} */
const keyOf = (parent, { name, depth }) => `call ${depth} ${name} ${hash(parent)}`;

/** @param {CallNode} guide */
const callsOf = (guide) => guide.children.filter(({ size }) => size > 0);

/** @type {(context: Context, upward: boolean) => CallRow[]} */
function visibleRows(context, upward) {
  const { matches } = context;
  const trees = treesOf(context, upward);
  /** @type {(parent: CallRow | null) => CallRow[]} */
  const childrenOf = (parent) => {
    const nodes = new Map((parent?.node ?? trees.root).children.map((node) => [node.name, node]));
    return callsOf(parent?.guide ?? trees.guide).map((guide) => {
      const key = keyOf(parent?.key ?? trees.key, guide);
      const hasMatch = Boolean(parent?.hasMatch || matches?.(guide.name));
      const share = guide.size / trees.guide.size;
      const startsOpen = matches ? !hasMatch && share >= openShareOfMatches : !upward && share >= openShare;
      const isOpen = chosen.get(key) ?? (startsOpen && guide.depth < deepestOpened);
      return { node: nodes.get(guide.name) ?? guide, guide, parent, key, isOpen, hasMatch };
    });
  };
  const rows = [];
  const waiting = childrenOf(null).reverse();
  for (let row = waiting.pop(); row; row = waiting.pop()) {
    rows.push(row);
    (row.isOpen ? childrenOf(row).reverse() : []).forEach((child) => waiting.push(child));
  }
  return rows;
}

/** @type {(row: CallRow, isOpen: boolean) => void} */
function setOpen({ key }, isOpen) {
  chosen.set(key, isOpen);
  redraw();
}

/** @param {CallRow} row */
function openCostliestPath(row) {
  let { key, guide } = row;
  for (let [next] = callsOf(guide); next; [next] = callsOf(guide)) {
    chosen.set(key, true);
    [key, guide] = [keyOf(key, next), next];
  }
  redraw();
}

/** @type {(row: CallRow, event: KeyboardEvent) => void} */
function onKey(row, event) {
  const focus = (/** @type {string | undefined} */ key) =>
    /** @type {HTMLElement | null} */ (document.querySelector(`[data-key="${key}"]`))?.focus();
  const [first] = callsOf(row.guide);
  const action = {
    ArrowRight: () => first && (row.isOpen ? focus(keyOf(row.key, first)) : setOpen(row, true)),
    ArrowLeft: () => (first && row.isOpen ? setOpen(row, false) : focus(row.parent?.key)),
    "*": () => openCostliestPath(row),
  }[event.key];
  if (action && !event.altKey) {
    event.preventDefault();
    action();
  }
}

/** @type {(context: Context, row: CallRow) => HTMLElement} */
function nameCell(context, row) {
  const { node, key, isOpen } = row;
  const canOpen = callsOf(row.guide).length > 0;
  const onclick = () => setOpen(row, !isOpen);
  return html(
    "span",
    { class: "call", style: `--depth:${node.depth - 1}` },
    html("i", canOpen ? { class: isOpen ? "twisty open" : "twisty", onclick } : {}),
    functionName(context, node.name, { "data-key": key, "aria-expanded": canOpen ? isOpen : undefined }),
  );
}

/** @type {(context: Context, upward: boolean) => HTMLElement} */
export function callTable(context, upward) {
  const { model, state, matches } = context;
  /** @type {TableColumn<CallRow>[]} */
  const costs = upward
    ? [estimateColumn(context, "Self", ({ node }) => node)]
    : [
        estimateColumn(context, "Total", ({ node }) => node),
        estimateColumn(context, "Self", ({ node }) => selfOf(node)),
      ];
  return table({
    name: upward ? "Inverted call tree" : "Call tree",
    columns: [
      ...costs,
      {
        title: "Function",
        class: "name",
        value: ({ node }) => model.strings[node.name],
        show: (row) => nameCell(context, row),
      },
    ],
    rows: visibleRows(context, upward),
    limit: 300,
    rowAttributes: (row) => ({
      class:
        model.strings[row.node.name] === state.fn ? "selected" : Boolean(matches?.(row.node.name)) && "found",
      "data-depth": row.node.depth,
      onkeydown: (event) => onKey(row, event),
    }),
  });
}
