import { html } from "#page/dom.js";
import { formatDuration, formatShare } from "#page/format.js";
/** @import { TimeSplit } from "#page/data/types.js" */

/** @type {[name: string, color: string][]} */
export const timeParts = [
  ["running", "running"],
  ...["runnable", "lock", "condition", "io", "sleep", "other", "queued"].map(
    (name) => /** @type {[string, string]} */ ([name, `wait-${name}`]),
  ),
];

/**
 * A bar of where the wall time went.
 * @param {TimeSplit} time
 */
export function timeSplitBar(time) {
  const parts = timeParts
    .map(([name, color]) => ({ name, color, ns: time[`${name}_ns`] }))
    .filter(({ ns }) => ns > 0);
  const total = parts.reduce((sum, { ns }) => sum + ns, 0);
  const lines = parts.map(({ name, ns }) => `${name}: ${formatDuration(ns)} (${formatShare(ns, total)})`);
  if (time.estimated_ns > 0) {
    lines.push(`The kind of ${formatDuration(time.estimated_ns)} of the waiting is an estimate.`);
  }
  return html(
    "span",
    { class: "time-split", role: "img", title: lines.join("\n"), "aria-label": lines.join("; ") },
    parts.map(({ name, color, ns }) =>
      html("i", {
        "data-part": name,
        "data-value": ns,
        style: `flex:${ns / total};background:var(--${color})`,
      }),
    ),
  );
}
