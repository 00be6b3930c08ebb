import { html } from "#page/dom.js";
import { go } from "#page/state.js";
import { callTable } from "#page/widgets/call_table.js";
import { segmented, toolbar } from "#page/widgets/controls.js";
import { functionBar, functionTable } from "#page/widgets/functions.js";
import { headline } from "#page/widgets/headline.js";
/** @import { Context } from "#page/context.js" */

/** @type {[tree: string, title: string, hint: string][]} */
const layouts = [
  ["", "List", "Self is a function's own cost. Total adds what it calls."],
  ["down", "Call tree", "Under each function are those that it calls."],
  ["up", "Inverted tree", "Under each function are its callers, each with its part of that self cost."],
];

/** @param {Context} context */
export function functionsView(context) {
  const [tree, , hint] = layouts.find(([tree]) => tree === context.state.tree) ?? layouts[0];
  return [
    headline(context),
    toolbar(
      segmented(
        "Layout",
        layouts.map(([value, title]) => [value, title]),
        tree,
        (tree) => go({ tree }),
      ),
      html("span", { class: "hint" }, hint),
    ),
    tree ? callTable(context, tree === "up") : functionTable(context),
    functionBar(context),
  ];
}
