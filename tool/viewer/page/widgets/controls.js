import { html } from "#page/dom.js";
import { addressWith, go } from "#page/state.js";
/** @import { Attributes, Child } from "#page/dom.js" */
/** @import { State } from "#page/state.js" */

// An element with a data-key keeps the keyboard's focus and its scroll position when the page is redrawn.

/** @type {(text: string, action: () => void, attributes?: Attributes) => HTMLButtonElement} */
export const button = (text, action, attributes = {}) =>
  html("button", { type: "button", "data-key": text, onclick: () => action(), ...attributes }, text);

/** @type {(content: Child | Child[], change: Partial<State>, attributes?: Attributes) => HTMLAnchorElement} */
export function link(content, change, attributes = {}) {
  // The address may have changed since the link was made, as when the timeline is panned.
  const onclick = (/** @type {MouseEvent} */ event) => {
    if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
      event.preventDefault();
      go(change);
    }
  };
  return html("a", { href: addressWith(change), onclick, ...attributes }, content);
}

/**
 * @typedef {[value: string, text: string][]} Options
 * @type {(name: string, options: Options, chosen: string, choose: (value: string) => void) => HTMLElement}
 */
export const segmented = (name, options, chosen, choose) =>
  html(
    "div",
    { class: "segmented", role: "group", "aria-label": name },
    options.map(([value, text]) => button(text, () => choose(value), { "aria-pressed": value === chosen })),
  );

/** @type {(name: string, options: Options, chosen: string, choose: (value: string) => void) => HTMLElement} */
export function menu(name, options, chosen, choose) {
  /** @type {HTMLSelectElement} */
  const select = html(
    "select",
    { "data-key": name, "aria-label": name, onchange: () => choose(select.value) },
    options.map(([value, text]) => html("option", { value, selected: value === chosen }, text)),
  );
  return html("label", { class: "menu" }, name, select);
}

/**
 * Attributes that make this key click a control, wherever the focus is.
 * @type {(key: string, effect: string) => Attributes}
 */
export const shortcut = (key, effect) => ({ "aria-keyshortcuts": key, title: `${effect} (${key})` });

/** @type {(text: string, checked: boolean, set: (value: string) => void, attributes?: Attributes) => HTMLElement} */
export function checkbox(text, checked, set, attributes) {
  const onchange = () => set(checked ? "" : "1");
  return html(
    "label",
    { class: "check" },
    html("input", { type: "checkbox", "data-key": text, checked, onchange, ...attributes }),
    text,
  );
}

/** @type {(...children: (Child | Child[])[]) => HTMLElement} */
export const toolbar = (...children) => html("div", { class: "toolbar" }, ...children);

/** @type {(title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const card = (title, ...children) =>
  html("section", { class: "card", "aria-label": title }, html("h2", {}, title), ...children);

/** @param {string} text */
export const cardHint = (text) => html("span", { class: "action hint" }, text);

/** @param {string[]} texts */
export const caveats = (texts) => texts.map((text) => html("p", { class: "caveat", role: "note" }, text));

/** @type {(title: string, advice?: string) => HTMLElement} */
export const emptyState = (title, advice) =>
  html("div", { class: "empty", role: "status" }, html("h2", {}, title), html("p", {}, advice));

/** @type {(entries: [color: string, text: string][]) => HTMLElement} */
export const legend = (entries) =>
  html(
    "div",
    { class: "legend" },
    entries.map(([color, text]) => html("span", {}, html("i", { style: `background:${color}` }), text)),
  );
