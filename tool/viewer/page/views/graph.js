import { request } from "#page/data/load.js";
import { mergesOrCollapses } from "#page/data/reshape.js";
import { narrows } from "#page/data/selection.js";
import { clamp, drag, html, svg } from "#page/dom.js";
import { formatShare } from "#page/format.js";
import { button, caveats, emptyState, toolbar } from "#page/widgets/controls.js";
import { functionBar } from "#page/widgets/functions.js";
import { copyShapes, costliestNode, emphasize, nameLibraries, recount } from "#page/widgets/graph_picture.js";
/** @import { Context } from "#page/context.js" */
/** @import { Selection } from "#page/data/selection.js" */

/** @type {WeakMap<Selection, Promise<string>>} */
const drawings = new WeakMap();
/** @type {WeakMap<Selection, {scale: number, left: number, top: number}>} */
const places = new WeakMap();

/** @param {Context} context */
async function fetchDrawing({ model, state, metric, selection }) {
  const { generation, graphError } = model.data;
  if (generation === null) {
    if (!metric.graph) {
      throw new Error(graphError || "A saved report has none for this sample type: use pprofkit view.");
    }
    return (state.own && metric.ownGraph) || metric.graph;
  }
  /** @type {Map<number, number>} */
  const weights = new Map();
  selection.stack.forEach((stack, i) => weights.set(stack, (weights.get(stack) ?? 0) + selection.weight[i]));
  const idsOf = (/** @type {string[]} */ names) =>
    names.map((name) => model.idOf(name)).filter((id) => id > 0);
  const response = await request(`graph?generation=${generation}`, {
    type: metric.type,
    unit: metric.unit,
    own: Boolean(state.own),
    merged: idsOf(state.merge),
    collapsed: idsOf(state.collapse),
    stacks: [...weights.keys()],
    weights: [...weights.values()],
  });
  if (response.headers.get("Content-Type") !== "image/svg+xml") {
    throw new Error(await response.text());
  }
  return response.text();
}

/**
 * Firefox's scrollIntoView does not find a part of an SVG picture.
 * @type {(frame: HTMLElement, part: Element) => void}
 */
function centre(frame, part) {
  const [outer, inner] = [frame.getBoundingClientRect(), part.getBoundingClientRect()];
  frame.scrollBy(
    (inner.left + inner.right - outer.left - outer.right) / 2,
    (inner.top + inner.bottom - outer.top - outer.bottom) / 2,
  );
}

/** @param {Context} context */
export function graphView(context) {
  const { model, state, metric, selection } = context;
  const picture = svg("svg", { role: "img", "aria-label": "Call graph" });
  const place = places.get(selection) ?? { scale: 0, left: -1, top: 0 };
  places.set(selection, place);
  let size = [1, 1];
  const hint = html(
    "span",
    { class: "hint" },
    "Each box has the function's own cost, then its total. Click one to select it.",
  );

  /** @param {number} scale */
  const zoomTo = (scale) => {
    const factor = clamp(scale, 0.05, 4) / (place.scale || scale);
    const [across, down] = [frame.clientWidth / 2, frame.clientHeight / 2];
    const [left, top] = [
      (frame.scrollLeft + across) * factor - across,
      (frame.scrollTop + down) * factor - down,
    ];
    place.scale = clamp(scale, 0.05, 4);
    picture.style.cssText = `width:${size[0] * place.scale}px;height:${size[1] * place.scale}px`;
    frame.scrollTo(left, top);
  };
  const fitting = () => 0.97 * Math.min(frame.clientWidth / size[0], frame.clientHeight / size[1], 1.3);

  /** @param {PointerEvent} start */
  const pan = (start) => {
    const { scrollLeft, scrollTop } = frame;
    const move = (/** @type {PointerEvent} */ { clientX, clientY }) =>
      frame.scrollTo(scrollLeft + start.clientX - clientX, scrollTop + start.clientY - clientY);
    drag(start, move, () => {});
  };
  /** @type {HTMLElement} */
  const frame = html(
    "div",
    {
      class: "graph",
      tabindex: 0,
      "data-key": "graph",
      onkeydown: (event) => {
        const scale = { "+": place.scale * 1.3, "-": place.scale / 1.3, 0: fitting() }[
          /** @type {"+"} */ (event.key)
        ];
        if (scale && !event.ctrlKey && !event.metaKey) {
          zoomTo(scale);
        }
      },
      "aria-busy": true,
      onpointerdown: pan,
      onscroll: () => Object.assign(place, { left: frame.scrollLeft, top: frame.scrollTop }),
      onwheel: (event) => {
        if (event.ctrlKey || event.metaKey) {
          event.preventDefault();
          zoomTo(place.scale * Math.exp(-clamp(event.deltaY, -30, 30) / 150));
        }
      },
    },
    emptyState("Laying out the graph…"),
  );

  /** @param {string} text */
  const show = (text) => {
    const drawn = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
    const viewBox = drawn.getAttribute("viewBox") ?? "0 0 1 1";
    size = viewBox.split(" ").slice(2).map(Number);
    picture.setAttribute("viewBox", viewBox);
    picture.append(...[...drawn.children].flatMap(copyShapes));
    if (
      model.data.generation === null &&
      (narrows(state) || mergesOrCollapses(state) || (state.own && !metric.ownGraph))
    ) {
      const share = formatShare(recount(picture, context), selection.total);
      const text = `Filtered costs on the whole run's layout, whose boxes hold ${share} of them. pprofkit view lays it out anew.`;
      hint.replaceWith(...caveats([text]));
    }
    emphasize(picture, context);
    nameLibraries(picture, model);
    frame.replaceChildren(picture);
    const { left, top } = place;
    // Text must be legible at first, even if the graph then has to be scrolled.
    zoomTo(place.scale || Math.max(fitting(), 1.15));
    if (left < 0) {
      centre(frame, picture.querySelector(".selected") ?? costliestNode(picture, context) ?? picture);
    } else {
      frame.scrollTo(left, top);
    }
  };
  const drawing = drawings.get(selection) ?? fetchDrawing(context);
  drawings.set(selection, drawing);
  drawing
    .then(show, (error) => {
      const reason = error.message.replace(/^./, (/** @type {string} */ letter) => letter.toUpperCase());
      frame.replaceChildren(emptyState("No call graph", reason));
    })
    .finally(() => frame.removeAttribute("aria-busy"));

  return [
    toolbar(
      html(
        "div",
        { class: "segmented" },
        button("+", () => zoomTo(place.scale * 1.3), { "aria-label": "Zoom in" }),
        button("−", () => zoomTo(place.scale / 1.3), { "aria-label": "Zoom out" }),
        button("Fit", () => zoomTo(fitting())),
      ),
      hint,
    ),
    frame,
    functionBar(context),
  ];
}
