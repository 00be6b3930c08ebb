// How the exact tables of tasks and states follow the filters. make_fixtures.cpp describes the run.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

import { folder, onPage, openView, tableRows } from "./browser.js";
import { makeFixtures, savedPage } from "./programs.js";

const ms = 1e6;
makeFixtures(folder);
const requests = path.join(folder, "requests");
const traced = savedPage([requests]);

function pageOfCopy(name, change) {
  const copy = path.join(folder, name);
  fs.cpSync(requests, copy, { recursive: true });
  change(copy);
  return savedPage([copy]);
}

const range = (from, to) => `range=${from * ms}_${to * ms}`;
const notes = async (page) => (await page.getByRole("note").allTextContents()).join(" ");

/** From each name to its count and its milliseconds of CPU. */
async function tasks(page, filters) {
  await page.goto(`${page.url().split("#")[0]}#view=tasks&${filters}`);
  const rows = await tableRows(page, "Tasks");
  return Object.fromEntries(rows.map(([name, count, cpu]) => [name, [count, cpu / ms]]));
}

async function states(page, filters) {
  await page.goto(`${page.url().split("#")[0]}#view=labels&${filters}`);
  return (await tableRows(page, "States")).map(([, ...cells]) => cells);
}

const allTasks = { Get: [15, 150], Put: [5, 60] };
const allStates = [
  ["reading", 2, 7 * ms, 2000 * ms, 0],
  ["writing", 2, 5 * ms, 3000 * ms, 0],
];

test("tasks follow labels and the range", () =>
  onPage(traced, async (page) => {
    assert.deepEqual(await tasks(page, ""), allTasks);
    assert.deepEqual(await tasks(page, range(0, 3000)), allTasks);
    assert.deepEqual(await tasks(page, "label.task=Put"), { Put: [5, 60] });
    assert.deepEqual(await tasks(page, "label.pid=7&search=^p.t"), { Put: [5, 60] });
    assert.deepEqual(await tasks(page, range(305, 500)), { Get: [1, 3], Put: [1, 4] });
    assert.deepEqual(await tasks(page, `label.tenant=a&${range(0, 1050)}`), { Get: [3, 18], Put: [2, 12] });

    assert.deepEqual(await tasks(page, "label.tenant=b"), { Get: [10, 100] });
    const [row] = await tableRows(page, "Tasks");
    assert.deepEqual(row.slice(3), [9 * ms, 19 * ms, 18 * ms, 38 * ms, 38 * ms, 100]);
    const bars = page.getByLabel("Histogram of Wall time").locator(".bar");
    assert.equal(
      await bars.evaluateAll((all) => all.reduce((sum, bar) => sum + Number(bar.dataset.value), 0)),
      10,
    );
    assert.deepEqual((await tableRows(page, "Slowest"))[0].slice(1), [38 * ms, 19 * ms, 10, "tenant=b"]);
    assert.equal(await notes(page), "");

    await page.goto(`${traced}#view=tasks&label.tenant=c`);
    await page.getByText("No task passes the filters").waitFor();
  }));

test("the overview's slowest task follows the range, and its memory says that it does not", () =>
  onPage(`${traced}#view=overview&${range(0, 750)}`, async (page) => {
    assert.match(await page.getByLabel("Slowest task").textContent(), /Get14.0 ms, with 7.00 ms of CPU/);
    assert.match(await notes(page), /For the whole run.*Allocated bytes/);
  }));

test("every task opens on the timeline, however long the machine has been up", () =>
  onPage(`${traced}#view=tasks&taskName=Put`, async (page) => {
    for (const [row, cpu] of [20, 16, 12, 8, 4].entries()) {
      await page.locator("tr.opens").nth(row).click();
      assert.match(await page.getByLabel("Selected task").textContent(), new RegExp(`CPU ${cpu}\\.0`));
      await openView(page, "Tasks");
    }
  }));

test("states follow their own key, the thread and the range", () =>
  onPage(traced, async (page) => {
    assert.deepEqual(await states(page, ""), allStates);
    assert.deepEqual(await states(page, "label.conn=writing"), [allStates[1]]);
    assert.deepEqual(await states(page, "label.thread=worker"), [["writing", 1, 2000 * ms]]);
    assert.deepEqual(await states(page, range(400, 1200)), [
      ["writing", 2, 900 * ms],
      ["reading", 0, 100 * ms],
    ]);
    assert.deepEqual(await states(page, `${range(400, 1200)}&thread=1`), [["writing", 1, 200 * ms]]);
    assert.equal(await notes(page), "");
  }));

test("a filter that neither can follow is named", () =>
  onPage(traced, async (page) => {
    assert.deepEqual(await tasks(page, "label.phase=parse&label.conn=reading&focus=main"), allTasks);
    assert.match(await notes(page), /^Not filtered by phase, conn, or function:/);
    assert.deepEqual(await states(page, "label.tenant=a"), allStates);
    assert.match(await notes(page), /^Not filtered by tenant:/);
  }));

test("without a trace the totals say that they are the whole run's, and the slowest are still filtered", () =>
  onPage(
    pageOfCopy("untraced", (copy) => fs.rmSync(path.join(copy, "trace.pftrace"))),
    async (page) => {
      assert.deepEqual(await tasks(page, "label.tenant=a"), allTasks);
      assert.match(await notes(page), /^Not filtered by tenant: that takes a trace/);
      assert.equal((await tableRows(page, "Slowest")).length, 5);
      assert.deepEqual(await states(page, "label.thread=worker"), allStates);
      assert.match(await notes(page), /^Not filtered by thread: that takes a trace/);
    },
  ));

test("a merged trace is not counted", () =>
  onPage(pathToFileURL(path.join(requests, "merged.html")).href, async (page) => {
    assert.deepEqual(await tasks(page, range(0, 1000)), allTasks);
    assert.match(await notes(page), /^Not filtered by the range: the trace was merged/);
    assert.deepEqual(await states(page, range(0, 1000)), allStates);
    assert.match(await notes(page), /^Not filtered by the range: the trace was merged/);
  }));

test("a trace that lacks some of the run's tasks says so", () => {
  const addTasks = (copy) => {
    const file = path.join(copy, "run.json");
    fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace(/"count": ?15/, '"count": 995'));
  };
  return onPage(pageOfCopy("partial", addTasks), async (page) => {
    assert.deepEqual(await tasks(page, "label.tenant=b"), { Get: [10, 100] });
    assert.equal(await notes(page), "The trace holds only 20 of the run's 1,000 tasks.");
  });
});

test("a trace alone has a table of tasks", () =>
  onPage(
    pageOfCopy("bare", (copy) => fs.rmSync(path.join(copy, "run.json"))),
    async (page) => assert.deepEqual(await tasks(page, ""), allTasks),
  ));

test("OpenMP regions show their imbalance and spinning, and say that they follow no filter", () =>
  onPage(`${traced}#view=labels&${range(0, 1000)}`, async (page) => {
    assert.deepEqual(await tableRows(page, "OpenMP regions"), [
      ["solve._omp_fn.0 at solve.c:12", 3, 4, 90 * ms, 240 * ms, 70 * ms, 0.25],
    ]);
    assert.match(await page.locator("main").innerText(), /whatever the filters/);
  }));
