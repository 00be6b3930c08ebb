import { html } from "#page/dom.js";
import { button } from "#page/widgets/controls.js";

const keys = [
  ["1 to 9", "Go to a view"],
  ["/", "Search. With ^, $, .* or a|b it is also a regular expression"],
  ["Esc", "Clear the search, the zoom or the selection"],
  ["Arrows, Enter", "Move through a flame graph or a table, and select a function"],
  ["→, ←, *", "Open a row of the call tree, close it, or open its costliest path"],
  ["S, C", "Show the selected function's source, or its callers and callees"],
  ["F, I", "Focus on it, or ignore it"],
  ["M, R", "Merge it into its callers, or collapse its recursion"],
  ["O", "Show only my code"],
  ["W, S or Ctrl + wheel", "Zoom the timeline"],
  ["A, D or Shift + drag", "Pan the timeline"],
  ["↑, ↓ and N, P", "Move to another row of the timeline, or to its next or previous item"],
  ["Drag, or Enter", "Select a range of the timeline, that item, or all that is in view"],
  ["F, 0", "Fit the timeline to the selection, or to the whole run"],
  ["T", "Switch between light and dark"],
];

export function showHelp() {
  const rows = keys.flatMap(([key, effect]) => [
    html("dt", {}, html("kbd", {}, key)),
    html("dd", {}, effect),
  ]);
  /** @type {HTMLDialogElement} */
  const dialog = html(
    "dialog",
    { "aria-label": "Keys", onclose: () => dialog.remove() },
    html("h2", {}, "Keys"),
    html("dl", { class: "facts" }, rows),
    button("Close", () => dialog.close()),
  );
  document.body.append(dialog);
  dialog.showModal();
}
