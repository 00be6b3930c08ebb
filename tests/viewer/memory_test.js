// Resident memory, leaks and waste in the page, on a real recording. `pprofkit report` is the judge.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import { folder, goBack, onPage, openView, press, shownCosts, tableRows, valueOf } from "./browser.js";
import { pprofkit, reportedCosts, savedPage } from "./programs.js";

const megabyte = 2 ** 20;
fs.writeFileSync(
  path.join(folder, "phases.c"),
  `#include <stdlib.h>
   #include <string.h>
   #include <unistd.h>
   void* volatile kept;
   void load_index(void) { kept = memset(malloc(20 << 20), 1, 20 << 20); }
   void fill_cache(void) { kept = memset(malloc(40 << 20), 1, 40 << 20); }
   void lose(void) { kept = malloc(1000); }
   void format(void) { free(kept = malloc(3000)); }
   int main(void) {
     for (int i = 0; i < 7; ++i) lose();
     for (int i = 0; i < 20000; ++i) format();
     load_index();
     sleep(1);
     free(kept);
     fill_cache();
     sleep(1);
   }`,
);
execFileSync("cc", ["-g", "phases.c", "-o", "phases"], { cwd: folder });
const run = path.join(folder, "run");
pprofkit(["record", "--quiet", "--leaks", "-o", run, "--", "./phases"], { cwd: folder });
const { memory } = JSON.parse(fs.readFileSync(path.join(run, "run.json"), "utf8"));
const address = savedPage([run]);

const bars = (page) => page.getByLabel("Resident memory over time").locator(".interval");
const chip = (page) => page.locator(".chip", { hasText: "moment" });
const costsAt = ({ time_ms }) =>
  reportedCosts([`--tagfocus=moment=^${time_ms}$`, path.join(run, "moments.pprof")], "B");

test("a moment picked in the chart shows what was resident then", () =>
  onPage(`${address}#view=flame&type=mem.resident_space`, async (page) => {
    const peak = await shownCosts(page);
    assert.deepEqual(peak, reportedCosts(["--resident_space", run], "B"));
    assert.ok(peak.get("fill_cache")[0] >= 40 * megabyte && !peak.has("load_index"));
    assert.deepEqual(
      await bars(page).evaluateAll((all) => all.map((bar) => Number(bar.dataset.value))),
      memory.moments.map(({ bytes }) => bytes),
    );

    const early = memory.moments.findLastIndex(({ parts }) => Math.round(parts.heap / megabyte) === 20);
    assert.ok(early >= 0);
    await bars(page).nth(early).click();
    const then = await shownCosts(page);
    assert.deepEqual(then, costsAt(memory.moments[early]));
    assert.ok(then.get("load_index")[0] >= 20 * megabyte - 8192 && !then.has("fill_cache"));
    assert.equal(await page.getByLabel("Group by").locator("option", { hasText: "moment" }).count(), 0);

    await press(page, "ArrowRight");
    assert.equal(await valueOf(page.locator(".total")), memory.moments[early + 1].bytes);
    await goBack(page);
    await page.locator(`.total[data-value="${memory.moments[early].bytes}"]`).waitFor();
    await openView(page, "Functions");
    assert.deepEqual(await shownCosts(page), then);
    await chip(page).getByRole("button").click();
    assert.deepEqual(await shownCosts(page), peak);
  }));

test("the arrow keys start from the peak", () =>
  onPage(`${address}#view=overview&type=mem.resident_space`, async (page) => {
    const sizes = memory.moments.map(({ bytes }) => bytes);
    await press(page, "2", "ArrowLeft");
    assert.match(
      page.url(),
      new RegExp(`moment=${memory.moments[sizes.indexOf(Math.max(...sizes)) - 1].time_ms}\\b`),
    );
  }));

test("a comparison gives no verdict on a peak, which depends on timing", () =>
  onPage(
    `${savedPage(["-o", path.join(folder, "twice.html"), "--base", run, run])}#type=mem.resident_space`,
    async (page) => {
      assert.match(
        await page.locator(".comparison").textContent(),
        /in the base\. A peak varies with timing/,
      );
    },
  ));

test("a moment does not apply to another sample type", () =>
  onPage(`${address}#view=flame&type=mem.alloc_space&moment=${memory.moments[0].time_ms}`, async (page) => {
    assert.deepEqual(await shownCosts(page), reportedCosts(["--alloc_space", run], "B"));
    assert.equal((await bars(page).count()) + (await chip(page).count()), 0);
  }));

test("the overview has the breakdown, the leaks and the waste, and leads to their lines", () =>
  onPage(`${address}#view=overview`, async (page) => {
    const parts = await tableRows(page, "Resident memory near its peak");
    assert.deepEqual(parts[0], [memory.resident.parts.heap, "heap blocks in use"]);
    assert.equal(
      parts.reduce((sum, [bytes]) => sum + bytes, 0),
      memory.resident.bytes,
    );
    assert.deepEqual(await tableRows(page, "Leaks"), [[7000, 7, "lose at phases.c:7", ""]]);
    const [blocks, bytes, temporary, sizes, , site] = (await tableRows(page, "Allocations by stack"))[0];
    assert.deepEqual([blocks, bytes, site], [20_000, 60_000_000, "format at phases.c:8"]);
    assert.match(`${temporary} ${sizes}`, /^100(\.0)?% 2(\.00)? ki?B to 4(\.00)? ki?B$/i);
    assert.match(await page.getByLabel("Freed at once").textContent(), /format at phases.c:8.*20,000 blocks/);

    await page.getByRole("link", { name: "lose at phases.c:7" }).first().click();
    await page.locator('main[data-view="source"]').waitFor();
    assert.equal(await valueOf(page.locator(".total")), 7000);
  }));

test("a run whose moments are lost still opens, and says so", () => {
  const copy = path.join(folder, "copy");
  fs.cpSync(run, copy, { recursive: true, filter: (file) => !file.endsWith("moments.pprof") });
  return onPage(`${savedPage([copy])}#view=overview`, async (page) => {
    assert.match(await page.getByLabel("Warnings").textContent(), /moments\.pprof/);
    assert.equal((await tableRows(page, "Leaks")).length, 1);
  });
});
