// The same figures as tool/analysis/histogram.cpp gives for a whole run, so that a filter that keeps every task
// changes nothing. tests/analysis/shared_cases.json holds both to that.
/** @import { Distribution } from "#page/data/types.js" */

const percentileBits = 8;
const histogramBits = 3;

/**
 * A bucket holds the values that have the same leading bits.
 * @type {(sorted: Float64Array, bits: number) => {upper: number, count: number, total: number}[]}
 */
function bucketsOf(sorted, bits) {
  const buckets = [];
  let bucket = { upper: -1, count: 0, total: 0 };
  for (const value of sorted) {
    if (value > bucket.upper) {
      const width = 2 ** Math.max(value.toString(2).length - bits, 0);
      bucket = { upper: value - (value % width) + width - 1, count: 0, total: 0 };
      buckets.push(bucket);
    }
    bucket.count++;
    bucket.total += value;
  }
  return buckets;
}

/** @type {(values: Float64Array) => Distribution} */
export function distributionOf(values) {
  const sorted = values.map((value) => Math.max(value, 0)).sort();
  const buckets = bucketsOf(sorted, percentileBits);
  const percentile = (/** @type {number} */ rank) => {
    const value = sorted[Math.ceil((sorted.length * rank) / 100) - 1];
    const bucket = buckets.find(({ upper }) => upper >= value);
    return bucket ? Math.floor(bucket.total / bucket.count) : 0;
  };
  return {
    total: buckets.reduce((sum, { total }) => sum + total, 0),
    p50: percentile(50),
    p99: percentile(99),
    max: sorted.at(-1) ?? 0,
    histogram: bucketsOf(sorted, histogramBits).map(({ upper, count }) => ({ upper, count })),
  };
}
