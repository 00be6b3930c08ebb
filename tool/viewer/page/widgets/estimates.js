// Sampled figures, each with its error and its samples.
import { errorOf, shareErrorOf } from "#page/data/estimate.js";
import { html } from "#page/dom.js";
import { counted, formatEstimate, formatShare } from "#page/format.js";
/** @import { Context } from "#page/context.js" */
/** @import { Estimate } from "#page/data/estimate.js" */
/** @import { TableColumn } from "#page/widgets/table.js" */

/** @typedef {Pick<Context, "metric" | "selection">} Sampled */

/** @type {(context: Sampled, estimate: Estimate) => {value: string, margin: string, share: string}} */
export function wordsFor({ metric, selection }, estimate) {
  const error = errorOf(selection, estimate);
  const [value, margin] = formatEstimate(estimate.value, error, metric.unit);
  return {
    value,
    margin,
    share: formatShare(estimate.value, selection.total, shareErrorOf(selection, estimate)),
  };
}

/** @param {Estimate} estimate */
export const countSamples = ({ samples }) => counted(Math.round(samples), "sample");

/** @type {(context: Sampled, estimate: Estimate) => string} */
export function describeEstimate(context, estimate) {
  const { value, margin, share } = wordsFor(context, estimate);
  return margin ? `${value} ${margin} (${share}, ${countSamples(estimate)})` : `${value} (${share})`;
}

/** @type {(context: Sampled, estimate: Estimate) => (string | HTMLElement | false)[]} */
export function showEstimate(context, estimate) {
  const { value, margin } = wordsFor(context, estimate);
  const attributes = {
    class: "margin",
    "data-error": errorOf(context.selection, estimate),
    title: `A 95% interval, from ${countSamples(estimate)}`,
  };
  return [value, margin !== "" && html("span", attributes, margin)];
}

/**
 * @template Row
 * @param {Sampled} context
 * @param {string} title
 * @param {(row: Row) => Estimate} estimate
 * @returns {TableColumn<Row>}
 */
export const estimateColumn = (context, title, estimate) => ({
  title,
  class: "share",
  value: (row) => estimate(row).value,
  show: (row) => [
    ...showEstimate(context, estimate(row)),
    html("small", {}, wordsFor(context, estimate(row)).share),
  ],
  fill: (row) => Math.abs(estimate(row).value) / context.selection.total,
});
