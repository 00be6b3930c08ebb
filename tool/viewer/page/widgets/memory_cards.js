import { html } from "#page/dom.js";
import { counted, fitName, formatBytes, formatDuration, formatShare, shorten } from "#page/format.js";
import { card, cardHint, link } from "#page/widgets/controls.js";
import { residentChart } from "#page/widgets/resident_chart.js";
import { table, valueColumn } from "#page/widgets/table.js";
/** @import { BareContext } from "#page/context.js" */
/** @import { Model } from "#page/data/model.js" */
/** @import { Allocations, CallSite, Leak, Leaks, Memory, Moment, Spread } from "#page/data/types.js" */
/** @import { State } from "#page/state.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

const widestChart = 960;

/** @param {CallSite} site */
export const describeSite = (site) =>
  fitName(site.function, 80) + (site.file && ` at ${site.file.replace(/^.*\//s, "")}:${site.line}`);

/** @type {(model: Model, type: string, site: CallSite) => Partial<State>} */
export const showSite = ({ metrics }, type, site) => ({
  view: site.file ? "source" : "flame",
  type: metrics.find((metric) => metric.type === type)?.id ?? "",
  fn: site.function,
});

/** @type {(model: Model, type: string) => TableColumn<{site: CallSite}>} */
const siteColumn = (model, type) => ({
  title: "Allocated in",
  class: "name",
  value: ({ site }) => describeSite(site),
  show: ({ site }) =>
    link(shorten(describeSite(site), 120), showSite(model, type, site), {
      title: shorten([site.function, ...site.callers].join("\ncalled from "), 2000),
    }),
});

/**
 * The range that holds all but the lowest and the highest twentieth.
 * @type {(buckets: Spread[], format: (value: number) => string) => string}
 */
function describeSpread(buckets, format) {
  const total = buckets.reduce((sum, { count }) => sum + count, 0);
  const upperAt = (/** @type {number} */ rank) =>
    buckets.find(({ count }) => (rank -= count) < 0)?.upper ?? 0;
  const tail = Math.floor(total / 20);
  return total > 0 ? `${format(Math.floor(upperAt(tail) / 2))} to ${format(upperAt(total - 1 - tail))}` : "";
}

/** @type {(context: BareContext, memory: Memory, peak: Moment) => HTMLElement} */
function residentCard(context, { parts }, peak) {
  const rows = parts.filter(({ key }) => peak.parts[key]);
  const isRough = (/** @type {string} */ key) =>
    ["heap", "allocator"].includes(key) && peak.heap_error > peak.bytes / 400;
  /** @type {TableColumn<Memory["parts"][number]>[]} */
  const columns = [
    valueColumn("Size", ({ key }) => peak.parts[key], "bytes", peak.bytes),
    {
      title: "What",
      class: "sentence",
      value: ({ key, title }) => title + (isRough(key) ? ` (±${formatBytes(2 * peak.heap_error)})` : ""),
    },
  ];
  return card(
    "Resident memory",
    cardHint(`${formatBytes(peak.bytes)} near its peak, ${formatDuration(peak.time_ms * 1e6)} into the run`),
    residentChart(context, Math.min(widestChart, innerWidth - 100)),
    table({ name: "Resident memory near its peak", columns, rows, defaultSort: "Size" }),
  );
}

/** @type {(model: Model, leaks: Leaks) => HTMLElement} */
function leaksCard(model, leaks) {
  /** @type {(bytes: number, objects: number) => string} */
  const amount = (bytes, objects) => `${counted(bytes, "byte")} in ${counted(objects, "block")}`;
  const sentences = [
    leaks.objects > 0 ? `Leaked: ${amount(leaks.bytes, leaks.objects)}.` : "No leaks were found.",
    `Still reachable at exit: ${amount(leaks.reachable_bytes, leaks.reachable_objects)}.`,
    leaks.suppressed_objects > 0 &&
      `Suppressed: ${amount(leaks.suppressed_bytes, leaks.suppressed_objects)}.`,
  ];
  /** @param {Leak} leak */
  const notes = ({ labels, bytes, indirect_bytes }) =>
    [
      ...Object.entries(labels).map(([key, value]) => `${shorten(key, 40)} = ${shorten(value, 40)}`),
      ...(bytes > 0 && indirect_bytes === bytes ? ["only other leaked blocks point to these"] : []),
    ].join(", ");
  /** @type {TableColumn<Leak>[]} */
  const columns = [
    valueColumn("Bytes", (leak) => leak.bytes, "bytes", leaks.bytes),
    valueColumn("Blocks", (leak) => leak.objects, "count"),
    siteColumn(model, "leaked_space"),
    { title: "Labels", class: "text", value: notes },
  ];
  return card(
    "Leaks",
    html("p", {}, sentences.filter(Boolean).join(" ")),
    leaks.largest.length > 0 && table({ name: "Leaks", columns, rows: leaks.largest, limit: 8 }),
  );
}

/** @type {(model: Model, memory: Memory) => HTMLElement} */
function allocationsCard(model, { stacks, isSampled }) {
  /** @type {TableColumn<Allocations>[]} */
  const columns = [
    valueColumn("Blocks", (stack) => stack.objects, "count"),
    valueColumn("Bytes", (stack) => stack.bytes, "bytes"),
    { title: "Temporary", value: (stack) => formatShare(stack.temporary_objects, stack.objects) },
    { title: "Sizes", class: "text", value: (stack) => describeSpread(stack.sizes, formatBytes) },
    {
      title: "Lifetimes",
      class: "text",
      value: (stack) => describeSpread(stack.lifetimes_ns, formatDuration) || "never freed",
    },
    siteColumn(model, "alloc_space"),
  ];
  return card(
    "Allocations by stack",
    cardHint(`${isSampled ? "Estimated from samples. " : ""}Each range holds 90% of the blocks`),
    table({ name: "Allocations by stack", columns, rows: stacks, limit: 8 }),
  );
}

/**
 * They are of the whole run, whatever the filters.
 * @param {BareContext} context
 */
export function memoryCards(context) {
  const { model } = context;
  const { memory } = model.data;
  return [
    memory?.leaks && leaksCard(model, memory.leaks),
    memory?.resident && residentCard(context, memory, memory.resident),
    !!memory?.stacks.length && allocationsCard(model, memory),
  ];
}
