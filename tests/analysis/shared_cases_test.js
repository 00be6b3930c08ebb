// The page's side of shared_cases.json.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { distributionOf } from "#page/data/distribution.js";
import { countedIntervals } from "#page/data/selection.js";
import { formatBytes, formatDuration } from "#page/format.js";

const cases = JSON.parse(readFileSync(new URL("shared_cases.json", import.meta.url), "utf8"));

function testEach(name, check) {
  test(name, () => {
    assert.ok(cases[name].length > 0);
    cases[name].forEach(check);
  });
}

testEach("durations", ([value, text]) => assert.equal(formatDuration(value), text.replace("us", "µs")));

testEach("sizes", ([value, text]) => assert.equal(formatBytes(value), text));

testEach("distributions", ({ values, buckets, ...figures }) => {
  const histogram = buckets.map(([upper, count]) => ({ upper, count }));
  assert.deepEqual(distributionOf(Float64Array.from(values)), { ...figures, histogram });
});

testEach("intervals", ({ kind, values, sum }) => {
  const profile = {
    types: [{ kind }],
    intervals: values.map((_, i) => [i, i + 1]),
    rows: { interval: values.map((_, i) => i), values: [values] },
  };
  const counted = countedIntervals({ profile, column: 0 }, null);
  assert.equal(
    values.filter((_, i) => counted[i]).reduce((a, b) => a + b),
    sum,
  );
});
