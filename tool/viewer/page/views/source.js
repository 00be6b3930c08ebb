import { functionCosts, lineCosts } from "#page/data/costs.js";
import { noEstimate } from "#page/data/estimate.js";
import { hotSpot, ownCosts } from "#page/data/hot_spot.js";
import { request } from "#page/data/load.js";
import { html } from "#page/dom.js";
import { fitName, shorten } from "#page/format.js";
import { moveByArrows } from "#page/widgets/arrow_keys.js";
import { caveats, emptyState } from "#page/widgets/controls.js";
import { showEstimate, wordsFor } from "#page/widgets/estimates.js";
import { chosenFunction, functionBar } from "#page/widgets/functions.js";
import { instructionsPane } from "#page/widgets/instructions.js";
import { functionName } from "#page/widgets/names.js";
/** @import { Context } from "#page/context.js" */
/** @import { Cost } from "#page/data/costs.js" */
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { Data, SourceFile } from "#page/data/types.js" */

const linesAround = 12;
const longestGapShown = 60;
const listedFunctions = 200;

// The text comes after the rest of the view, too late for the page to keep its place.
let scrolled = { subject: "", top: 0 };

/** @type {(data: Data, file: number) => Promise<SourceFile | undefined>} */
async function sourceOf(data, file) {
  if (data.generation === null) {
    return data.sources[file];
  }
  const response = await request(`source?generation=${data.generation}&file=${file}`);
  const warning = response.headers.get("Source-Warning") ?? "";
  return response.status === 204 ? undefined : { text: await response.text(), warning };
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

/** @type {(context: Context, file: number, costs: Map<number, Cost>, onShown: () => void) => HTMLElement} */
function fileSection(context, file, costs, onShown) {
  const { data, strings } = context.model;
  if (file === 0) {
    return emptyState(
      "No source lines for this function",
      "Its binary has no debug information: build with -g.",
    );
  }
  const section = html("section", { "aria-busy": true, "data-file": file }, html("h2", {}, strings[file]));
  const missing =
    "This file is not under a source root, or could not be read. Name its folder with --source-root" +
    (data.generation === null
      ? ". A saved report also leaves out files for size, or with --no-source."
      : ".");
  sourceOf(data, file)
    .then((source) => {
      if (!source) {
        section.append(html("p", { class: "note" }, missing));
      } else if (source.warning) {
        section.classList.add("changed");
        section.append(...caveats([source.warning]));
      }
      section.append(listing(context, costs, source?.text.split(/\r?\n/) ?? []));
    })
    .catch((error) => section.append(html("p", { class: "note" }, error.message)))
    .finally(() => {
      section.removeAttribute("aria-busy");
      onShown();
    });
  return section;
}

/** @type {(context: Context, chosen: number) => HTMLElement} */
function functionList(context, chosen) {
  const { model, selection, matches } = context;
  const costs = functionCosts(model, selection);
  const own = ownCosts(model, selection);
  costs.forEach(({ id }) => model.isOwn[id] && !own.has(id) && own.set(id, noEstimate()));
  const others = costs.filter(({ id }) => !model.isOwn[id]);
  /** @type {(title: string, functions: [number, Estimate][]) => HTMLElement[]} */
  const part = (title, functions) => {
    const items = functions
      .filter(([id]) => matches?.(id) ?? true)
      .filter(([id], i) => i < listedFunctions || id === chosen)
      .map(([id, cost]) =>
        html(
          "li",
          { class: id === chosen && "selected" },
          html("small", {}, wordsFor(context, cost).share),
          functionName(context, id, {}, fitName(model.strings[id], Infinity)),
        ),
      );
    return items.length > 0 ? [html("li", { class: "hint" }, title), ...items] : [];
  };
  const list = html(
    "ul",
    { class: "function-list", "data-key": "function list", "aria-label": "Functions" },
    part("Your code, with the libraries it calls", [...own]),
    part(
      "Libraries, by self cost",
      others.map((cost) => [cost.id, cost.own]),
    ),
  );
  moveByArrows(list)();
  return list;
}

/**
 * The line that the headline names, or else the one with the highest total.
 * @type {(context: Context, chosen: number, files: ReturnType<typeof lineCosts>) => {file: number, line: number}}
 */
function hottestLine({ model, selection }, chosen, files) {
  const spot = hotSpot(model, selection);
  const [file, lines] = files.find(([file]) => file > 0) ?? [0, new Map()];
  return spot?.id === chosen && spot.line > 0
    ? spot
    : { file, line: [...lines.keys()].find((line) => line > 0) ?? 0 };
}

/** @type {(pane: HTMLElement, subject: string, hottest: {file: number, line: number}) => void} */
function placeListing(pane, subject, { file, line }) {
  if (!pane.isConnected || pane.querySelector("[aria-busy]")) {
    return;
  }
  const row = pane.querySelector(`[data-file="${file}"] [data-line="${line}"]`);
  row?.classList.add("hottest");
  if (scrolled.subject === subject) {
    pane.scrollTop = scrolled.top;
  } else {
    pane.scrollTop +=
      (row ?? pane).getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 2;
    pane.parentElement?.querySelector("li.selected")?.scrollIntoView({ block: "nearest" });
  }
  scrolled = { subject, top: pane.scrollTop };
  pane.addEventListener("scroll", () => pane.isConnected && (scrolled.top = pane.scrollTop));
}

/** @param {Context} context */
export function sourceView(context) {
  const { model, metric, selection } = context;
  const chosen = chosenFunction(context);
  const files = lineCosts(model, selection, chosen);
  const hottest = hottestLine(context, chosen, files);
  if (!document.querySelector(".files")) {
    scrolled.subject = "";
  }
  const onShown = () => placeListing(pane, `${metric.id} ${chosen} ${hottest.line}`, hottest);
  const sections = files.map(([file, costs]) => fileSection(context, file, costs, onShown));
  /** @type {HTMLElement} */
  const pane = html(
    "div",
    { class: "files", "data-key": `source ${chosen}`, tabindex: 0 },
    sections.length > 0
      ? sections
      : emptyState("No sample here holds this function", "Choose one in the list."),
  );
  return [
    html(
      "div",
      { class: "source" },
      functionList(context, chosen),
      pane,
      instructionsPane(context, chosen, async (file) => {
        const source = await sourceOf(model.data, file);
        return source?.warning ? undefined : source?.text;
      }),
    ),
    functionBar(context, model.strings[chosen]),
  ];
}
