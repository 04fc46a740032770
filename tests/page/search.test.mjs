import assert from "node:assert/strict";
import { openReport, pageTest, readGrid, report, showReport, textOf, viewOf } from "./browser.mjs";
import { assertShare, filterOf, shareWhere, stacksOf } from "./stacks.mjs";

async function readStatus() {
  const [, count, self, label, other] = /(\d+) methods?: self (\S+), (.+) (\S+)$/.exec(await textOf("#search-status"));
  return { count: Number(count), self, [label]: other };
}

const shareIn = (expected, rows, isFound) =>
  rows.reduce((sum, row) => sum + (isFound(row.method) ? row.weight[0] : 0), 0) / expected.events[0].count;

pageTest("a search labels its self and total share, under a filter too", async () => {
  const isFound = (name) => name.toLowerCase().includes("java.");
  for (const [view, flags] of [[{}, []], filterOf("javac")]) {
    await showReport("javac", { search: "  JAVA. ", ...view });
    const [status, expected] = [await readStatus(), report("javac", ...flags)];
    const selves = [...expected.inlined_methods, ...expected.approximate_inlined_methods];
    assert.equal(status.count, expected.totals.filter((row) => isFound(row.method) && row.samples[0] > 0).length);
    assertShare(status.self, shareIn(expected, selves, isFound), "self");
    assertShare(
      status.total,
      shareWhere(stacksOf("javac", ...flags), (methods) => methods.some(isFound)),
      "total",
    );
  }
});

pageTest("a search works without stacks", async () => {
  const expected = report("flat");
  const { method } = expected.methods[0];
  await openReport("flat", { search: method });
  const status = await readStatus();
  const isFound = (name) => name.includes(method);
  assertShare(status.self, shareIn(expected, expected.inlined_methods, isFound), "self");
  assertShare(status["after inlining"], shareIn(expected, expected.methods, isFound), "after inlining");
  assert.equal((await readGrid("Methods"))[0].name, method);
});

pageTest("the keys search, step through the matches, inlined ones too, and clear the search", async (page) => {
  await page.setViewport({ width: 900, height: 900 });
  await openReport("deep");
  await page.focus('[aria-label="Methods"].grid');
  const placeOfField = () => page.$eval("#search", (input) => [input.offsetLeft, input.offsetTop]);
  const place = await placeOfField();
  await page.keyboard.type("/ ir ");
  assert.deepEqual(await placeOfField(), place);
  assert.equal(await page.$eval("#search", (input) => input.value), " ir ");
  const names = (await readGrid("Methods")).map((row) => row.name);
  assert.deepEqual(names.toSorted(), ["first", "third"]);

  const step = async () => (await page.keyboard.press("Enter"), (await viewOf()).method);
  assert.deepEqual([await step(), await step(), await step()], [names[0], names[1], names[0]]);
  await page.keyboard.down("Shift");
  assert.equal(await step(), names[1]);
  await page.keyboard.up("Shift");
  assert.match(await textOf("#search-status"), /^2 of 2 methods/);

  await page.keyboard.type("x");
  assert.equal(await textOf("#search-status"), "No match");
  assert.equal(await step(), names[1]);
  await page.keyboard.press("Escape");
  assert.equal((await viewOf()).search, undefined);
  assert.equal(await page.evaluate(() => document.activeElement.getAttribute("aria-label")), "Methods");
  assert.equal((await readGrid("Methods")).find(({ isCurrent }) => isCurrent).name, names[1]);
});
