// The keyboard's place on the timeline.
import { clamp } from "#page/dom.js";
import { itemAt } from "#page/timeline/lanes.js";
/** @import { Lane } from "#page/data/types.js" */
/** @import { Layout, Row } from "#page/timeline/layout.js" */

/** @typedef {{row: Row & {lane: Lane}, item: number, begin: number, end: number}} Cursor */

/** @param {Layout} layout */
const rowsWithItems = ({ groups }) =>
  /** @type {Cursor["row"][]} */ (
    groups.flatMap(({ rows }) => rows.filter(({ lane }) => lane?.begin.length))
  );

/** @type {(row: Cursor["row"], item: number) => Cursor} */
const cursorAt = (row, item) => ({ row, item, begin: row.lane.begin[item], end: row.lane.end[item] });

/**
 * The item nearest to the time, so many rows further down. Without a cursor, in the first row.
 * @type {(layout: Layout, from: Cursor | null, rows: number, time: number) => Cursor | null}
 */
export function moveAcrossRows(layout, from, rows, time) {
  const all = rowsWithItems(layout);
  const at = all.findIndex(({ lane }) => lane === from?.row.lane);
  const row = all[at < 0 ? 0 : clamp(at + rows, 0, all.length - 1)];
  return row ? cursorAt(row, itemAt(row.lane, time, Infinity)) : null;
}

/** @type {(from: Cursor, items: number) => Cursor} */
export const moveAlongRow = ({ row, item }, items) =>
  cursorAt(row, clamp(item + items, 0, row.lane.begin.length - 1));
