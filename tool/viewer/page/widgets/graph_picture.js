// Graphviz's drawing of the call graph, and what the page changes in it.
import { callCosts, functionCosts } from "#page/data/costs.js";
import { ownCosts } from "#page/data/hot_spot.js";
import { svg } from "#page/dom.js";
import { formatShare, formatValue, shorten } from "#page/format.js";
import { go } from "#page/state.js";
/** @import { Context } from "#page/context.js" */
/** @import { Model } from "#page/data/model.js" */

const keptTags = ["g", "path", "polygon", "polyline", "ellipse", "text"];
const keptAttributes =
  /^(class|d|points|transform|[cr]?[xy]|fill|stroke|stroke-width|stroke-dasharray|text-anchor|font-size)$/;

/** @param {Element} part */
const nameOf = (part) => part.querySelector("[data-name]")?.getAttribute("data-name") ?? "";

/** @param {Element} edge */
const endsOf = (edge) => nameOf(edge).split(/ -> | \.\.\. /);

/**
 * Copies only shapes and text, and leaves out the legend, which is the one box without a name.
 * @type {(element: Element) => Element[]}
 */
export function copyShapes(element) {
  const children = [...element.children].flatMap(copyShapes);
  if (element.tagName === "a") {
    const name = element.getAttribute("xlink:title") ?? "";
    return [svg("g", { "data-name": name }, svg("title", {}, name), children)];
  }
  if (!keptTags.includes(element.tagName) || (element.matches(".node") && !element.querySelector("a"))) {
    return [];
  }
  const kept = [...element.attributes].filter(({ name }) => keptAttributes.test(name));
  const attributes = Object.fromEntries(kept.map(({ name, value }) => [name, value]));
  const tag = /** @type {"g"} */ (element.tagName);
  return [svg(tag, attributes, element.tagName === "text" ? element.textContent : children)];
}

/**
 * The user's own functions come first.
 * @type {(picture: Element, context: Context) => Element | undefined}
 */
export function costliestNode(picture, { model, selection }) {
  const nodes = new Map(
    [...picture.querySelectorAll(".node")].map((node) => [model.idOf(nameOf(node)), node]),
  );
  const byCost = [
    ...ownCosts(model, selection).keys(),
    ...functionCosts(model, selection).map(({ id }) => id),
  ];
  return nodes.get(byCost.find((id) => nodes.has(id)) ?? -1);
}

/**
 * Fades what the search does not find, or else what the selected function does not touch.
 * @type {(picture: Element, context: Context) => void}
 */
export function emphasize(picture, { model, state, matches }) {
  const edges = [...picture.querySelectorAll(".edge")];
  const nodes = [...picture.querySelectorAll(".node")];
  const near = new Set([
    state.fn,
    ...edges.map(endsOf).flatMap((ends) => (ends.includes(state.fn) ? ends : [])),
  ]);
  const isSelecting = !matches && nodes.some((node) => nameOf(node) === state.fn);
  for (const edge of edges) {
    edge.classList.toggle("faded", isSelecting && !endsOf(edge).includes(state.fn));
  }
  for (const node of nodes) {
    const name = nameOf(node);
    const id = model.idOf(name);
    node.classList.toggle("faded", matches ? !matches(id) : isSelecting && !near.has(name));
    node.classList.toggle("selected", name === state.fn);
    const select = () => go({ fn: id > 0 && name !== state.fn ? name : "" });
    node.addEventListener("click", select);
    node.addEventListener(
      "keydown",
      (event) => /** @type {KeyboardEvent} */ (event).key === "Enter" && select(),
    );
    node.setAttribute("tabindex", "0");
  }
}

/**
 * Writes a function's library above its box.
 * @type {(picture: Element, model: Model) => void}
 */
export function nameLibraries(picture, model) {
  for (const node of picture.querySelectorAll(".node")) {
    const library = model.libraryOf(model.idOf(nameOf(node)));
    const corners = [...(node.querySelector("polygon")?.points ?? [])];
    if (library && corners.length > 0) {
      const [x, y] = [Math.min(...corners.map(({ x }) => x)), Math.min(...corners.map(({ y }) => y))];
      node.before(svg("text", { class: "library-name", x, y: y - 3 }, shorten(library, 30)));
    }
  }
}

/**
 * Puts the selection's costs into a drawing of the whole profile, for a page that has no Graphviz to ask.
 * Returns how much of the selection's self cost is in its boxes.
 * @type {(picture: Element, context: Context) => number}
 */
export function recount(picture, { model, metric, selection }) {
  const costs = new Map(functionCosts(model, selection).map((cost) => [cost.id, cost]));
  const nodes = [...picture.querySelectorAll(".node")];
  const calls = callCosts(selection, new Set(nodes.map((node) => model.idOf(nameOf(node)))));
  const withShare = (/** @type {number} */ value) =>
    value === 0 ? "0" : `${formatValue(value, metric.unit)} (${formatShare(value, selection.total)})`;
  /** @type {(part: Element, value: number) => void} */
  const paint = (part, value) => {
    const share = Math.abs(value) / selection.total;
    part.classList.toggle("absent", value === 0);
    part.setAttribute("data-value", String(value));
    part.setAttribute("style", `--heat:${100 * Math.sqrt(share)}%;--width:${1 + 5 * share}px`);
  };
  let shown = 0;
  for (const node of nodes) {
    const { self = 0, total = 0 } = costs.get(model.idOf(nameOf(node))) ?? {};
    const [last, previous] = [...node.querySelectorAll("text")].reverse();
    if (last.textContent?.startsWith("of ")) {
      previous.textContent = withShare(self);
      last.textContent = `of ${withShare(total)}`;
    } else {
      last.textContent = withShare(self);
    }
    paint(node, total);
    shown += self;
  }
  for (const edge of picture.querySelectorAll(".edge")) {
    const [caller, callee] = endsOf(edge).map((name) => model.idOf(name));
    const cost = calls.get(caller)?.get(callee) ?? 0;
    edge.querySelector("text")?.replaceChildren(formatValue(cost, metric.unit));
    paint(edge, cost);
  }
  return shown;
}
