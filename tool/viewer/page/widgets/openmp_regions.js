import { searchFor } from "#page/data/model.js";
import { formatShare, shorten } from "#page/format.js";
import { card, cardHint } from "#page/widgets/controls.js";
import { table, valueColumn } from "#page/widgets/table.js";
/** @import { OpenMpRegion } from "#page/data/types.js" */
/** @import { State } from "#page/state.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

/** @type {(region: OpenMpRegion) => string} */
const title = ({ name, file, line }) => (file ? `${name} at ${file.replace(/^.*\//, "")}:${line}` : name);

/** @type {(regions: OpenMpRegion[], state: State) => HTMLElement} */
export function openMpCard(regions, state) {
  const finds = searchFor(state.search);
  /** @type {TableColumn<OpenMpRegion>[]} */
  const columns = [
    { title: "Region", class: "name", value: title, show: (row) => shorten(title(row)) },
    valueColumn("Runs", (row) => row.count, "count"),
    valueColumn("Threads", (row) => row.threads, "count"),
    valueColumn("Wall", (row) => row.wall_ns, "nanoseconds"),
    valueColumn("Work", (row) => row.work_ns, "nanoseconds"),
    valueColumn("Spinning", (row) => row.spin_ns, "nanoseconds"),
    {
      title: "Imbalance",
      value: (row) => row.imbalance_ns / (row.busiest_ns || 1),
      show: (row) => formatShare(row.imbalance_ns, row.busiest_ns || 1),
    },
  ];
  return card(
    "OpenMP regions",
    cardHint("For the whole run, whatever the filters. Spinning is charged to no task."),
    table({
      name: "OpenMP regions",
      columns,
      rows: regions.filter((row) => finds(title(row))),
      sort: state.sort,
      defaultSort: "Work",
      limit: 20,
    }),
  );
}
