import { hotSpot } from "#page/data/hot_spot.js";
import { html } from "#page/dom.js";
import { fitName, shorten } from "#page/format.js";
import { link } from "#page/widgets/controls.js";
import { wordsFor } from "#page/widgets/estimates.js";
/** @import { Context } from "#page/context.js" */
/** @import { HotSpot } from "#page/data/hot_spot.js" */
/** @import { Model } from "#page/data/model.js" */
/** @import { Child } from "#page/dom.js" */

/** @type {(model: Model, id: number) => HTMLElement} */
const nameOf = (model, id) => html("code", {}, shorten(fitName(model.strings[id], 80), 80));

/** @param {string} name */
const libraryIn = (name) => (name.endsWith(" library") ? "the " : "") + shorten(name, 40);

/** @type {(model: Model, spot: HotSpot) => string} */
export const placeOf = ({ strings }, { file, line }) =>
  line > 0 ? ` at ${shorten(strings[file].replace(/^.*\//s, ""), 60)}:${line}` : "";

/** @type {(model: Model, spot: HotSpot) => Child[]} */
export function describeCall(model, { cost, callee }) {
  if (!callee) {
    return [];
  }
  const library = callee.library > 0 ? `, mainly inside ${libraryIn(model.strings[callee.library])}` : "";
  const share = Math.round((100 * callee.cost) / cost.value);
  // A name in brackets is a kind of cost, such as [mapped files].
  const relation = model.strings[callee.id].startsWith("[") ? "in" : "its call to";
  return [` ${share}% of that is ${relation} `, nameOf(model, callee.id), `${library}.`];
}

/**
 * The widest frames and the top rows are often a library's, which the reader cannot change.
 * @param {Context} context
 */
export function headline(context) {
  const { model, metric, selection } = context;
  const spot = hotSpot(model, selection);
  if (!spot) {
    return null;
  }
  const { value, margin, share } = wordsFor(context, spot.cost);
  return html(
    "p",
    { class: "headline", "data-value": spot.cost.value },
    "Costliest in your code: ",
    link([nameOf(model, spot.id), placeOf(model, spot)], { view: "source", fn: model.strings[spot.id] }),
    `, with ${`${value} ${margin}`.trim()} (${share}).`,
    describeCall(model, spot),
    metric.profile.name === "lock" &&
      model.data.run &&
      " That is how long other threads waited for a lock that was held until there.",
  );
}
