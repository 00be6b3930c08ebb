import { selfOf } from "#page/data/call_tree.js";
import { html } from "#page/dom.js";
import { fitName, hash } from "#page/format.js";
import { go } from "#page/state.js";
import { describeEstimate, wordsFor } from "#page/widgets/estimates.js";
import { libraryTag } from "#page/widgets/names.js";
import { hideTip, showTip } from "#page/widgets/tooltip.js";
/** @import { Context } from "#page/context.js" */
/** @import { CallNode } from "#page/data/call_tree.js" */
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { Tip } from "#page/widgets/tooltip.js" */

/**
 * @typedef {object} FlameOptions
 * @property {string} name
 * @property {boolean} [rising] The root is at the bottom.
 * @property {boolean} [pivots] A click makes the function the root, instead of zooming.
 * @property {(node: CallNode) => string} [color]
 * @property {(node: CallNode) => string} [caption]
 * @property {(node: CallNode) => Tip["rows"]} [details]
 */

/** @typedef {{node: CallNode, left: number, width: number, isRest?: boolean}} Box */

const rowHeight = 21;
const narrowestBox = 3;
const narrowestText = 24;
const letterWidth = 6.8;
const mostBoxes = 12_000;

/**
 * Places the zoomed node, its callers and the callees wide enough to see, in shares of the width.
 * @type {(zoomed: CallNode, root: CallNode) => Box[]}
 */
function layOut(zoomed, root) {
  /** @type {Box[]} */
  const boxes = [root, ...zoomed.path].map((node) => ({ node, left: 0, width: 1 }));
  for (let i = boxes.length - 1; i < boxes.length && boxes.length < mostBoxes; i++) {
    let { left } = boxes[i];
    /** @type {Box | undefined} */
    let rest;
    for (const node of boxes[i].isRest ? [] : boxes[i].node.children) {
      const width = node.size / zoomed.size;
      if (width * innerWidth >= narrowestBox) {
        boxes.push({ node, left, width });
      } else {
        rest ??= { node, left, width: 0, isRest: true };
        rest.width += width;
      }
      left += width;
    }
    if (rest && rest.width * innerWidth >= 1) {
      boxes.push(rest);
    }
  }
  return boxes;
}

/**
 * Where an arrow key leads.
 * @type {(boxes: Box[], from: Box, key: string, rising: boolean) => Box | undefined}
 */
function neighbour(boxes, from, key, rising) {
  const frames = boxes.filter((box) => !box.isRest);
  if (key === (rising ? "ArrowDown" : "ArrowUp")) {
    return frames.find(({ node }) => node === from.node.parent);
  }
  if (key === (rising ? "ArrowUp" : "ArrowDown")) {
    return frames.find(({ node }) => node.parent === from.node);
  }
  const row = frames.filter(({ node }) => node.depth === from.node.depth);
  return row[row.indexOf(from) + (key === "ArrowLeft" ? -1 : 1)];
}

/** @type {(context: Context, root: CallNode, options: FlameOptions) => HTMLElement} */
export function flameGraph({ model, state, metric, selection, matches }, root, options) {
  const { rising = false, pivots = false } = options;
  const isFunction = (/** @type {CallNode} */ node) => node.name >= 0 && !node.isGroup;
  const stepOf = (/** @type {CallNode} */ node) => hash(model.strings[node.name]).toString(36);

  /** @param {CallNode} node */
  const nameOf = (node) => {
    const text = model.strings[node.name] ?? "All";
    if (node.isGroup) {
      return `${state.group} = ${text || "(none)"}`;
    }
    return text;
  };

  /** @param {CallNode} node */
  const colorOf = (node) => {
    if (!isFunction(node)) {
      return "var(--frame-root)";
    }
    return `var(--${model.isOwn[node.name] ? "own" : "library"}-${hash(model.strings[node.name]) % 4})`;
  };

  /** @type {(box: Box) => Tip} */
  const tipOf = ({ node, isRest }) => {
    if (isRest) {
      return { title: "Frames too narrow to draw. Click to zoom in.", rows: [] };
    }
    const cost = (/** @type {Estimate} */ estimate) => describeEstimate({ metric, selection }, estimate);
    /** @type {Tip["rows"]} */
    const rows = options.details?.(node) ?? [["Total", cost(node)]];
    if (!options.details && !rising && state.direction !== "up" && isFunction(node)) {
      rows.push(["Self", cost(selfOf(node))]);
    }
    if (isFunction(node) && model.libraryOf(node.name)) {
      rows.push(["Library", model.libraryOf(node.name)]);
    }
    return { title: nameOf(node), rows };
  };

  let zoomed = root;
  for (const step of pivots ? [] : state.zoom) {
    const child = zoomed.children.find((node) => stepOf(node) === step);
    if (!child) {
      break;
    }
    zoomed = child;
  }
  const boxes = layOut(zoomed, root);
  const rows = (boxes.at(-1)?.node.depth ?? 0) + 1;

  /** @param {Box} box */
  const draw = ({ node, left, width, isRest }) => {
    const element = html("div", { class: isRest ? "frame rest" : "frame" });
    const top = (rising ? rows - 1 - node.depth : node.depth) * rowHeight;
    const color = isRest ? "" : `--color:${(options.color ?? colorOf)(node)}`;
    element.style.cssText = `left:${left * 100}%;width:${width * 100}%;top:${top}px;${color}`;
    if (isRest) {
      return element;
    }
    element.dataset.value = String(node.value);
    element.classList.toggle("caller", node.depth < zoomed.depth);
    if (matches && node.parent) {
      element.classList.add(matches(node.name) ? "found" : "faded");
    }
    element.classList.toggle("selected", isFunction(node) && model.strings[node.name] === state.fn);
    if (width * innerWidth >= narrowestText) {
      const caption = options.caption?.(node) ?? wordsFor({ metric, selection }, node).value;
      element.append(
        html("span", {}, fitName(nameOf(node), (width * innerWidth - 10) / letterWidth)),
        (isFunction(node) && libraryTag(model, node.name)) || "",
        html("small", {}, caption),
      );
    }
    return element;
  };
  const elements = boxes.map(draw);
  const boxAt = (/** @type {Event} */ { target }) =>
    boxes[elements.findIndex((element) => element.contains(/** @type {Node} */ (target)))];

  /** @param {Box | undefined} box */
  const open = (box) => {
    if (box) {
      const fn = isFunction(box.node) && !box.isRest ? model.strings[box.node.name] : "";
      go(pivots ? { fn: fn || state.fn } : { fn, zoom: box.node.path.map(stepOf) });
    }
  };

  let cursor = boxes[zoomed.depth];
  elements[zoomed.depth].classList.add("cursor");
  const announcement = html("span", { class: "spoken", "aria-live": "polite" });

  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key === "Enter") {
      open(cursor);
    } else if (event.key.startsWith("Arrow") && !event.altKey) {
      event.preventDefault();
      elements[boxes.indexOf(cursor)].classList.remove("cursor");
      cursor = neighbour(boxes, cursor, event.key, rising) ?? cursor;
      const element = elements[boxes.indexOf(cursor)];
      element.classList.add("cursor");
      element.scrollIntoView({ block: "nearest" });
      const { left, bottom } = element.getBoundingClientRect();
      const tip = tipOf(cursor);
      showTip(tip, { clientX: left, clientY: bottom - 8 });
      announcement.textContent = [tip.title, ...tip.rows.flat()].join(" ");
    }
  };

  return html(
    "div",
    {
      class: rising ? "flame rising" : "flame",
      "data-key": options.name,
      "aria-label": options.name,
      role: "application",
      tabindex: 0,
      onkeydown,
      onclick: (event) => open(boxAt(event)),
      onpointermove: (event) => (boxAt(event) ? showTip(tipOf(boxAt(event)), event) : hideTip()),
      onpointerleave: hideTip,
      onblur: hideTip,
    },
    html("div", { class: "frames", style: `height:${rows * rowHeight}px` }, elements),
    announcement,
  );
}
