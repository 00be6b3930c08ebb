// The page on made-up inputs, whose right numbers are known.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import {
  dragAcross,
  folder,
  frames,
  goBack,
  graphCosts,
  onPage,
  openEveryView,
  openView,
  press,
  settled,
  shownCosts,
  tableRows,
  valueOf,
} from "./browser.js";
import { makeFixtures, reportedCosts, savedPage, servedPage } from "./programs.js";

makeFixtures(folder);
const [odd, continuous] = [path.join(folder, "odd"), path.join(folder, "continuous")];

fs.writeFileSync(path.join(folder, "now"), "main;parse;parse;lex 50\nmain;emit;lex 30\nmain 20\n");
fs.writeFileSync(path.join(folder, "before"), "main;parse;parse;lex 10\nmain;gone 40\n");
const small = savedPage(["--base", "before", "now"], { cwd: folder });

const frame = (page, name) => page.locator(".frame span").getByText(name, { exact: true }).first();

test("a flame graph goes top down, bottom up and both ways from one function", () =>
  onPage(`${small}#view=flame`, async (page) => {
    assert.deepEqual(await frames(page), [
      "All 100",
      "main 100",
      "parse 50",
      "emit 30",
      "parse 50",
      "lex 30",
      "lex 50",
    ]);
    assert.deepEqual((await shownCosts(page)).get("parse"), [0, 50]);
    await page.getByText("Bottom up").click();
    assert.deepEqual((await frames(page)).slice(0, 5), [
      "All 100",
      "lex 80",
      "main 20",
      "parse 50",
      "emit 30",
    ]);
    await page.getByRole("button", { name: "emit" }).click();
    await page.getByRole("link", { name: "Callers and callees" }).click();
    assert.deepEqual(await frames(page, "Callers"), ["emit 30", "main 30"]);
    assert.deepEqual(await frames(page, "Callees"), ["emit 30", "lex 30"]);
  }));

test("zoom survives a reload, and Back undoes it", () =>
  onPage(`${small}#view=flame`, async (page) => {
    const zoomed = ["All 100", "main 100", "emit 30", "lex 30"];
    await frame(page, "emit").click();
    assert.deepEqual(await frames(page), zoomed);
    await page.reload();
    await frame(page, "emit").waitFor();
    assert.deepEqual(await frames(page), zoomed);
    await goBack(page);
    await frame(page, "parse").waitFor();
  }));

test("the keyboard alone zooms, searches and changes the view and the theme", () =>
  onPage(`${small}#view=flame`, async (page) => {
    await page.locator(".flame").focus();
    await press(page, "ArrowDown", "ArrowDown", "ArrowRight", "Enter");
    assert.deepEqual(await frames(page), ["All 100", "main 100", "emit 30", "lex 30"]);
    await press(page, "Escape", "/");
    await page.keyboard.type("^(pars|emi)");
    await page.locator('.matched[data-value="80"]').waitFor();
    assert.deepEqual([...(await shownCosts(page)).keys()], ["parse", "emit"]);
    await press(page, "Escape", "3", "t");
    assert.equal(await page.locator("[aria-current=page]").textContent(), "Functions");
    assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
    await press(page, "?");
    await page.getByRole("dialog").waitFor();
  }));

test("a search scrolls a deep flame graph to its first match", () => {
  fs.writeFileSync(path.join(folder, "deep"), `${"outer;".repeat(80)}needle 1\n`);
  return onPage(`${savedPage(["deep"], { cwd: folder })}#search=needle`, async (page) => {
    const [graph, found] = [
      await page.locator(".flame").boundingBox(),
      await page.locator(".found").boundingBox(),
    ];
    assert.ok(found.y >= graph.y && found.y + found.height <= graph.y + graph.height + 1);
  });
});

test("the table sorts, and Focus and Ignore filter", () =>
  onPage(`${small}#view=table`, async (page) => {
    await page.getByRole("button", { name: "Function", exact: true }).click();
    assert.deepEqual([...(await shownCosts(page)).keys()], ["emit", "lex", "main", "parse"]);
    await page.getByRole("button", { name: "lex" }).click();
    await page.getByRole("button", { name: "Focus" }).click();
    await page.getByRole("button", { name: "emit" }).click();
    await page.getByRole("button", { name: "Ignore" }).click();
    assert.equal(await valueOf(page.locator(".total")), 50);
    await page.getByLabel("Remove the filter focus lex").click();
    assert.equal(await valueOf(page.locator(".total")), 70);
  }));

test("a named base opens as a comparison, which keeps what is gone, and can scale the base", () =>
  onPage(small, async (page) => {
    assert.deepEqual((await tableRows(page, "Functions")).slice(0, 2), [
      [70, 70, 10, 80, "lex"],
      [-40, -40, 40, 0, "gone"],
    ]);
    await frame(page, "gone").waitFor();
    await page.getByLabel("Scale to the same total").click();
    assert.equal(await valueOf(page.locator(".comparison")), 0);
    assert.match(
      await page.locator(".comparison").textContent(),
      /^100 now, 50 in the base.* multiplied by 2,/,
    );
    await page.getByRole("button", { name: "Total before, scaled" }).waitFor();
  }));

test("a served call graph is redrawn for a filter, and a saved one gets the same costs", async (t) => {
  const filtered = { main: 70, parse: 50, lex: 50, "main -> parse": 50, "parse -> lex": 50 };
  const ignoreEmit = async (page) => {
    assert.equal((await graphCosts(page)).lex, 80);
    await page.locator('.node:has([data-name="emit"])').click();
    await page.getByRole("button", { name: "Ignore" }).click();
    await settled(page);
  };
  const { url, stop } = await servedPage(["now"], { cwd: folder });
  t.after(stop);
  await onPage(`${url}#view=graph`, async (page) => {
    await ignoreEmit(page);
    assert.deepEqual(await graphCosts(page), filtered);
    assert.equal(await page.getByRole("note").count(), 0);
  });
  await onPage(`${small}#view=graph`, async (page) => {
    await ignoreEmit(page);
    assert.deepEqual(await graphCosts(page), { ...filtered, emit: 0, "main -> emit": 0, "emit -> lex": 0 });
    assert.match(await page.getByRole("note").textContent(), /whole run's layout, whose boxes hold 100%/);
  });
});

test("an address with nonsense in it still gives a page", () =>
  onPage(
    `${savedPage([odd])}#type=x&zoom=1.2&fn=x&range=5_x&window=-9_1e99&task=x&sort=x&group=x&search=(`,
    (page) => openEveryView(page),
  ));

async function checkOddNames(page) {
  const hostile = '</script><img src=x onerror="window.ran=1">';
  await openEveryView(page, async (title) => {
    assert.equal(await page.locator("main img, main script").count(), 0, title);
    assert.equal(await page.evaluate(() => window.ran), undefined, title);
    assert.ok((await page.locator("main").textContent()).includes("</script>"), title);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), title);
  });
  await openView(page, "Functions");
  const names = [...(await shownCosts(page)).keys()];
  assert.deepEqual(names.slice(0, 6), [
    hostile,
    "operator<",
    `say "hi" & 'bye'\\`,
    "two\nlines",
    "bad��",
    "__proto__",
  ]);
  await openView(page, "Source");
  assert.equal(
    await page.locator('[data-line="2"] .code').textContent(),
    "// </script><script>window.ran = 1</script> �",
  );
  await openView(page, "Labels");
  await page
    .getByRole("region", { name: "__proto__" })
    .getByRole("button", { name: "__proto__", exact: true })
    .click();
  assert.equal(await valueOf(page.locator(".total")), 50e6);
}

test("odd names, labels and source stay text in a saved report", () =>
  onPage(savedPage([odd]), checkOddNames));

test("odd names, labels and source stay text when served", async (t) => {
  const { url, stop } = await servedPage([odd]);
  t.after(stop);
  await onPage(url, checkOddNames);
});

test("what a recording could not see is shown beside the figures that it affects", () => {
  const partial = path.join(folder, "partial");
  const fact = (affected) => ({ key: affected, harm: "total", affects: [affected], text: `<${affected}>` });
  fs.mkdirSync(partial);
  fs.copyFileSync(path.join(odd, "cpu.pprof"), path.join(partial, "cpu.pprof"));
  const run = { format_version: 1, modes: ["cpu"], facts: [fact("cpu"), fact("mem")] };
  fs.writeFileSync(path.join(partial, "run.json"), JSON.stringify(run));
  return onPage(savedPage([partial]), async (page) => {
    assert.deepEqual(await page.locator(".unseen p").allTextContents(), ["<cpu>"]);
    await openView(page, "Overview");
    assert.deepEqual(await page.locator(".warnings li").allTextContents(), ["<cpu>", "<mem>"]);
  });
});

test("without Graphviz the call graph says so, and the rest works", () =>
  onPage(savedPage([odd], { env: { PATH: folder } }), async (page) => {
    await openEveryView(page);
    await openView(page, "Call graph");
    assert.match(await page.getByRole("status").textContent(), /install the package graphviz/);
  }));

test("--no-source leaves the source out but keeps the cost of each line", () =>
  onPage(`${savedPage(["--no-source", odd])}#view=source`, async (page) => {
    assert.deepEqual(await page.locator('[data-line="2"] td').allTextContents(), [
      "100 ms±230",
      "100 ms±230",
      "2",
      "",
    ]);
  }));

test("a continuous folder is charted by label, and a range becomes a flame graph", () =>
  onPage(savedPage([continuous]), async (page) => {
    assert.equal(await page.getByLabel("Split by").inputValue(), "tenant");
    const bars = await page
      .locator(".interval")
      .evaluateAll((all) => all.map((bar) => bar.dataset.value / 1e9));
    assert.deepEqual(bars, [1, 1, 1, 4, 4, 4]);
    await dragAcross(page, page.locator(".history"), 0.45, 0.6, 50);
    assert.deepEqual((await frames(page)).slice(0, 3), [
      "All 5000000000",
      "tenant = b 3000000000",
      "tenant = a 2000000000",
    ]);
    await openView(page, "Functions");
    const range = ["--since=@1700000020", "--until=@1700000040", continuous];
    assert.deepEqual(await shownCosts(page), reportedCosts(range));
    for (const [type, bytes] of [
      ["alloc_space", 2000],
      ["inuse_space", 400],
      ["peak_space", 901],
    ]) {
      await page.getByLabel("Sample type").selectOption(`mem.${type}`);
      assert.equal(await valueOf(page.locator(".total")), bytes);
      assert.deepEqual(await shownCosts(page), reportedCosts([`--${type}`, ...range], "B"));
    }
  }));

test("reloading a served folder shows its new files", async (t) => {
  const { url, stop } = await servedPage([continuous]);
  t.after(stop);
  await onPage(url, async (page) => {
    const [first] = fs.readdirSync(continuous);
    fs.copyFileSync(path.join(continuous, first), path.join(continuous, "cpu-20231114T221420.000Z.pprof"));
    await page.reload();
    assert.equal(await valueOf(page.locator(".total")), 16e9);
  });
});
