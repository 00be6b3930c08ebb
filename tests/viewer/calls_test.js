// The call tree, the filters that reshape stacks, the search and the keyboard.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";

import {
  folder,
  frames,
  goBack,
  graphCosts,
  onPage,
  press,
  settled,
  shownCosts,
  valueOf,
} from "./browser.js";
import { makeFixtures, savedPage, servedPage } from "./programs.js";

function pageOf(name, stacks) {
  fs.writeFileSync(path.join(folder, name), stacks.join("\n"));
  return savedPage([name], { cwd: folder });
}

const parser = pageOf("parser", [
  "main;parse;list;parse;lex 50",
  "main;parse;lex 10",
  "main;parse;list 5",
  "main;emit;lex 15",
  "main 20",
]);

/** Each row as its depth in dots, its name and its costs. */
const treeRows = (page) =>
  page.locator("tbody tr").evaluateAll((rows) =>
    rows.map((row) => {
      const costs = [...row.querySelectorAll("td[data-value]")].map(({ dataset }) => dataset.value);
      return `${".".repeat(row.dataset.depth - 1)}${row.querySelector("button").textContent} ${costs.join(" ")}`;
    }),
  );
const focused = (page) => page.evaluate(() => document.activeElement.textContent);

test("the call tree starts with its costly paths open, and the keys walk it", () =>
  onPage(`${parser}#tree=down`, async (page) => {
    await press(page, "3");
    const parse = [".parse 65 0", "..list 55 5", "...parse 50 0", "....lex 50 50", "..lex 10 10"];
    assert.deepEqual(await treeRows(page), ["main 100 20", ...parse, ".emit 15 0"]);
    await press(page, "ArrowDown", "ArrowLeft", "ArrowDown", "ArrowRight", "ArrowRight");
    assert.deepEqual(await treeRows(page), ["main 100 20", ".parse 65 0", ".emit 15 0", "..lex 15 15"]);
    assert.equal(await focused(page), "lex");
    await press(page, "ArrowLeft", "Enter");
    assert.match(await page.getByLabel("Selected function").textContent(), /^emit/);
    await page.locator(".twisty").first().click();
    assert.deepEqual(await treeRows(page), ["main 100 20"]);
  }));

test("the inverted tree shares a function's self cost among its callers", () =>
  onPage(`${parser}#view=table`, async (page) => {
    await page.getByRole("button", { name: "Inverted tree" }).click();
    assert.deepEqual(await treeRows(page), ["lex 75", "main 20", "list 5"]);
    await press(page, "3", "*");
    const callers = [".parse 60", "..list 50", "...parse 50", "....main 50", "..main 10", ".emit 15"];
    assert.deepEqual(await treeRows(page), ["lex 75", ...callers, "main 20", "list 5"]);
  }));

test("a search opens the tree down to its matches, and keeps the costs", () =>
  onPage(`${parser}#view=table&tree=down&search=emit`, async (page) =>
    assert.deepEqual(await treeRows(page), ["main 100 20", ".emit 15 0"]),
  ));

test("a merged function's cost and calls go to its callers", () =>
  onPage(`${parser}#view=table&fn=list`, async (page) => {
    await press(page, "m");
    assert.deepEqual(Object.fromEntries(await shownCosts(page)), {
      lex: [75, 75],
      main: [20, 100],
      parse: [5, 65],
      emit: [0, 15],
    });
    await page.getByLabel("Remove the filter merge list").click();
    assert.deepEqual((await shownCosts(page)).get("list"), [5, 55]);

    await page.goto(`${parser}#view=table&merge=main`);
    assert.deepEqual((await shownCosts(page)).get("main"), [20, 20]);
    assert.equal(await valueOf(page.locator(".total")), 100);
  }));

test("collapsed recursion leaves one call, and is offered only where there is some", () =>
  onPage(`${parser}#fn=lex`, async (page) => {
    const button = page.getByRole("button", { name: "Collapse recursion" });
    assert.equal(await button.count(), 0);
    await page.getByRole("button", { name: "parse" }).click();
    await button.click();
    assert.deepEqual(await frames(page), [
      "All 100",
      "main 100",
      "parse 65",
      "emit 15",
      "lex 60",
      "list 5",
      "lex 15",
    ]);
    assert.equal(await button.count(), 0);
  }));

test("the call graph follows merging and collapsing, served or saved", async (t) => {
  const { url, stop } = await servedPage(["parser"], { cwd: folder });
  t.after(stop);
  for (const address of [url, parser]) {
    await onPage(`${address}#view=graph&collapse=parse&merge=emit`, async (page) => {
      const costs = await graphCosts(page);
      assert.deepEqual([costs.parse, costs.list, costs.lex, costs.emit ?? 0], [65, 5, 75, 0]);
      assert.deepEqual([costs["parse -> lex"], costs["list -> parse"] ?? 0], [60, 0]);
    });
  }
});

test("the hottest path is the costliest stack, not the end of the widest branch", () => {
  const spread = Array.from(
    { length: 7 },
    (_, leaf) => `main;wide;${leaf < 4 ? "inner;" : ""}leaf${leaf} 1000`,
  );
  return onPage(`${pageOf("spread", [...spread, "main;narrow;hot 3000"])}#view=overview`, async (page) =>
    assert.match(await page.getByLabel("Hottest path").textContent(), /main › narrow › hot3,000/),
  );
});

test("a search is one step for Back", () =>
  onPage(parser, async (page) => {
    const box = page.getByLabel("Search");
    const shows = async (search, cost) => {
      await page
        .locator(cost ? `.matched[data-value="${cost}"]` : "main:not(:has(.matched)) .flame")
        .waitFor();
      assert.equal(await box.inputValue(), search);
    };
    await press(page, "/", "l", "i", "s", "Enter", "/", "e", "m");
    await shows("em", 15);
    await goBack(page);
    await shows("lis", 55);
    await goBack(page);
    await shows("", 0);
    await page.evaluate(() => history.forward());
    await shows("lis", 55);
  }));

test("text is found as it is typed, and a pattern only where it can be nothing else", () => {
  const names = [
    "[plt]",
    "plot",
    "operator()",
    "operator[]",
    "operator|",
    "operator*",
    "f.cold",
    "f_cold",
    "c++",
    "(anonymous namespace)::hidden",
  ];
  const url = pageOf(
    "symbols",
    names.map((name) => `${name} 1`),
  );
  return onPage(url, async (page) => {
    const found = async (search) => {
      await page.goto(`${url}#${new URLSearchParams({ view: "table", search })}`);
      return [...(await shownCosts(page)).keys()].sort();
    };
    for (const name of names) {
      assert.deepEqual(await found(name.toUpperCase()), [name]);
    }
    assert.deepEqual(await found("[vdso]"), []);
    await page.getByText("Nothing matches.").waitFor();
    assert.deepEqual(await found("^hid"), ["(anonymous namespace)::hidden"]);
    assert.deepEqual(await found("operator|(A, B)"), []);
    assert.deepEqual(await found("^p"), ["plot"]);
    assert.deepEqual(await found("f.cold$"), ["f.cold", "f_cold"]);
    assert.deepEqual(await found("plot|f_"), ["f_cold", "plot"]);
    assert.deepEqual(await found("pl.*t"), ["[plt]", "plot"]);
  });
});

test("the focus stays in its place when its row is merged away", () =>
  onPage(parser, async (page) => {
    const names = async () => [...(await shownCosts(page)).keys()];
    await press(page, "3", "ArrowDown", "ArrowDown", "Enter");
    assert.equal(await focused(page), "list");
    await press(page, "m");
    assert.ok(!(await names()).includes("list"));
    assert.equal(await focused(page), (await names())[2]);
  }));

test("a table is one stop for Tab, and keys act on the selected function", () =>
  onPage(parser, async (page) => {
    await press(page, "3", "End", "ArrowUp", "Enter");
    assert.equal(await focused(page), "parse");
    await press(page, "f");
    assert.equal(await valueOf(page.locator(".total")), 65);
    await press(page, "Home", "Tab");
    assert.equal(await focused(page), "Callers and callees");
    await press(page, "c");
    assert.deepEqual((await frames(page, "Callees"))[0], "parse 65");
    await press(page, "s");
    assert.equal(await page.locator("main").getAttribute("data-view"), "source");

    await press(page, "Escape", "4");
    await settled(page);
    await press(page, "Tab", "Enter");
    await page.locator(".node.selected").waitFor();
  }));

test("the keys step through the timeline and select a task", () => {
  makeFixtures(folder);
  return onPage(savedPage([path.join(folder, "requests")]), async (page) => {
    const tabs = await page.locator("nav a").allTextContents();
    // The cursor starts on the task in the middle, which is the fifteenth.
    await press(page, String(tabs.indexOf("Timeline") + 1), "ArrowDown", "n", "n", "p");
    assert.match(await page.getByRole("tooltip").textContent(), /^PutDuration32.0 ms/);
    await press(page, "Enter");
    assert.match(await page.getByLabel("Selected task").textContent(), /^Put.*CPU 16.0 ms/);
  });
});
