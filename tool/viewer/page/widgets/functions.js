import { functionCosts, isRecursive } from "#page/data/costs.js";
import { noEstimate } from "#page/data/estimate.js";
import { ownCosts } from "#page/data/hot_spot.js";
import { html } from "#page/dom.js";
import { shorten } from "#page/format.js";
import { go } from "#page/state.js";
import { button, link, shortcut } from "#page/widgets/controls.js";
import { estimateColumn, showEstimate, wordsFor } from "#page/widgets/estimates.js";
import { functionName, libraryTag, nameToShow } from "#page/widgets/names.js";
import { table, valueColumn } from "#page/widgets/table.js";
/** @import { Context } from "#page/context.js" */
/** @import { Cost } from "#page/data/costs.js" */
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

/**
 * A table of functions, narrowed by the search, in which a click selects one.
 * @template {{id: number}} Row
 * @param {Context} context
 * @param {Row[]} rows
 * @param {TableColumn<Row>[]} columns
 * @param {string} defaultSort
 * @param {TableColumn<Row>[]} [details] After the name.
 */
export function tableOfFunctions(context, rows, columns, defaultSort, details = []) {
  const { model, state, matches } = context;
  const nameOf = (/** @type {Row} */ row) => model.strings[row.id];
  const show = (/** @type {Row} */ row) => functionName(context, row.id);
  return table({
    name: "Functions",
    columns: [...columns, { title: "Function", class: "name", value: nameOf, show }, ...details],
    rows: matches ? rows.filter(({ id }) => matches(id)) : rows,
    sort: state.sort,
    defaultSort,
    // Below a flame graph only a few rows are in sight, and each one delays the first paint.
    limit: state.view === "flame" ? 20 : 100,
    rowAttributes: (row) => ({ class: nameOf(row) === state.fn && "selected" }),
  });
}

/** @param {Context} context */
export function functionTable(context) {
  const { model, selection } = context;
  const costs = functionCosts(model, selection);
  /** @type {TableColumn<Cost>[]} */
  const columns = [
    estimateColumn(context, "Self", (cost) => cost.own),
    estimateColumn(context, "Total", (cost) => cost.all),
  ];
  /** @type {TableColumn<Cost>[]} */
  const details = [];
  if (costs.some((cost) => cost.own.variance > 0)) {
    details.push(valueColumn("Samples", (cost) => Math.round(cost.own.samples), "count"));
  }
  if (costs.some((cost) => cost.kernel !== 0)) {
    details.push({
      title: "In kernel",
      value: (cost) => cost.kernel,
      show: ({ kernel, self }) => kernel !== 0 && `${Math.round((100 * kernel) / self)}%`,
    });
  }
  return tableOfFunctions(context, costs, columns, "Self", details);
}

/**
 * The selected function, or else the costliest of the program's own, with the libraries that it calls.
 * @param {Context} context
 */
export function chosenFunction({ model, state, selection }) {
  if (state.fn) {
    return model.idOf(state.fn);
  }
  const [own] = ownCosts(model, selection).keys();
  return own ?? functionCosts(model, selection)[0]?.id ?? -1;
}

/**
 * The selected function's cost, and what can be done with it.
 * @type {(context: Context, fn?: string) => HTMLElement | null}
 */
export function functionBar({ model, state, metric, selection }, fn = state.fn) {
  if (!fn) {
    return null;
  }
  const name = model.idOf(fn);
  const cost = functionCosts(model, selection).find(({ id }) => id === name);
  /** @type {(title: string, estimate?: Estimate) => HTMLElement} */
  const figure = (title, estimate = noEstimate()) =>
    html(
      "span",
      { class: "figure" },
      `${title} `,
      html("b", {}, showEstimate({ metric, selection }, estimate)),
      ` ${wordsFor({ metric, selection }, estimate).share}`,
    );
  const plus = (/** @type {string[]} */ names) => [...new Set([...names, fn])];
  return html(
    "aside",
    { class: "function-bar", "aria-label": "Selected function" },
    html("code", { title: shorten(fn, 2000) }, shorten(nameToShow(fn))),
    libraryTag(model, name),
    figure("Self", cost?.own),
    figure("Total", cost?.all),
    html("span", { class: "spacer" }),
    (state.view !== "flame" || state.direction !== "both") &&
      link(
        "Callers and callees",
        { fn, view: "flame", direction: "both" },
        { class: "button", ...shortcut("C", "Put it in the middle of a flame graph") },
      ),
    state.view !== "source" &&
      link(
        "Source",
        { fn, view: "source" },
        { class: "button", ...shortcut("S", "Show the cost of its lines") },
      ),
    button("Focus", () => go({ focus: plus(state.focus) }), shortcut("F", "Keep only the stacks through it")),
    button(
      "Ignore",
      () => go({ ignore: plus(state.ignore), fn: "", zoom: [] }),
      shortcut("I", "Leave out the stacks through it"),
    ),
    button(
      "Merge",
      () => go({ merge: plus(state.merge), fn: "", zoom: [] }),
      shortcut("M", "Give its cost and its calls to its callers"),
    ),
    isRecursive(selection, name) &&
      button(
        "Collapse recursion",
        () => go({ collapse: plus(state.collapse), zoom: [] }),
        shortcut("R", "Show its nested calls as one"),
      ),
  );
}
