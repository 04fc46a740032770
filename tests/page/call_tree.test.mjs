import assert from "node:assert/strict";
import { openReport, pageTest, readGrid, report, settled, showReport, textOf, viewOf } from "./browser.mjs";
import { assertShare, filterOf, shareWhere, stacksOf } from "./stacks.mjs";

const CURRENT = '[aria-label="Call tree"] [aria-selected="true"]';

/** The rows, each with the methods that lead to it. */
async function readTree() {
  const path = [];
  return (await readGrid("Call tree", 120)).map((row) => {
    path.splice(row.Depth - 1, Infinity, row.name);
    return { ...row, path: [...path] };
  });
}

/** The current row's name and depth, and whether all of the name is in sight. */
const readCurrent = (page) =>
  page.$eval(CURRENT, (row) => {
    const [name, grid] = [row.querySelector(".name"), row.closest(".grid").getBoundingClientRect()];
    const { top, bottom, width } = name.getBoundingClientRect();
    const text = name.querySelector(".name-method bdi").getBoundingClientRect();
    return [
      name.title,
      Number(row.getAttribute("aria-level")),
      top > grid.top && bottom < grid.bottom && width >= text.width,
    ];
  });

pageTest("the call tree has the figures of the collapsed stacks, under a filter too", async () => {
  for (const [view, flags] of [[{}, []], filterOf("javac")]) {
    await showReport("javac", { tab: "tree", ...view });
    const stacks = stacksOf("javac", ...flags);
    const rows = await readTree();
    assert.ok(rows.length > 10);
    for (const { path, Total, Self } of rows) {
      const isBelow = (methods) => path.every((name, i) => methods[i] === name);
      assertShare(Total, shareWhere(stacks, isBelow), path.at(-1));
      assertShare(
        Self,
        shareWhere(stacks, (methods) => methods.length === path.length && isBelow(methods)),
        path.at(-1),
      );
    }
    // It opens along the hottest path.
    assert.deepEqual(
      rows.slice(0, 4).map((row) => row.Depth),
      ["1", "2", "3", "4"],
    );
  }
});

pageTest("the call tree reveals the hottest place of the chosen method", async (page) => {
  const stacks = stacksOf("javac");
  const method = report("javac").methods.find(({ source }) => source === "libjvm.so").method;
  const places = new Map();
  for (const { methods, share } of stacks.filter(({ methods }) => methods.includes(method))) {
    const place = methods.slice(0, methods.indexOf(method)).join("\n");
    places.set(place, (places.get(place) ?? 0) + share);
  }
  await showReport("javac", { tab: "tree", method, call: "1e99" });
  const [name, , isInSight] = await readCurrent(page);
  assert.deepEqual([name, isInSight], [method, true]);
  assertShare(await textOf(`${CURRENT} .share`), Math.max(...places.values()), method);
});

pageTest("recursion thousands deep can be read and walked, and a reload keeps the place", async (page) => {
  await page.setViewport({ width: 900, height: 900 });
  const depth = stacksOf("deep").reduce((a, b) => (b.share > a.share ? b : a)).methods.length;
  assert.ok(depth > 4000);
  await openReport("deep", { tab: "tree", method: "bottom" });
  assert.deepEqual(await readCurrent(page), ["bottom", depth, true]);

  await page.focus('[aria-label="Call tree"].grid');
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
    return [...(await readCurrent(page)), await page.$eval(CURRENT, (row) => row.getAttribute("aria-expanded"))];
  };
  assert.deepEqual(await press("ArrowUp", "ArrowLeft"), ["descend", depth - 1, true, "false"]);
  assert.deepEqual(await press("ArrowLeft", "ArrowLeft"), ["third", depth - 2, true, "false"]);
  assert.deepEqual(await press("ArrowRight", "ArrowRight"), ["descend", depth - 1, true, "false"]);
  assert.deepEqual(await press("*"), ["descend", depth - 1, true, "true"]);
  await page.click(`${CURRENT} .twisty`);
  assert.deepEqual(await press(), ["descend", depth - 1, true, "false"]);

  assert.equal((await viewOf()).method, "descend");
  await page.reload();
  await settled();
  assert.deepEqual(await readCurrent(page), ["descend", depth - 1, true]);
});

pageTest("without stacks the call tree says what to record", async () => {
  await openReport("flat", { tab: "tree" });
  assert.match(await textOf('[role="tabpanel"]:not([hidden]) .absence'), /Record with --stacks/);
});
