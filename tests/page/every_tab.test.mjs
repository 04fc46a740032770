// What must hold on every tab, also on one that is added later.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import axe from "axe-core";
import { go, openReport, pageOf, pageTest, readGrid, report, settled, share, textOf, viewOf } from "./browser.mjs";

const tabsOf = (page) => page.$$eval('[role="tab"]', (tabs) => tabs.map((tab) => tab.id.replace("tab-", "")));

async function assertSound(page, view) {
  const { text, intruders } = await page.evaluate(() => ({
    text: document.body.innerText,
    intruders: document.querySelectorAll('img, main script, header script, [href]:not(link, [href^="#"])').length,
  }));
  assert.doesNotMatch(text, /\bNaN|undefined|Infinity|\[object |could not be drawn/, JSON.stringify(view));
  assert.equal(intruders, 0, JSON.stringify(view));
}

async function visitTabs(page, view = {}) {
  for (const tab of await tabsOf(page)) {
    await go({ ...view, tab });
    await assertSound(page, { ...view, tab });
  }
}

pageTest("hostile names stay text on every tab, and come back whole from the URL", async (page) => {
  const { methods, threads } = report("hostile");
  const { method } = methods.find(({ method }) => method.includes("<img"));
  await openReport("hostile");
  await page.$$eval(
    '[aria-label="Methods"] .name',
    (names, whole) => names.find(({ title }) => title === whole).click(),
    method,
  );
  await settled();
  assert.deepEqual(await viewOf(), { method });
  assert.match(await page.evaluate(() => location.hash), /^#method=[\w%+*.-]+$/);
  await page.reload();
  await settled();
  assert.equal((await readGrid("Methods")).find(({ isCurrent }) => isCurrent).name, method);

  const thread = threads.find(({ name }) => name.includes("<img"));
  await visitTabs(page, { method, thread: thread.tid, search: "<img" });
  assert.equal(await textOf("#notes"), "");
  assert.ok((await textOf("#thread")).startsWith(thread.name));
});

pageTest("no value in the URL breaks a tab", async (page) => {
  // The keys are taken from the page's own modules, so that a new one is tried too.
  const modules = readFileSync(new URL(pageOf("report", "wall.hotasm")), "utf8").matchAll(/javascript;base64,([^"]+)/g);
  const named = [...modules].flatMap(([, text]) =>
    [...atob(text).matchAll(/viewOf\("(\w+)"\)/g)].map(([, key]) => key),
  );
  const keys = [...new Set([...named, "event", "process", "thread", "state", "from", "to"])];
  assert.ok(keys.includes("zoom") && keys.includes("at"));
  await openReport("wall");
  for (const value of ["-1", "__proto__", '"><img src=x>(\\', "99999999999.7:0,[".repeat(200)]) {
    await visitTabs(page, Object.fromEntries(keys.filter((key) => key !== "split").map((key) => [key, value])));
    await go({ split: value, tab: value });
    await assertSound(page, { value });
  }
});

pageTest("every tab draws a filter that leaves no samples", async (page) => {
  const { tid } = report("wall").threads.find(({ name }) => name.startsWith("Reference Handl"));
  await openReport("wall");
  const state = await page.$eval('#state option[value$="BLOCKED"]', (option) => option.value);
  await visitTabs(page, { thread: tid, state, method: "demo.Waits::compute", search: "Waits" });
  assert.match(await textOf("#notes"), /No sample passes these filters/);
});

for (const name of ["format-1", "format-2", "long"]) {
  pageTest(`every tab of the profile "${name}" is drawn, with the report's figures`, async (page) => {
    const expected = report(name);
    await openReport(name);
    assert.equal(parseInt(await textOf("#summary")), expected.events[0].samples);
    const rows = await readGrid("Methods");
    const [hottest] = expected.inlined_methods;
    assert.equal(rows.find(({ name }) => name === hottest.method).Self, share(hottest, expected));
    await visitTabs(page);
  });
}

// The two browsers share the four looks between them, since axe is slow.
const themes = process.env.BROWSER === "firefox" ? ["dark", "light"] : ["light", "dark"];
const looks = [
  { width: 900, height: 700, theme: themes[0] },
  { width: 1920, height: 700, theme: themes[1] },
];

/** Only the parts that are named are checked, because the others are the same on each tab. */
async function faultsOf(page, parts) {
  const { violations, passes } = await page.evaluate(
    (parts) => window.axe.run(parts, { preload: false, resultTypes: ["violations"] }),
    parts,
  );
  assert.ok(passes.some(({ id }) => id === "color-contrast"));
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
}

pageTest("axe-core finds no serious fault, and nothing sticks out of the window", async (page) => {
  const faults = [];
  const seen = new Set();
  for (const name of ["wall", "build", "java"]) {
    await openReport(name, {}, ...(name === "java" ? ["--source"] : []));
    await page.evaluate(axe.source);
    const tabs =
      name === "java" ? ["methods"] : (await tabsOf(page)).filter((tab) => !seen.has(tab) && tab !== "methods");
    for (const { width, height, theme } of looks) {
      await page.setViewport({ width, height });
      await page.evaluate(
        (theme) => document.documentElement.dataset.theme === theme || document.getElementById("theme").click(),
        theme,
      );
      for (const tab of tabs) {
        seen.add(tab);
        await go({ tab, search: "a" });
        const found = await faultsOf(page, name === "java" ? "html" : '[role="tabpanel"]:not([hidden])');
        if (await page.evaluate(() => document.documentElement.scrollWidth > innerWidth)) found.push("too wide");
        faults.push(...found.map((fault) => `${tab} at ${width} px, ${theme}: ${fault}`));
      }
    }
    await page.evaluate(() => localStorage.clear());
  }
  for (const key of "t?") {
    await page.keyboard.type(key);
    faults.push(...(await faultsOf(page, "dialog[open]")));
    await page.keyboard.press("Escape");
  }
  assert.deepEqual(faults, []);
});
