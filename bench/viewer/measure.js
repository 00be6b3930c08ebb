// node measure.js FOLDER NANOSECONDS: measures the page on the files that make_large wrote. Each figure is a
// median, with the quartiles.
import fs from "node:fs";
import path from "node:path";

import { launchBrowser, savedPage, servedPage } from "../../tests/viewer/programs.js";

const [folder, writerNanoseconds] = process.argv.slice(2);
const [profile, trace] = ["large.pprof", "large.pftrace"].map((name) => path.join(folder, name));
const browser = await launchBrowser();
const panFrames = 120;
const zoomLevels = [2, 20];
const rounds = Number(process.env.ROUNDS ?? 9);

const row = (...cells) =>
  console.log(
    cells[0].padEnd(52) +
      cells
        .slice(1)
        .map((cell) => cell.padStart(22))
        .join(""),
  );

function spread(values, digits) {
  const sorted = [...values].sort((a, b) => a - b);
  const quarter = Math.floor((sorted.length - 1) / 4);
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const [middle, low, high] = [median, sorted[quarter], sorted.at(-1 - quarter)].map((value) =>
    value.toFixed(digits),
  );
  return `${middle} (${low}-${high})`;
}

/** Each cost is { elapsed, cpu }, in seconds. */
function costRow(title, costs, target, figure = (seconds) => seconds, digits = 2) {
  const column = (clock) =>
    spread(
      costs.map((cost) => figure(cost[clock])),
      digits,
    );
  row(title, column("elapsed"), column("cpu"), target);
}

async function repeated(measure) {
  const results = [];
  while (results.length < rounds) {
    results.push(await measure());
  }
  return results;
}

function cpuOfProcess(pid) {
  const tasks = fs.readdirSync(`/proc/${pid}/task`);
  return (
    tasks.reduce(
      (sum, task) => sum + parseInt(fs.readFileSync(`/proc/${pid}/task/${task}/schedstat`, "utf8")),
      0,
    ) / 1e9
  );
}

async function cpuOfBrowser() {
  const session = await browser.newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  return processInfo.reduce((sum, { cpuTime }) => sum + cpuTime, 0);
}

/** The CPU time is of all the browser's processes, so it bounds the elapsed time on an idle machine. */
async function timed(action) {
  const [cpu, started] = [await cpuOfBrowser(), performance.now()];
  const result = await action();
  return { elapsed: (performance.now() - started) / 1000, cpu: (await cpuOfBrowser()) - cpu, result };
}

async function open(url, selector) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 740 } });
  page.setDefaultTimeout(0);
  // A new browser is busy with itself for a while.
  while ((await timed(() => page.waitForTimeout(1000))).cpu > 0.05) {
    continue;
  }
  const cost = await timed(async () => {
    await page.goto(url);
    await page.waitForFunction((wanted) => document.querySelector(wanted), selector);
    await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  });
  return { page, ...cost };
}

async function firstPaint(url) {
  const { page, ...cost } = await open(url, ".frame");
  await page.close();
  return cost;
}

async function servedFirstPaint() {
  const server = await servedPage([profile]);
  const cost = await firstPaint(server.url);
  await server.stop();
  return cost;
}

async function pan(page, zoomSteps) {
  await page.keyboard.type(`0${"w".repeat(zoomSteps)}`);
  return timed(() =>
    page.evaluate(async (frames) => {
      for (let frame = 0; frame < frames; frame++) {
        document
          .querySelector("canvas")
          .dispatchEvent(new WheelEvent("wheel", { deltaX: frame % 20 < 10 ? 9 : -9 }));
        await new Promise(requestAnimationFrame);
      }
    }, panFrames),
  );
}

async function openAndPanTrace() {
  const { result: server, elapsed: loading } = await timed(() => servedPage([trace]));
  const serverCpu = cpuOfProcess(server.pid);
  const { page, elapsed, cpu } = await open(server.url, "[data-window]");
  const pans = [];
  for (const steps of zoomLevels) {
    pans.push(await pan(page, steps));
  }
  await page.close();
  await server.stop();
  return { elapsed: loading + elapsed, cpu: serverCpu + cpu, pans };
}

row("", "elapsed", "CPU", "target");
const saved = savedPage(["-o", path.join(folder, "stacks.html"), profile]);
costRow("100,000 stacks: first paint, saved, s", await repeated(() => firstPaint(saved)), "0.5");
costRow("100,000 stacks: first paint, served, s", await repeated(servedFirstPaint), "0.5");

const openings = await repeated(openAndPanTrace);
costRow("5,000,000 slices: from the command to first paint, s", openings, "5");
for (const [level, steps] of zoomLevels.entries()) {
  costRow(
    `5,000,000 slices: pan, zoomed ${(1.4 ** steps).toFixed()}x, fps`,
    openings.map(({ pans }) => pans[level]),
    "30",
    (seconds) => panFrames / seconds,
    0,
  );
}

const report = path.join(folder, "both.html");
await open(savedPage(["-o", report, profile, trace]), ".frame");
console.log(`report.html of both: ${(fs.statSync(report).size / 1e6).toFixed(1)} MB (target 20 MB)`);
console.log(`Writing a slice event: ${writerNanoseconds} ns of CPU`);
await browser.close();
