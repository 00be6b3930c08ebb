import { clamp } from "#page/dom.js";

const steps = new Map([
  ["ArrowDown", 1],
  ["ArrowUp", -1],
  ["PageDown", 20],
  ["PageUp", -20],
  ["End", Infinity],
  ["Home", -Infinity],
]);

/**
 * Makes a list one stop for Tab, within which the arrow keys move from row to row.
 * @param {HTMLElement} list Each of its children is a row, with a button or a link.
 * @returns {() => void} To call when rows were added.
 */
export function moveByArrows(list) {
  /** @type {(row: Element | null) => HTMLElement | null | undefined} */
  const controlOf = (row) => row?.querySelector("button, a");
  const controls = () => [...list.children].flatMap((row) => controlOf(row) ?? []);
  /** @param {unknown} stop */
  const stopOnlyAt = (stop) =>
    controls().forEach((control) => (control.tabIndex = control === stop ? 0 : -1));
  list.addEventListener("focusin", ({ target }) => stopOnlyAt(target));
  list.addEventListener("keydown", (event) => {
    const step = steps.get(event.key);
    const all = controls();
    const at = all.findIndex((control) => control === event.target);
    if (step && at >= 0 && !event.altKey) {
      event.preventDefault();
      all[clamp(at + step, 0, all.length - 1)].focus();
    }
  });
  return () => stopOnlyAt(controlOf(list.querySelector(".selected")) ?? controls()[0]);
}
