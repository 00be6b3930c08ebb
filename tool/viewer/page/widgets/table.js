import { html } from "#page/dom.js";
import { formatCount, formatShare, formatValue } from "#page/format.js";
import { go } from "#page/state.js";
import { moveByArrows } from "#page/widgets/arrow_keys.js";
import { button } from "#page/widgets/controls.js";
/** @import { Attributes, Child } from "#page/dom.js" */

/**
 * @template Row
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {(row: Row) => number | string} value What it is sorted by.
 * @property {(row: Row) => Child | Child[]} [show]
 * @property {string} [class] "text", "name" and "sentence" are aligned left.
 * @property {(row: Row) => number} [fill] From 0 to 1: the length of a bar behind the cell.
 */

/**
 * By table, so that a redraw does not take away the rows that were asked for.
 * @type {Map<string, number>}
 */
const shownRows = new Map();

/**
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number} value
 * @param {string} unit
 * @param {number} [whole] Adds the share of this, with a bar.
 * @returns {TableColumn<Row>}
 */
export function valueColumn(title, value, unit, whole) {
  const text = (/** @type {Row} */ row) => formatValue(value(row), unit);
  if (whole === undefined) {
    return { title, value, show: text };
  }
  return {
    title,
    value,
    class: "share",
    show: (row) => [text(row), html("small", {}, formatShare(value(row), whole))],
    fill: (row) => Math.abs(value(row)) / whole,
  };
}

/**
 * @template Row
 * @param {TableColumn<Row>} column
 * @param {Row} row
 */
function cell(column, row) {
  const value = column.value(row);
  const attributes = {
    class: column.class,
    "data-value": typeof value === "number" && value,
    style: column.fill && `--fill:${(100 * Math.min(1, column.fill(row) || 0)).toFixed(1)}%`,
  };
  return html("td", attributes, column.show ? column.show(row) : String(value));
}

/** @type {(a: number | string, b: number | string) => number} */
const compare = (a, b) =>
  typeof a === "number" && typeof b === "number"
    ? Math.abs(a) - Math.abs(b)
    : String(a).localeCompare(String(b));

/**
 * @template Row
 * @param {object} options
 * @param {string} options.name
 * @param {TableColumn<Row>[]} options.columns
 * @param {Row[]} options.rows
 * @param {string} [options.sort] As in the state. Without it, the rows keep their order.
 * @param {string} [options.defaultSort]
 * @param {number} [options.limit] How many rows to show at first.
 * @param {(row: Row) => Attributes} [options.rowAttributes]
 */
export function table({ name, columns, rows, sort, defaultSort, limit = 100, rowAttributes }) {
  const columnOf = (/** @type {string | undefined} */ order) =>
    columns.find(({ title }) => title === order?.replace(/^\+/, ""));
  const order = columnOf(sort) ? sort : defaultSort;
  const sorted = columnOf(order);
  const sign = order?.startsWith("+") ? 1 : -1;
  const ordered = sorted ? [...rows].sort((a, b) => sign * compare(sorted.value(a), sorted.value(b))) : rows;

  /** @param {TableColumn<Row>} column */
  const heading = (column) => {
    const ascending = column === sorted ? sign < 0 : ["text", "name"].includes(column.class ?? "");
    const sortBy = () => go({ sort: (ascending ? "+" : "") + column.title });
    const direction = column === sorted && (sign > 0 ? "ascending" : "descending");
    return html(
      "th",
      { scope: "col", class: column.class, "aria-sort": direction || undefined },
      sort === undefined
        ? column.title
        : button(column.title, sortBy, { "data-key": `${name} ${column.title}` }),
    );
  };

  const body = html("tbody");
  const onRowsAdded = moveByArrows(body);
  const onMore = () => {
    showMore(500);
    shownRows.set(name, body.rows.length);
  };
  const more = button("", onMore, { class: "more", "data-key": `more ${name}` });
  /** @param {number} count */
  const showMore = (count) => {
    for (const row of ordered.slice(body.rows.length, body.rows.length + count)) {
      const cells = columns.map((column) => cell(column, row));
      body.append(html("tr", rowAttributes?.(row), cells));
    }
    onRowsAdded();
    const left = ordered.length - body.rows.length;
    more.textContent = `Show more (${formatCount(left)} left)`;
    more.hidden = left === 0;
  };
  showMore(Math.max(limit, shownRows.get(name) ?? 0));
  const head = html("thead", {}, html("tr", {}, columns.map(heading)));
  return html(
    "div",
    { class: "table", "data-key": name },
    html("table", { "aria-label": name }, head, body),
    more,
    rows.length === 0 && html("p", { class: "hint" }, "Nothing matches."),
  );
}
