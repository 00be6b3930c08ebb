import { html } from "#page/dom.js";
import { fitName, shorten } from "#page/format.js";
import { go } from "#page/state.js";
import { button } from "#page/widgets/controls.js";
/** @import { Context } from "#page/context.js" */
/** @import { Model } from "#page/data/model.js" */
/** @import { Attributes } from "#page/dom.js" */

/**
 * The library of a function that is not the user's.
 * @type {(model: Model, id: number) => HTMLElement | false}
 */
export const libraryTag = (model, id) =>
  model.libraryOf(id) !== "" && html("small", { class: "library-name" }, shorten(model.libraryOf(id), 40));

/**
 * On a narrow page, a name loses its start rather than its end. The width is as in style/when_narrow.css.
 * @param {string} name
 */
export const nameToShow = (name) => (innerWidth <= 640 ? fitName(name, 24) : name);

/**
 * A function's name and library. A click selects it, or else lets it go.
 * @type {(context: Pick<Context, "model" | "state">, id: number, attributes?: Attributes, text?: string) => HTMLElement}
 */
export function functionName({ model, state }, id, attributes = {}, text = nameToShow(model.strings[id])) {
  const fn = model.strings[id];
  const select = () => go({ fn: state.fn === fn && state.view !== "source" ? "" : fn });
  const looks = { class: model.isOwn[id] ? "own" : "library", title: shorten(fn, 2000) };
  return html(
    "span",
    { class: "function" },
    button(shorten(text), select, { ...looks, "data-key": `function ${id}`, ...attributes }),
    libraryTag(model, id),
  );
}

/**
 * A sentence from run.json, which has names between backticks.
 * @param {string} sentence
 */
export const withCode = (sentence) =>
  sentence.split(/`([^`]+)`/).map((part, i) => (i % 2 === 0 ? part : html("code", {}, part)));
