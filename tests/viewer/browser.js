// Gives a test file its browser and its scratch folder, and drives the page.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after } from "node:test";

import { launchBrowser, patience } from "./programs.js";

const browser = await launchBrowser();
after(() => browser.close());

export const folder = fs.mkdtempSync(path.join(os.tmpdir(), "pprofkit-viewer-"));
process.on("exit", () => fs.rmSync(folder, { recursive: true, force: true }));

export const settled = (page) => page.waitForSelector("main:not(:has([aria-busy])) > *");

/** Runs a test on a fresh page, and fails it for any message on the console or request to elsewhere. */
export async function onPage(url, test, options) {
  const page = await browser.newPage({ viewport: { width: 1366, height: 740 }, ...options });
  page.setDefaultTimeout(patience);
  const problems = [];
  page.on("console", (message) => problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.stack));
  page.on("request", (request) => {
    if (!request.url().startsWith("data:") && !request.url().startsWith(url.split("#")[0])) {
      problems.push(`request to ${request.url()}`);
    }
  });
  try {
    await page.goto(url);
    await settled(page);
    await test(page);
  } finally {
    await page.close();
    assert.deepEqual(problems, []);
  }
}

export async function openView(page, title) {
  await page.locator("nav").getByText(title, { exact: true }).click();
  await settled(page);
}

export async function openEveryView(page, check = () => {}) {
  const titles = await page.locator("nav a").allTextContents();
  for (const title of titles) {
    await openView(page, title);
    await check(title);
  }
  return titles;
}

export async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
  }
}

// In Firefox, Playwright's own waits for a load that never comes.
export const goBack = (page) => page.evaluate(() => history.back());

export const valueOf = async (locator) => Number(await locator.getAttribute("data-value"));

/** The name and the cost of each frame. */
export const frames = (page, graph = "Flame graph") =>
  page
    .locator(`[aria-label="${graph}"] .frame`)
    .evaluateAll((all) => all.map((frame) => `${frame.firstChild.textContent} ${frame.dataset.value}`));

/** The total of each box and the cost of each arrow, as the call graph's text has them. */
export const graphCosts = (page) =>
  page
    .locator(".node, .edge")
    .evaluateAll((parts) =>
      Object.fromEntries(
        parts.map((part) => [
          part.querySelector("[data-name]").dataset.name,
          parseInt([...part.querySelectorAll("text")].at(-1).textContent.replace("of", "")),
        ]),
      ),
    );

/** The exact value of each cell, or its text if it has none. A function's library is left out. */
export async function tableRows(page, name) {
  const table = page.locator(`table[aria-label="${name}"]`);
  const more = table.locator("+ .more");
  while (await more.isVisible()) {
    await more.click();
  }
  return table.evaluate(({ tBodies }) =>
    [...tBodies[0].rows].map(({ cells }) =>
      [...cells].map((cell) =>
        "value" in cell.dataset
          ? Number(cell.dataset.value)
          : (cell.querySelector("button") ?? cell).textContent,
      ),
    ),
  );
}

/** Drags across a share of an element's width, at this distance from its top. */
export async function dragAcross(page, locator, from, to, down) {
  const { x, y, width } = await locator.boundingBox();
  await page.mouse.move(x + width * from, y + down);
  await page.mouse.down();
  await page.mouse.move(x + width * to, y + down, { steps: 3 });
  await page.mouse.up();
}

export async function shownCosts(page) {
  return new Map((await tableRows(page, "Functions")).map(([self, total, name]) => [name, [self, total]]));
}
