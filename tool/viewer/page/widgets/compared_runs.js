// Names the two runs of a comparison, and says what else differs between them.
import { differInArguments, isSameBuild, repeatFactor } from "#page/data/comparison.js";
import { noFilter, selectFrom } from "#page/data/selection.js";
import { html } from "#page/dom.js";
import { counted, formatDate, formatValue, shorten } from "#page/format.js";
import { go } from "#page/state.js";
import { card, caveats, menu } from "#page/widgets/controls.js";
/** @import { Context } from "#page/context.js" */
/** @import { Source } from "#page/data/model.js" */
/** @import { Origin } from "#page/data/types.js" */
/** @import { Options } from "#page/widgets/controls.js" */

/** @type {(now: Origin, base: Origin) => string} */
function buildOf(now, base) {
  const isSame = isSameBuild(now, base);
  return isSame === undefined ? "" : isSame ? "the same build" : "another build";
}

/** @param {string[]} parts */
const listed = (parts) => parts.filter(Boolean).join(" · ");

/** @type {(context: Context, base: Source) => HTMLElement | false} */
export function baseMenu({ model, metric }, base) {
  /** @type {Options} */
  const options = metric.bases.map((source) => {
    const { origin } = source.profile;
    const total = formatValue(
      selectFrom(model, source, noFilter).total / (metric.kind === "peak" ? 1 : origin.runs),
      metric.unit,
    );
    const parts = [
      origin.start > 0 ? formatDate(origin.start) : shorten(origin.title, 40),
      total + (origin.runs > 1 ? " a run" : ""),
    ];
    const others = differInArguments(metric.profile.origin, origin) ? "other arguments" : "";
    return [origin.title, listed([...parts, buildOf(metric.profile.origin, origin), others])];
  });
  return (
    options.length > 1 &&
    menu("Base", options, base.profile.origin.title, (title) => go({ base: title, zoom: [] }))
  );
}

/** @type {(side: string, origin: Origin, title: string, build?: string) => HTMLElement[]} */
const describe = (side, { command, start, runs }, title, build = "") => [
  html("dt", {}, side),
  html(
    "dd",
    { "data-side": side },
    command !== "" &&
      html("code", { title: shorten(command, 2000) }, shorten(command.replace(/^[^\s':]*\/(?=\S)/, ""), 200)),
    html(
      "small",
      {},
      listed([
        shorten(title, 200),
        start > 0 ? formatDate(start) : "",
        runs > 1 ? `${counted(runs, "run")} added up` : "",
        build,
      ]),
    ),
  ),
];

/** @type {(context: Context, base: Source) => HTMLElement} */
export function comparedRuns({ model, metric }, base) {
  const [now, before] = [metric.profile.origin, base.profile.origin];
  const { unloadedBases } = model.data;
  const notes = [];
  if (differInArguments(now, before)) {
    notes.push("The two runs had different arguments, so they may not have done the same work.");
  } else if (
    isSameBuild(now, before) &&
    metric.bases.some(({ profile }) => isSameBuild(now, profile.origin) === false)
  ) {
    notes.push(
      "The program was not changed between these two runs. The menu above has runs of another build.",
    );
  }
  if (repeatFactor(metric, base) !== 1) {
    notes.push("The two add up different numbers of runs, so the base is scaled.");
  }
  return card(
    "The two runs",
    html(
      "dl",
      { class: "facts runs" },
      describe("Now", now, now.command ? "" : now.title),
      describe("Base", before, before.title, buildOf(now, before)),
    ),
    caveats(notes),
    unloadedBases.length > 0 &&
      html(
        "p",
        { class: "hint" },
        `${counted(unloadedBases.length, "older run")} would make this page slow. For the next, use pprofkit view --base `,
        shorten(unloadedBases[0]),
      ),
  );
}
