// What the reader has chosen survives Back, Forward and a reload, and all of it can be chosen by keyboard.
import assert from "node:assert/strict";
import { openReport, pageTest, readGrid, report, settled, textOf, viewOf } from "./browser.mjs";

const stateOf = async (page) => ({
  view: await viewOf(),
  summary: await textOf("#summary"),
  controls: await page.$$eval("header :is(input, select, #thread)", (all) =>
    all.map((one) => one.value || one.textContent),
  ),
  methods: await readGrid("Methods", 8),
});

/** Puppeteer's goBack() waits for a load, which a move within one page never brings in Firefox. */
async function travel(page, steps) {
  await page.evaluate(
    (steps) => new Promise((resolve) => (addEventListener("popstate", () => resolve()), history.go(steps))),
    steps,
  );
  await settled();
}

async function reload(page) {
  await page.reload();
  await settled();
}

async function press(page, ...keys) {
  for (const key of keys) {
    await page.keyboard.press(key);
    await settled();
  }
}

pageTest("Back, Forward and a reload bring back the figures together with the controls", async (page) => {
  await openReport("long");
  const states = [await stateOf(page)];
  for (const act of [
    () => page.$eval("#from", (field) => ((field.value = "2"), field.dispatchEvent(new Event("change")))),
    () => press(page, "t", "ArrowDown", "Enter"),
    () => page.click('[aria-label="Methods"] .rows .row:not([aria-selected="true"]) .number'),
  ]) {
    await act();
    await settled();
    states.push(await stateOf(page));
  }
  assert.deepEqual(Object.keys(states[3].view), ["from", "thread", "method"]);
  assert.notEqual(states[1].summary, states[0].summary);
  await reload(page);
  assert.deepEqual(await stateOf(page), states[3]);
  for (const [steps, expected] of [
    [-1, 2],
    [-2, 0],
    [1, 1],
  ]) {
    await travel(page, steps);
    assert.deepEqual(await stateOf(page), states[expected]);
  }
});

pageTest(
  "an arrow key that is held down stays within what browsers allow, and its last step reaches the URL",
  async (page) => {
    await openReport("flat", { tab: "flame", split: "50" });
    const [writes, entries] = await page.$eval(".split > [role=separator]", (bar) => {
      const [replace, before] = [history.replaceState, history.length];
      let writes = 0;
      history.replaceState = (...values) => (writes++, replace.apply(history, values));
      for (let i = 0; i < 111; i++)
        bar.dispatchEvent(new KeyboardEvent("keydown", { key: i % 2 || i > 109 ? "ArrowDown" : "ArrowUp" }));
      return [writes, history.length - before];
    });
    assert.ok(writes < 100 && entries === 0, `${writes} writes, ${entries} entries`);
    await page.waitForFunction(() => location.hash === "#tab=flame&split=55");
  },
);

pageTest("the theme survives a reload, and stays out of links", async (page) => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  await openReport("flat");
  const first = await background();
  await page.click("#theme");
  await reload(page);
  assert.notEqual(await background(), first);
  assert.deepEqual(await viewOf(), {});
  await page.click("#theme");
  assert.equal(await background(), first);
});

pageTest("keys lead to each tab and pane, and ? lists them", async (page) => {
  const sideInFocus = () =>
    page.$$eval(".split > .side", (sides) => sides.findIndex((side) => side.contains(document.activeElement)));
  await openReport("native");
  await press(page, "2", "1");
  assert.deepEqual(await viewOf(), {});
  assert.equal(await page.evaluate(() => document.activeElement.getAttribute("aria-label")), "Methods");
  await press(page, ",");
  assert.equal(await sideInFocus(), 1);
  await press(page, "m");
  assert.deepEqual(await viewOf(), { split: "0" });
  await press(page, "2");
  assert.equal(await sideInFocus(), 0);

  await page.focus('[role="tab"][aria-selected="true"]');
  await press(page, "ArrowLeft");
  assert.deepEqual(await viewOf(), {});

  await page.keyboard.type("?");
  for (const section of ["Anywhere", "Timeline", "Methods", "Call tree", "Flame graph"])
    assert.ok((await textOf("#help[open]")).includes(section), section);
  await press(page, "Escape");
  assert.equal(await page.$("#help[open]"), null);
});

pageTest("the bar between the panes can be dragged", async (page) => {
  await openReport("native");
  const bar = await page.$(".split > [role=separator]");
  const { x, y } = await bar.boundingBox();
  await page.mouse.move(x + 100, y + 4);
  await page.mouse.down();
  await page.mouse.move(x + 100, y + 154, { steps: 2 });
  await page.mouse.up();
  await page.waitForFunction(() => location.hash.startsWith("#split="));
  assert.ok(Math.abs((await bar.boundingBox()).y - y - 150) < 12);
});

pageTest("a page with no samples says why", async (page) => {
  await openReport("flat", {}, "--thread=</script>\x1b");
  const { message } = report("flat", "--thread=</script>\x1b").warnings.find(({ code }) => code === "no-samples");
  assert.ok((await textOf("#warnings[open] ul")).includes(message));
  assert.match(await textOf("#summary"), /^0 samples .* --thread <\/script>\\x1b$/);
  for (const tab of await page.$$('[role="tab"]')) {
    await tab.click();
    await settled();
    assert.doesNotMatch(await page.evaluate(() => document.body.innerText), /NaN|undefined|Infinity/);
  }
});
