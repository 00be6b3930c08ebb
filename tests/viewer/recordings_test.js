// The page on real recordings of the examples, with `pprofkit report` as the judge of its numbers. A busy
// machine decides what gets sampled, so the expected values come from the same files.
import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import readline from "node:readline";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import {
  dragAcross,
  folder,
  onPage,
  openEveryView,
  openView,
  shownCosts,
  tableRows,
  valueOf,
} from "./browser.js";
import { buildFolder, pprofkit, reportedCosts, savedPage, start } from "./programs.js";

const [server, machine, fractal] = ["server", "machine", "fractal"].map((name) => path.join(folder, name));

const recording = (modes, output, example, ...words) => [
  ...["record", "--quiet", "--mode", modes, "-o", output],
  ...["--source-root", fileURLToPath(new URL("../../examples", import.meta.url))],
  ...["--", path.join(buildFolder, "tests/viewer/examples", example), ...words],
];

async function recordServer(output, reports) {
  const { found, stop } = await start(recording("cpu,mem,wall,trace", output, "rpc-server"), /port (\d+)/);
  const socket = net.connect(Number(found[1]), "127.0.0.1");
  const answers = readline.createInterface(socket)[Symbol.asyncIterator]();
  const requests = [
    ...Array.from({ length: 100 }, (_, user) => `GetUser acme ${user}`),
    ...Array(reports).fill("Report initech 20000"),
  ];
  for (const request of requests) {
    socket.write(`${request}\n`);
    await answers.next();
  }
  socket.end();
  await answers.next();
  await stop();
}

await recordServer(`${server}-before`, 2);
await recordServer(server, 12);
fs.renameSync(`${server}-before`, path.join(server, "previous"));
const serverPage = savedPage([server]);
const runOf = (output) => JSON.parse(fs.readFileSync(path.join(output, "run.json"), "utf8"));
const reports = runOf(server).tasks.find(({ name }) => name === "Report");
// Allocations are sampled by size, so a function that allocates much is always seen.
const allocations = ["--mode=mem", "--alloc_space", server];
const sumOfSelf = (costs) => [...costs.values()].reduce((sum, [self]) => sum + self, 0);

/** The text of the timeline's first tooltip along the row with this title. */
async function tipOnRow(page, title) {
  await page.locator("[data-window]").waitFor();
  const row = await page.locator(".row-title").getByText(title, { exact: true }).first().boundingBox();
  const { x, width } = await page.locator("canvas").boundingBox();
  const tip = page.getByRole("tooltip");
  for (let across = 0; across < width && !(await tip.isVisible()); across += 5) {
    await page.mouse.move(x + across, row.y + 8);
  }
  return tip.textContent();
}

for (const colorScheme of ["light", "dark"]) {
  test(`every view of a server draws in the ${colorScheme} theme`, () =>
    onPage(
      serverPage,
      async (page) => {
        // Playwright cannot set Firefox's preference.
        if (
          !(await page.evaluate(
            (scheme) => matchMedia(`(prefers-color-scheme: ${scheme})`).matches,
            colorScheme,
          ))
        ) {
          await page.keyboard.press("t");
        }
        const check = async (title) => assert.equal(await page.locator(".empty").count(), 0, title);
        assert.deepEqual(await openEveryView(page, check), [
          "Overview",
          "Flame graph",
          "Functions",
          "Call graph",
          "Source",
          "Labels",
          "Tasks",
          "Timeline",
          "Compare",
        ]);
        assert.equal(await page.locator("html").getAttribute("data-theme"), colorScheme);
      },
      { colorScheme },
    ));
}

test("every function's cost equals the report's, for every sample type", () =>
  onPage(serverPage, async (page) => {
    for (const [id, unit] of [
      ["cpu.cpu", "ns"],
      ["wall.wall", "ns"],
      ["mem.alloc_space", "B"],
      ["mem.peak_space", "B"],
    ]) {
      const [mode, type] = id.split(".");
      const reported = reportedCosts([`--mode=${mode}`, `--sample_index=${type}`, server], unit);
      await page.getByLabel("Sample type").selectOption(id);
      assert.deepEqual(await shownCosts(page), reported, id);
      assert.equal(await valueOf(page.locator(".frame").first()), sumOfSelf(reported), id);
    }
  }));

test("labels equal the report's, and a click on one filters the other views", () =>
  onPage(`${serverPage}#view=labels&type=mem.alloc_space`, async (page) => {
    const tags = pprofkit(["report", "--tags", "--unit=B", "--tagshow=tenant", ...allocations]);
    const reported = [...tags.matchAll(/(\d+)B \(.*\): (\w+)/g)].map(([, cost, value]) => [
      Number(cost),
      value,
    ]);
    assert.equal(reported.length, 2);
    assert.deepEqual((await tableRows(page, "Label tenant")).slice(0, 2), reported);

    await page.getByRole("button", { name: "initech" }).click();
    await openView(page, "Functions");
    assert.deepEqual(
      await shownCosts(page),
      reportedCosts(["--tagfocus=tenant=initech", ...allocations], "B"),
    );
    await openView(page, "Tasks");
    const rows = await tableRows(page, "Tasks");
    assert.deepEqual(
      rows.map((row) => row.slice(0, 3)),
      [["Report", reports.count, reports.cpu_ns.total]],
    );
  }));

test("the cost of each source line equals the report's", () =>
  onPage(`${serverPage}#view=source&type=mem.alloc_space&fn=Service::report`, async (page) => {
    const listing = pprofkit(["report", "--list=^Service::report$", "--unit=B", ...allocations]);
    const lines = [...listing.matchAll(/^ *\S+ +(\d+)B +([1-9]\d*):(.*)$/gm)];
    assert.ok(lines.length > 0);
    for (const [, total, line, text] of lines) {
      const cells = page.locator(`[data-line="${line}"] td`);
      assert.equal(await valueOf(cells.nth(1)), Number(total));
      assert.equal(await cells.nth(3).textContent(), text);
    }
  }));

test("the changes from the previous run equal the report's", () =>
  onPage(`${serverPage}#view=compare&type=mem.alloc_space`, async (page) => {
    const changed = (rows) => new Map([...rows].filter(([, [self, total]]) => self !== 0 || total !== 0));
    const shown = (await tableRows(page, "Functions")).map(([self, total, , , name]) => [
      name,
      [self, total],
    ]);
    const reported = reportedCosts(["--diff_base", path.join(server, "previous"), ...allocations], "B");
    assert.ok(reported.get("Service::report")[1] > 0);
    assert.deepEqual(changed(shown), changed(reported));
  }));

test("the overview has the run's totals and findings", () =>
  onPage(`${serverPage}#view=overview`, async (page) => {
    const { totals, tasks } = runOf(server);
    assert.equal(await valueOf(page.locator('[data-title="CPU time"] b')), totals.cpu_ns);
    assert.equal(await valueOf(page.locator('[data-title="Slices"] b')), 2 * 12);
    assert.match(
      await page.locator('[aria-label="Biggest allocator"] a').textContent(),
      /^Service::report at service\.cpp:\d+$/,
    );
    const slowest = tasks.sort((a, b) => b.wall_ns.max - a.wall_ns.max)[0];
    assert.equal(await page.locator('[aria-label="Slowest task"] a').textContent(), slowest.name);
  }));

test("tasks are counted, and the slowest opens on the timeline", () =>
  onPage(`${serverPage}#view=tasks&taskName=Report`, async (page) => {
    const { count, cpu_ns, wall_ns } = reports;
    const rows = await tableRows(page, "Tasks");
    assert.deepEqual(rows.find(([name]) => name === "Report").slice(1, 3), [count, cpu_ns.total]);
    const bars = page.getByLabel("Histogram of Wall time").locator(".bar");
    assert.equal(
      await bars.evaluateAll((all) => all.reduce((sum, bar) => sum + Number(bar.dataset.value), 0)),
      count,
    );
    assert.equal((await tableRows(page, "Slowest"))[0][1], wall_ns.max);

    await page.locator("tr.opens").first().click();
    assert.match(await page.getByLabel("Selected task").textContent(), /^Report.*tenant initech/);
    await page.getByText("Select its range").click();
    const [begin, end] = /range=(\d+)_(\d+)/.exec(page.url()).slice(1);
    assert.equal(end - begin, wall_ns.max);
  }));

test("the timeline has a server's threads, counters, logs and waits", () =>
  onPage(`${serverPage}#view=timeline`, async (page) => {
    const names = await page.locator(".group > :first-child, .row-title").allTextContents();
    for (const name of [
      "CPU use",
      "Live heap",
      "Threads",
      "queue",
      "Tasks",
      "worker-1",
      "connection",
      "log",
      "scopes",
    ]) {
      assert.ok(names.includes(name), name);
    }
    await page.getByLabel("Sample type").selectOption("wall.wall");
    await dragAcross(page, page.locator("canvas"), 0.001, 0.999, 10);
    await page.getByLabel("Selected range").getByText("wait = condition").waitFor();
  }));

test("with no function chosen the timeline comes from samples, and ranges add up to the whole", async () => {
  pprofkit(recording("trace", fractal, "mandelbrot", "single", "1400", path.join(folder, "image.ppm")));
  const whole = reportedCosts([fractal]);
  const url = savedPage([fractal]);
  await onPage(url, async (page) => {
    await page.locator(".row-title").getByText("samples").waitFor();
    const duration = Number((await page.locator("[data-window]").getAttribute("data-window")).split(" ")[1]);
    await dragAcross(page, page.locator("canvas"), 0.001, 0.5, 10);
    await page.getByLabel("Selected range").waitFor();
    const [begin, end] = /range=(\d+)_(\d+)/.exec(page.url()).slice(1).map(Number);
    assert.ok(Math.abs(end / duration - 0.5) < 0.01);

    let sum = await valueOf(page.getByLabel("Selected range"));
    for (const range of [`-1_${begin}`, `${end}_${duration + 1}`]) {
      await page.goto(`${url}#range=${range}`);
      sum += await valueOf(page.getByLabel("Selected range"));
    }
    // The two samples that a border cuts are rounded on each side.
    assert.ok(Math.abs(sum - sumOfSelf(whole)) <= 2, `${sum} of ${sumOfSelf(whole)}`);

    await page.goto(`${url}#range=0_${duration}`);
    await page.getByLabel("Selected range").getByText("escape_time").first().waitFor();
    await page.keyboard.type("ww");
    await page.waitForURL(/window=/);
    await page.waitForFunction(
      (length) => {
        const [from, to] = document.querySelector("[data-window]").dataset.window.split(" ");
        return Math.abs(to - from - length) < 5;
      },
      duration / 1.4 ** 2,
    );
    await page.goto(`${url}#view=table`);
    assert.deepEqual(await shownCosts(page), whole);
  });
});

test("a range is never a share of another run in a workload's folder", async () => {
  const [workload, image] = ["workload", "image.ppm"].map((name) => path.join(folder, name));
  pprofkit(recording("cpu", path.join(workload, "cpu"), "mandelbrot", "single", "500", image));
  pprofkit(recording("trace", path.join(workload, "trace"), "mandelbrot", "single", "1000", image));
  const url = savedPage([workload]);
  await onPage(url, async (page) => {
    const total = page.locator(".total");
    assert.equal(await valueOf(total), sumOfSelf(reportedCosts(["--mode=cpu", workload])));
    await page.goto(`${url}#view=flame&range=-1_${1e13}`);
    await total.getByText(/ of /).waitFor();
    assert.match(await total.textContent(), /\(100(\.0+)?%\)/);
    assert.equal(await valueOf(total), sumOfSelf(reportedCosts(["--mode=trace", workload])));
    await openView(page, "Overview");
    await page.getByText("This folder holds separate runs").waitFor();
  });
});

test("differential folded stacks open as a comparison", async () => {
  const file = path.join(folder, "both.folded");
  fs.writeFileSync(file, "run;scan 100 400\nrun;sort 300 200\n");
  await onPage(savedPage([file], { cwd: folder }), async (page) => {
    const rows = await tableRows(page, await page.locator("table").first().getAttribute("aria-label"));
    const scan = rows.find((row) => row.includes("scan"));
    assert.ok(
      [100, 400, 300].every((value) => scan.includes(value)),
      String(scan),
    );
  });
});

test("states are in a table and on the timeline", async () => {
  pprofkit(recording("cpu,trace", machine, "state-machine", "100"));
  const url = savedPage([machine]);
  await onPage(`${url}#view=labels`, async (page) => {
    const expected = runOf(machine).states.map((state) => [
      state.key,
      state.value,
      state.entries,
      state.cpu_ns,
      state.wall_ns,
      state.allocated_bytes,
    ]);
    assert.equal(expected.length, 5);
    assert.deepEqual(
      await tableRows(page, "States"),
      expected.sort((a, b) => b[3] - a[3]),
    );
    await openView(page, "Timeline");
    assert.match(await tipOnRow(page, "conn"), /^conn = [a-z]+ingDuration/);
  });
});

test("each figure has the samples and the error that report gives it", async () => {
  for (const [type, id] of [
    ["cpu", "cpu.cpu"],
    ["alloc_space", "mem.alloc_space"],
  ]) {
    const { nodes } = JSON.parse(
      pprofkit(["report", "--json", "--trim=false", `--sample_index=${type}`, server]),
    );
    await onPage(`${serverPage}#view=table&type=${id}`, async (page) => {
      const [[, , name, samples]] = await tableRows(page, "Functions");
      const node = nodes.find((each) => each.name === name);
      const error = Number(
        await page.locator("tbody tr").first().locator("[data-error]").last().getAttribute("data-error"),
      );
      assert.ok(Math.abs(error / node.cum_error - 1) < 0.02, `${error} and ${node.cum_error}`);
      assert.ok(
        Math.abs(samples - node.samples) <= 1 + 0.01 * node.samples,
        `${samples} and ${node.samples}`,
      );
    });
  }
});

test("no finding rests on a sample or two", async () => {
  const output = path.join(folder, "sparse");
  const subject = path.join(buildFolder, "tests/subjects/brief");
  pprofkit([
    "record",
    "-q",
    "--mode=mem",
    "--heap-interval=512kB",
    "-o",
    output,
    "--",
    subject,
    "allocations",
  ]);
  await onPage(`${savedPage([output])}#view=overview`, async (page) => {
    assert.match(await page.getByLabel("Biggest allocator").textContent(), /bulk.*±.*samples/);
    assert.equal(await page.getByLabel("Largest at the peak").count(), 0);
  });
});

test("time in the run queue is runnable on the timeline, as it is in the wall profile", async () => {
  const output = path.join(folder, "crowded");
  const subject = path.join(buildFolder, "tests/subjects/waits");
  pprofkit(["record", "-q", "--mode=wall,trace", "-o", output, "--", subject, "crowded"]);
  const url = `${savedPage([output])}#view=table&type=wall.wall&label.wait=runnable`;
  await onPage(url, async (page) => {
    const inProfile = await valueOf(page.locator(".total"));
    await page.goto(`${url}&range=0_${2 * runOf(output).duration_ns}`);
    await page.locator(".chip").getByText("range").waitFor();
    const onTimeline = await valueOf(page.locator(".total"));
    assert.ok(Math.abs(onTimeline / inProfile - 1) < 0.25, `${onTimeline} and ${inProfile}`);
    await openView(page, "Timeline");
    await page.locator(".legend").getByText("runnable").waitFor();
  });
});

test("a lock profile's headline says that the cost is charged to the holder", () => {
  const output = path.join(folder, "locks");
  const subject = path.join(buildFolder, "tests/subjects/waits");
  pprofkit(["record", "-q", "--mode=lock", "-o", output, "--", subject, "one_slow_request"]);
  assert.match(
    pprofkit(["report", "--summary", output]),
    /^Costliest in your code: compact.*\n.*held until there/,
  );
  return onPage(savedPage([output]), async (page) =>
    assert.match(await page.locator(".headline").textContent(), /compact.*held until there/),
  );
});

test("a debug file that was found after the recording ends the warning of missing names", async () => {
  const output = path.join(folder, "stripped");
  fs.writeFileSync(`${output}.c`, "#include <stdlib.h>\nint main(void) { return !malloc(1 << 24); }");
  const build = "cc -g stripped.c -o app && objcopy --only-keep-debug app later && strip app";
  execSync(`${build} && cp later app.debug && objcopy --add-gnu-debuglink=app.debug app && rm app.debug`, {
    cwd: folder,
  });
  pprofkit(["record", "-q", "--mode=mem", "-o", output, "--", "./app"], { cwd: folder });
  const expect = (isWarned) =>
    onPage(`${savedPage([output])}#view=overview`, async (page) =>
      assert.equal(/app is stripped/.test(await page.locator("main").textContent()), isWarned),
    );
  await expect(true);
  fs.renameSync(path.join(folder, "later"), path.join(folder, "app.debug"));
  await expect(false);
  assert.doesNotMatch(pprofkit(["report", "--text", output]), /app\+0x/);
});

test("a slow request is explained, and opens with its own waits and an arrow from the holder", async () => {
  const output = path.join(folder, "slow");
  const subject = path.join(buildFolder, "tests/subjects/waits");
  pprofkit(["record", "-q", "--mode=trace", "-o", output, "--", subject, "one_slow_request"]);
  const [slowest] = runOf(output).tasks.find(({ name }) => name === "Get").slowest;
  await onPage(`${savedPage([output])}#view=tasks&taskName=Get`, async (page) => {
    const row = page.locator("tr.opens").first();
    assert.match(await row.textContent(), /waiting for table_mutex, held by compact for task Flush/);
    assert.deepEqual(await row.locator("code").allTextContents(), ["table_mutex", "compact"]);
    const why = page.getByRole("columnheader", { name: "Why" });
    assert.equal(await why.evaluate((cell) => getComputedStyle(cell).textAlign), "left");
    assert.equal(await valueOf(row.locator('[data-part="lock"]')), slowest.time.lock_ns);

    await row.click();
    await page.locator('canvas[data-release-arrows="1"]').waitFor();
    const range = page.getByLabel("Selected range");
    await range.getByText("look_up").first().waitFor();
    assert.ok((await valueOf(range)) <= slowest.wall_ns + 10);
    assert.doesNotMatch(await range.textContent(), /compact|spin/);
  });
});
