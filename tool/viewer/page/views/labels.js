import { labelCosts } from "#page/data/costs.js";
import { plus, totalOf } from "#page/data/estimate.js";
import { searchFor } from "#page/data/model.js";
import { selectStates } from "#page/data/states.js";
import { html } from "#page/dom.js";
import { shorten } from "#page/format.js";
import { go, hasLabel, toggleLabel } from "#page/state.js";
import { button, card, cardHint, caveats, emptyState, link } from "#page/widgets/controls.js";
import { estimateColumn } from "#page/widgets/estimates.js";
import { openMpCard } from "#page/widgets/openmp_regions.js";
import { table, valueColumn } from "#page/widgets/table.js";
/** @import { BareContext, Context } from "#page/context.js" */
/** @import { LabelCost } from "#page/data/costs.js" */
/** @import { StateRow } from "#page/data/states.js" */
/** @import { State } from "#page/state.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

/** @type {(state: State, key: string, value: string) => HTMLElement} */
const filterButton = (state, key, value) =>
  button(shorten(value || "(none)"), () => go(toggleLabel(state, key, value)), {
    "data-key": `${key}=${value}`,
    "aria-pressed": hasLabel(state, key, value),
    class: value ? "" : "absent",
    title: "Filter every view by this",
  });

/** @type {(context: Context, key: string, values: LabelCost[]) => HTMLElement} */
function keyCard({ model, state, metric, selection, matches }, key, values) {
  const all = { ...totalOf(selection), value: selection.weight.reduce((sum, weight) => sum + weight, 0) };
  const rest = values.reduce((left, { estimate }) => plus(left, estimate, -1), all);
  const rows = rest.value > 0 ? [...values, { value: "", cost: rest.value, estimate: rest }] : values;
  /** @type {TableColumn<LabelCost>[]} */
  const columns = [
    estimateColumn({ metric, selection }, metric.title, (row) => row.estimate),
    {
      title: "Value",
      class: "name",
      value: (row) => row.value,
      show: (row) => filterButton(state, key, row.value),
    },
  ];
  return card(
    shorten(key, 60),
    link(
      "Group the flame graph",
      { view: "flame", group: key, direction: "", zoom: [] },
      { class: "action" },
    ),
    table({
      name: `Label ${key}`,
      columns,
      rows: matches ? rows.filter(({ value }) => matches(model.idOf(value))) : rows,
      limit: 10,
      rowAttributes: ({ value }) => ({ class: hasLabel(state, key, value) && "selected" }),
    }),
  );
}

/** @param {BareContext} context */
function statesCard({ model, state }) {
  const selected = selectStates(model, state);
  const finds = searchFor(state.search);
  const hasCosts = selected.rows.some((row) => row.cpu_ns !== undefined);
  /** @type {(TableColumn<StateRow> | false)[]} */
  const columns = [
    { title: "Key", class: "text", value: (row) => shorten(row.key, 40) },
    {
      title: "State",
      class: "name",
      value: (row) => row.value,
      show: (row) => filterButton(state, row.key, row.value),
    },
    valueColumn("Entries", (row) => row.entries, "count"),
    hasCosts && valueColumn("CPU", (row) => row.cpu_ns ?? 0, "nanoseconds"),
    valueColumn("Wall", (row) => row.wall_ns, "nanoseconds"),
    hasCosts && valueColumn("Allocated", (row) => row.allocated_bytes ?? 0, "bytes"),
  ];
  return card(
    "States",
    cardHint(selected.source),
    caveats(selected.caveats),
    table({
      name: "States",
      columns: columns.filter((column) => column !== false),
      rows: selected.rows.filter(({ value }) => finds(value)),
      sort: state.sort,
      defaultSort: hasCosts ? "CPU" : "Wall",
      limit: 20,
    }),
  );
}

/** @param {BareContext} context */
export function labelsView(context) {
  const { model, metric, selection } = context;
  const states = model.data.run?.states ?? [];
  const regions = model.data.run?.openmp_regions ?? [];
  const cards =
    metric && selection
      ? labelCosts(model, selection)
          .filter(({ key, values }) => key !== "pid" || values.length > 1)
          .map(({ key, values }) => keyCard({ ...context, metric, selection }, key, values))
      : [];
  if (cards.length + states.length + regions.length === 0) {
    return [
      emptyState("No labelled samples", "Add labels with LABEL in profiling_add, or with pprofkit::Label."),
    ];
  }
  return [
    html(
      "div",
      { class: "sheet", "data-key": "labels" },
      states.length > 0 && statesCard(context),
      regions.length > 0 && openMpCard(regions, context.state),
      html("div", { class: "cards" }, cards),
    ),
  ];
}
