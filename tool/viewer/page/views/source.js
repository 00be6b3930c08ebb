import { functionCosts, lineCosts } from "#page/data/costs.js";
import { noEstimate } from "#page/data/estimate.js";
import { request } from "#page/data/load.js";
import { html } from "#page/dom.js";
import { shorten } from "#page/format.js";
import { go } from "#page/state.js";
import { button, emptyState } from "#page/widgets/controls.js";
import { showEstimate, wordsFor } from "#page/widgets/estimates.js";
import { chosenFunction, functionBar } from "#page/widgets/functions.js";
/** @import { Context } from "#page/context.js" */
/** @import { Cost } from "#page/data/costs.js" */
/** @import { Data } from "#page/data/types.js" */

const linesAround = 12;
const longestGapShown = 60;
const listedFunctions = 200;

/** @type {(data: Data, file: number) => Promise<string | undefined>} */
async function sourceOf(data, file) {
  if (data.generation === null) {
    return data.sources[file];
  }
  const response = await request(`source?generation=${data.generation}&file=${file}`);
  return response.status === 204 ? undefined : response.text();
}

/** @type {(context: Context, costs: Map<number, Cost>, text: string[]) => HTMLElement} */
function listing(context, costs, text) {
  const hottest = Math.max(...[...costs.values()].map(({ total }) => Math.abs(total)));
  const shown = new Set(costs.keys());
  const costly = [...costs.keys()].filter((line) => line > 0).sort((a, b) => a - b);
  for (const [i, line] of costly.entries()) {
    const reachesNext = costly[i + 1] - line <= longestGapShown;
    const last = Math.min(text.length, reachesNext ? costly[i + 1] : line + linesAround);
    for (let near = Math.max(1, line - linesAround); near <= last; near++) {
      shown.add(near);
    }
  }
  const cell = (estimate = noEstimate()) =>
    html("td", { "data-value": estimate.value }, estimate.value !== 0 && showEstimate(context, estimate));
  const rows = [...shown]
    .sort((a, b) => a - b)
    .map((line, i) => {
      const cost = costs.get(line);
      const attributes = {
        "data-line": line,
        class: i > 0 && text.length > 0 && !shown.has(line - 1) && "after-gap",
        style: cost && `--heat:${(8 + (42 * Math.abs(cost.total)) / hottest).toFixed()}%`,
      };
      const code = line === 0 ? "(no line number)" : shorten(text[line - 1] ?? "", 1000);
      return html(
        "tr",
        attributes,
        cell(cost?.own),
        cell(cost?.all),
        html("td", { class: "line" }, line > 0 && String(line)),
        html("td", { class: "code" }, code),
      );
    });
  const titles = ["Self", "Total", "Line", ""].map((title) => html("th", { scope: "col" }, title));
  return html(
    "table",
    { class: "listing" },
    html("thead", {}, html("tr", {}, titles)),
    html("tbody", {}, rows),
  );
}

/** @type {(context: Context, file: number, costs: Map<number, Cost>) => HTMLElement} */
function fileSection(context, file, costs) {
  const { data, strings } = context.model;
  if (file === 0) {
    return emptyState(
      "No source lines for this function",
      "Its binary has no debug information: build with -g.",
    );
  }
  const section = html("section", { "aria-busy": true }, html("h2", {}, strings[file]));
  const missing =
    "This file is not under a source root, or could not be read. Name its folder with --source-root" +
    (data.generation === null
      ? ". A saved report also leaves out files for size, or with --no-source."
      : ".");
  sourceOf(data, file)
    .then((text) => {
      if (text === undefined) {
        section.append(html("p", { class: "note" }, missing));
      }
      section.append(listing(context, costs, text?.split(/\r?\n/) ?? []));
    })
    .catch((error) => section.append(html("p", { class: "note" }, error.message)))
    .finally(() => section.removeAttribute("aria-busy"));
  return section;
}

/** @type {(context: Context, chosen: number) => HTMLElement} */
function functionList({ model, metric, selection, matches }, chosen) {
  const costs = functionCosts(model, selection).filter(({ id }) => matches?.(id) ?? true);
  const items = costs.slice(0, listedFunctions).map(({ id, own }) => {
    const fn = model.strings[id];
    const attributes = { class: model.isOwn[id] ? "own" : "library", title: shorten(fn, 2000) };
    return html(
      "li",
      { class: id === chosen && "selected" },
      html("small", {}, wordsFor({ metric, selection }, own).share),
      button(shorten(fn), () => go({ fn }), attributes),
    );
  });
  return html(
    "ul",
    { class: "function-list", "data-key": "function list", "aria-label": "By self cost" },
    items,
  );
}

/** @param {Context} context */
export function sourceView(context) {
  const { model, selection } = context;
  const chosen = chosenFunction(context);
  const sections = lineCosts(model, selection, chosen).map(([file, costs]) =>
    fileSection(context, file, costs),
  );
  return [
    html(
      "div",
      { class: "source" },
      functionList(context, chosen),
      html(
        "div",
        { class: "files", "data-key": `source ${chosen}`, tabindex: 0 },
        sections.length > 0
          ? sections
          : emptyState("No sample here holds this function", "Choose one on the left."),
      ),
    ),
    functionBar(context, model.strings[chosen]),
  ];
}
