// What a newcomer sees first, and after a fix. make_fixtures.cpp describes the runs.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { fileURLToPath } from "node:url";

import { folder, onPage, openView, press, settled, shownCosts, tableRows, valueOf } from "./browser.js";
import { buildFolder, makeFixtures, pprofkit, savedPage, servedPage } from "./programs.js";

const ms = 1e6;
makeFixtures(folder);
const fixed = path.join(folder, "fixed");
const slow = path.join(fixed, "history/20231114T221320.000Z");
const [fixedPage, slowPage] = [savedPage([fixed]), savedPage([slow])];
const notes = async (page) => (await page.getByRole("note").allTextContents()).join(" ");

async function isInSight(page, selector) {
  const [pane, row] = [
    await page.locator(".files").boundingBox(),
    await page.locator(selector).boundingBox(),
  ];
  return row.y >= pane.y && row.y + row.height <= pane.y + pane.height;
}

test("the page and the summary begin with the user's own function, its line and what it calls", () =>
  onPage(slowPage, async (page) => {
    const call = /75% of that is its call to std::abs, mainly inside libm\.so\.6/;
    const headline = page.locator(".headline");
    assert.match(await headline.textContent(), /^Costliest in your code: escaped at long\.cpp:150, with 8/);
    assert.match(await headline.textContent(), call);
    assert.equal(await valueOf(headline), 8000 * ms);
    await openView(page, "Overview");
    const finding = await page.locator(".findings li").first().textContent();
    assert.match(finding, /escaped at long\.cpp:150/);
    assert.match(finding, call);

    const summary = pprofkit(["report", "--summary", slow]);
    assert.match(summary, /^Costliest in your code: escaped at long\.cpp:150, with 57(\.\d)?% /);
    assert.match(summary, call);
    assert.match(summary, /hypot +\(libm\.so\.6\)\n/);
    assert.match(summary, / draw\n/);
  }));

test("merging a library's function does not move its time to another library", () =>
  onPage(
    `${slowPage}#${new URLSearchParams([
      ["merge", "kernel (libm.so.6)"],
      ["merge", "hypot"],
    ])}`,
    async (page) => {
      assert.equal(await page.locator(".frame", { hasText: "hypot" }).count(), 0);
      assert.match(await page.locator(".headline").textContent(), /std::abs, mainly inside libm\.so\.6/);
    },
  ));

test("a search finds a library's functions, and check names the library too", () =>
  onPage(`${slowPage}#view=table&search=libm`, async (page) => {
    assert.deepEqual([...(await shownCosts(page)).keys()].sort(), ["hypot", "kernel (libm.so.6)"]);
    assert.match(pprofkit(["check", "--no-fail", "--base", slow, fixed]), / hypot +\(libm\.so\.6\)\n/);
  }));

test("on a phone, Source has room for both the functions and the text", () =>
  onPage(
    `${slowPage}#view=source`,
    async (page) => {
      const [list, text] = await Promise.all(
        [".function-list", ".files"].map((pane) => page.locator(pane).boundingBox()),
      );
      assert.ok(list.width > 350 && text.width > 350 && text.height > 2 * list.height);
      assert.ok(await isInSight(page, ".hottest"));
    },
    { viewport: { width: 420, height: 800 } },
  ));

test("each function that is not the user's shows its library, apart from a namesake that is", () =>
  onPage(slowPage, async (page) => {
    const libraries = (selector) =>
      page
        .locator(selector)
        .evaluateAll((all) =>
          Object.fromEntries(
            all.map((one) => [
              one.firstChild.textContent,
              one.querySelector(".library-name")?.textContent ?? "",
            ]),
          ),
        );
    const expected = {
      main: "",
      draw: "",
      escaped: "",
      kernel: "",
      "std::abs": "C++ library",
      hypot: "libm.so.6",
      "kernel (libm.so.6)": "",
      "boost::hash": "boost",
    };
    assert.deepEqual(await libraries(".frame"), { All: "", ...expected });
    assert.deepEqual(await libraries(".function"), expected);
    await openView(page, "Call graph");
    assert.deepEqual((await page.locator("text.library-name").allTextContents()).sort(), [
      "C++ library",
      "boost",
      "libm.so.6",
    ]);
  }));

test("Source opens on the hottest line of the costliest own function, or of the selected one", () =>
  onPage(slowPage, async (page) => {
    await openView(page, "Source");
    assert.equal(await page.locator("li.selected button").textContent(), "escaped");
    assert.equal(await page.locator(".hottest").getAttribute("data-line"), "150");
    assert.ok(await isInSight(page, ".hottest"));
    assert.ok(!(await isInSight(page, '[data-line="100"]')));
    assert.equal(await notes(page), "");

    await page.locator('[data-line="100"]').scrollIntoViewIfNeeded();
    await page.evaluate(() => new Promise(requestAnimationFrame));
    await press(page, "t");
    await settled(page);
    assert.ok(await isInSight(page, '[data-line="100"]'));

    await page.getByRole("button", { name: "draw" }).click();
    await settled(page);
    assert.equal(await page.locator(".hottest").getAttribute("data-line"), "260");
    assert.ok(await isInSight(page, ".hottest"));
  }));

test("a source file is marked if its text is not what was built, whatever its time says", async (t) => {
  const [sources, output] = [path.join(folder, "sources"), path.join(folder, "edited")];
  fs.cpSync(fileURLToPath(new URL("../../examples/mandelbrot", import.meta.url)), sources, {
    recursive: true,
  });
  const file = path.join(sources, "fractal.cpp");
  const program = [
    path.join(buildFolder, "tests/viewer/examples/mandelbrot"),
    "alloc",
    "40",
    `${output}.ppm`,
  ];
  const record = () =>
    pprofkit(["record", "-q", "--mode=mem", "-o", output, "--source-root", sources, "--", ...program]);
  const expect = async (warning, url = savedPage([output])) => {
    await onPage(`${url}#view=source&type=mem.alloc_space&fn=orbit_of`, async (page) => {
      assert.match(await page.locator(".listing").textContent(), /push_back/);
      assert.match(await notes(page), warning ?? /^$/);
    });
    const listing = pprofkit([
      "report",
      "--alloc_space",
      "--list=^orbit_of",
      "--source_path",
      sources,
      output,
    ]);
    assert.equal((warning ?? /This file/).test(listing), warning !== null);
  };

  fs.utimesSync(file, new Date(), new Date());
  record();
  await expect(/modified after the program was built/);

  fs.utimesSync(file, 1, 1);
  record();
  const text = fs.readFileSync(file, "utf8");
  fs.writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  await expect(null);

  fs.writeFileSync(file, `// One more line.\n${text}`);
  fs.utimesSync(file, 1, 1);
  await expect(/has changed since the run/);
  const { url, stop } = await servedPage([output]);
  t.after(stop);
  await expect(/has changed since the run/, url);
});

test("without a checksum, a source file is judged by its time, and the mark stays in sight", () => {
  fs.utimesSync(path.join(fixed, "long.cpp"), new Date(), new Date());
  return onPage(`${savedPage(["-o", path.join(folder, "touched.html"), slow])}#view=source`, async (page) => {
    assert.match(await notes(page), /modified after the run began/);
    assert.ok(await isInSight(page, ".caveat"));
  });
});

test("a comparison names both runs, marks noise, and can go back to the run before the fix", () =>
  onPage(`${fixedPage}#view=compare`, async (page) => {
    const side = (name) => page.locator(`[data-side="${name}"]`).textContent();
    assert.match(await side("Now"), /^app 100.*2023/);
    assert.match(await side("Base"), /^app 100the previous run.*2023.*the same build/);
    assert.match(await notes(page), /not changed between these two runs/);
    assert.match(await page.locator(".comparison").textContent(), /^−80.0 ms.*within the noise/);
    assert.match(await page.getByLabel("What changed most").textContent(), /None of your functions/);
    assert.equal(await page.locator("main .better, main .worse").count(), 0);
    assert.match(await page.locator("tbody tr").first().textContent(), /^−80.0 msnoise.*draw/);

    await page.getByLabel("Base").selectOption({ index: 1 });
    assert.match(await side("Base"), /history\/20231114T221320.000Z.*another build/);
    assert.equal(await notes(page), "");
    assert.match(await page.locator(".comparison").textContent(), /^−6.00 s.*more than the noise/);
    assert.deepEqual(await tableRows(page, "Largest changes"), [
      [-6000 * ms, 8000 * ms, 2000 * ms, "escaped"],
    ]);
  }));

test("a base with other arguments says so, and one of more runs is scaled", () =>
  onPage(`${fixedPage}#view=compare&base=history/kept`, async (page) => {
    assert.match(await page.locator('[data-side="Base"]').textContent(), /^app 200.*4 runs added up/);
    assert.match(await notes(page), /different arguments.*different numbers of runs/);
    assert.match(
      await page.locator(".comparison").textContent(),
      /^0 .*8.00 s now, 32.0 s in the base.*by 0.25/,
    );
  }));

test("sample types without names get labels, and can be told apart", () =>
  onPage(savedPage([path.join(folder, "nameless")]), async (page) => {
    const menu = page.getByLabel("Sample type");
    assert.deepEqual(await menu.locator("option").allTextContents(), [
      "Samples (column 1)",
      "Samples (column 2)",
      "bytes",
      "time",
    ]);
    for (const [index, total] of [1, 2, 3 * 1024, 4 * ms].entries()) {
      await menu.selectOption({ index });
      assert.equal(await valueOf(page.locator(".total")), total);
    }
    assert.match(
      pprofkit(["report", "--summary", path.join(folder, "nameless")]),
      /Top functions by time, of 4/,
    );
  }));
