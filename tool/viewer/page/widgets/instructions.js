// A function's instructions with their cost, in a pane beside its source.
import { addSample, noEstimate } from "#page/data/estimate.js";
import { request } from "#page/data/load.js";
import { html } from "#page/dom.js";
import { shorten } from "#page/format.js";
import { showEstimate } from "#page/widgets/estimates.js";
/** @import { Context } from "#page/context.js" */
/** @import { Estimate } from "#page/data/estimate.js" */

/**
 * As tool/viewer/instructions.cpp writes them. `own` lists the rows of the profile whose samples ended at an
 * instruction, and `calls` those that were inside a call from it. A heading is a line that starts there.
 * @typedef {{depth: number, name: string, file: string, line: number}} Heading
 * @typedef {{address: string, text: string, headings: Heading[], own: number[], calls: number[]}} Instruction
 * @typedef {{name: string, binary: string, isPartial: boolean, problem: string,
 *   instructions: Instruction[]}} MachineCode
 * @typedef {Instruction & {self: Estimate, all: Estimate}} Costed
 * @typedef {(file: number) => Promise<string | undefined>} ReadSource
 */

// A browser takes seconds to lay out more.
const mostInstructions = 4000;
const mostFunctions = 20;

const inTerminal = "pprofkit report --disasm";

// The pane is drawn anew with every filter, and keeps these.
let isOpen = false;
let scrolled = { subject: "", top: 0 };

/** @param {string} text */
const note = (text) => html("p", { class: "note" }, text);

/** @type {(context: Context, chosen: number) => Promise<MachineCode[]>} */
async function machineCodeOf({ model: { data, strings }, metric, state }, chosen) {
  const { profile } = metric;
  if (profile === data.traceSamples || (state.range && metric.timed)) {
    throw new Error("A trace has no addresses. Choose a profile, without a range of time.");
  }
  if (metric.moment !== undefined) {
    throw new Error("The page keeps addresses only for the peak. Remove the moment above.");
  }
  if (profile.intervals.length > 0) {
    throw new Error(`The page keeps no addresses for a continuous folder. Use ${inTerminal}.`);
  }
  if (data.generation === null) {
    const saved = data.instructions[`${profile.name} ${strings[chosen]}`];
    if (saved === undefined) {
      throw new Error(
        "A saved report has the instructions of only the costliest functions, and none if it is very large " +
          `or was made with --no-source. Use pprofkit view, or ${inTerminal}.`,
      );
    }
    return JSON.parse(saved);
  }
  const query = `generation=${data.generation}&profile=${encodeURIComponent(profile.name)}&function=${chosen}`;
  const found = await (await request(`instructions?${query}`)).json();
  if (found === null) {
    throw new Error("Instructions are not shown with --no-source.");
  }
  return found;
}

/**
 * Those that have a cost under the filters, or a problem; the costliest first.
 * @type {(context: Context, functions: MachineCode[]) => (MachineCode & {costed: Costed[]})[]}
 */
function withCosts({ metric, selection }, functions) {
  const placeOfRow = new Int32Array(metric.profile.rows.stack.length).fill(-1);
  selection.row.forEach((row, i) => (placeOfRow[row] = i));
  /** @param {number[]} rows */
  const sum = (rows) => {
    const cost = noEstimate();
    rows.forEach((row) => placeOfRow[row] >= 0 && addSample(cost, selection, placeOfRow[row]));
    return cost;
  };
  return functions
    .map((code) => {
      const costed = code.instructions.map((each) => ({
        ...each,
        self: sum(each.own),
        all: sum(each.own.concat(each.calls)),
      }));
      return { ...code, costed, cost: costed.reduce((total, { all }) => total + Math.abs(all.value), 0) };
    })
    .filter(({ cost, problem }) => cost > 0 || problem)
    .sort((a, b) => b.cost - a.cost);
}

/** @type {(heading: Heading, sources: Map<string, string[]>) => HTMLElement} */
function headingRow({ depth, name, file, line }, sources) {
  const place = file.slice(file.lastIndexOf("/") + 1) + (line > 0 ? `:${line}` : "");
  return html(
    "tr",
    { class: "heading" },
    html("td", { colspan: 2 }),
    html(
      "td",
      { colspan: 2, class: "code", style: `--depth:${depth}`, title: file },
      depth > 0 && html("b", {}, `${shorten(name)} (inline) `),
      html("span", {}, place),
      `  ${shorten(sources.get(file)?.[line - 1]?.trim() ?? "", 200)}`,
    ),
  );
}

/** @type {(context: Context, code: MachineCode & {costed: Costed[]}, sources: Map<string, string[]>) => HTMLElement} */
function codeSection(context, { name, binary, isPartial, problem, costed }, sources) {
  const title = html("h2", { title: binary }, (isPartial ? "Inlined in " : "") + shorten(name));
  if (problem) {
    return html("section", {}, title, note(`No instructions: ${problem}.`));
  }
  const costs = costed.map(({ all }) => Math.abs(all.value));
  const highest = costs.reduce((a, b) => Math.max(a, b), 0);
  const hottest = costs.indexOf(highest);
  const first = Math.max(0, Math.min(hottest - mostInstructions / 2, costs.length - mostInstructions));
  /** @param {Estimate} cost */
  const cell = (cost) =>
    html("td", { "data-value": cost.value }, cost.value !== 0 && showEstimate(context, cost));
  const rows = costed.slice(first, first + mostInstructions).flatMap((each, i) => [
    ...each.headings.map((heading) => headingRow(heading, sources)),
    html(
      "tr",
      {
        "data-address": each.address,
        class: first + i === hottest && "costliest",
        style: each.all.value !== 0 && `--heat:${(8 + (42 * costs[first + i]) / highest).toFixed()}%`,
      },
      cell(each.self),
      cell(each.all),
      html("td", { class: "address" }, each.address),
      html("td", { class: "code" }, shorten(each.text, 300)),
    ),
  ]);
  const titles = ["Self", "Total", "Address", ""].map((text) => html("th", { scope: "col" }, text));
  return html(
    "section",
    {},
    title,
    costed.length > mostInstructions && note(`This is the part around the costliest. ${inTerminal} has all.`),
    html("table", {}, html("thead", {}, html("tr", {}, titles)), html("tbody", {}, rows)),
  );
}

/** @type {(context: Context, chosen: number, readSource: ReadSource) => Promise<HTMLElement[]>} */
async function codeSections(context, chosen, readSource) {
  const functions = withCosts(context, await machineCodeOf(context, chosen));
  if (functions.length === 0) {
    return [note("No sample here has an address in this function.")];
  }
  const shown = functions.slice(0, mostFunctions);
  const files = new Set(
    shown.flatMap(({ instructions }) =>
      instructions.flatMap(({ headings }) => headings.map(({ file }) => file)),
    ),
  );
  /** @type {Map<string, string[]>} */
  const sources = new Map();
  await Promise.all(
    [...files].map(async (file) => {
      const id = context.model.idOf(file);
      sources.set(file, (id > 0 ? await readSource(id) : undefined)?.split(/\r?\n/) ?? []);
    }),
  );
  return [
    ...shown.map((code) => codeSection(context, code, sources)),
    ...(functions.length > shown.length
      ? [note(`And ${functions.length - shown.length} cheaper copies.`)]
      : []),
  ];
}

/** @type {(pane: HTMLElement, subject: string) => void} */
function scrollToCostliest(pane, subject) {
  const row = pane.querySelector(".costliest") ?? pane;
  const middle = row.getBoundingClientRect().top - pane.getBoundingClientRect().top - pane.clientHeight / 2;
  pane.scrollTop = scrolled.subject === subject ? scrolled.top : pane.scrollTop + middle;
  scrolled = { subject, top: pane.scrollTop };
  pane.onscroll = () => pane.isConnected && (scrolled.top = pane.scrollTop);
}

/**
 * It asks for nothing until it is opened.
 * @type {(context: Context, chosen: number, readSource: ReadSource) => HTMLElement}
 */
export function instructionsPane(context, chosen, readSource) {
  const pane = html("div", { class: "machine-code", tabindex: 0 });
  const toggle = html("button", { type: "button", "data-key": "instructions" }, "Instructions");
  const show = () => {
    toggle.setAttribute("aria-expanded", String(isOpen));
    pane.hidden = !isOpen;
    if (isOpen && !pane.hasChildNodes()) {
      pane.setAttribute("aria-busy", "true");
      pane.append(note("Reading the binary…"));
      codeSections(context, chosen, readSource)
        .catch((error) => [note(error.message)])
        .then((sections) => {
          pane.replaceChildren(...sections);
          pane.removeAttribute("aria-busy");
          if (pane.isConnected) {
            scrollToCostliest(pane, `${context.metric.id} ${chosen}`);
          }
        });
    }
  };
  toggle.addEventListener("click", () => {
    isOpen = !isOpen;
    show();
  });
  show();
  return html("aside", { class: "instructions", "aria-label": "Instructions" }, toggle, pane);
}
