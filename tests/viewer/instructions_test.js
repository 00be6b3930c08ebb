// The Source view's instructions, with `pprofkit report --disasm` as the judge.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { folder, onPage, openView, settled } from "./browser.js";
import { buildFolder, pprofkit, savedPage, servedPage } from "./programs.js";

const run = path.join(folder, "fractal");
pprofkit(
  [
    ...["record", "--quiet", "--mode", "cpu", "-o", run],
    ...["--source-root", fileURLToPath(new URL("../../examples", import.meta.url))],
    ...["--", path.join(buildFolder, "tests/viewer/examples/mandelbrot")],
  ],
  { cwd: folder },
);

async function openInstructions(page) {
  await openView(page, "Source");
  await page.getByRole("button", { name: "Instructions" }).click();
  await settled(page);
}

async function expectAsReported(page, filters = []) {
  const name = await page.locator(".function-list .selected button").getAttribute("title");
  const exactly = `^${name.replace(/\W/g, "\\$&")}$`;
  const { functions } = JSON.parse(pprofkit(["report", "--disasm", exactly, "--json", ...filters, run]));
  const expected = functions.flatMap(({ instructions }) =>
    instructions.map(({ flat, cum, address, text }) => [flat, cum, address.slice(2), text]),
  );
  assert.ok(expected.some(([, total]) => total > 0));
  const shown = await page
    .locator("[data-address]")
    .evaluateAll((rows) =>
      rows.map(({ cells }) =>
        [...cells].map(({ dataset, textContent }) =>
          "value" in dataset ? Number(dataset.value) : textContent,
        ),
      ),
    );
  assert.deepEqual(shown.sort(), expected.sort());
}

test("a saved report has the instructions of the costliest function, beside its lines", () =>
  onPage(savedPage([run]), async (page) => {
    await openInstructions(page);
    await expectAsReported(page);
    assert.match(await page.locator(".machine-code .heading").first().textContent(), /\w+:\d+/);
  }));

test("a served page asks for any function's, and its costs follow the filters", async () => {
  const { url, stop } = await servedPage([run]);
  try {
    await onPage(url, async (page) => {
      await openInstructions(page);
      await expectAsReported(page);
      const leaf = await page.locator(".function-list .selected button").getAttribute("title");
      await page.locator(".function-list").getByText("main", { exact: true }).click();
      await settled(page);
      await expectAsReported(page);

      await page.goto(`${page.url()}&${new URLSearchParams({ focus: leaf })}`);
      await page.reload();
      await openInstructions(page);
      await expectAsReported(page, [`--focus=^${leaf.replace(/\W/g, "\\$&")}$`]);
    });
  } finally {
    await stop();
  }
});

test("--no-source leaves the instructions out too", () =>
  onPage(savedPage(["--no-source", run]), async (page) => {
    await openInstructions(page);
    assert.match(await page.locator(".machine-code").textContent(), /--no-source/);
    assert.equal(await page.locator("[data-address]").count(), 0);
  }));
