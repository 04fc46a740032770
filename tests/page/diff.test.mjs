import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { hotasmctl, open, pageOf, pageTest, readGrid, settled, textOf, viewOf } from "./browser.mjs";

const COMPARED = ["diff", "compared/before", "compared/after"];
const LISTING = "Aligned instructions";
const UNITS = { ns: 1, µs: 1e3, ms: 1e6, s: 1e9 };

const jsonOf = (...words) => JSON.parse(hotasmctl(...words, "--format=json"));
const openDiff = (view) => open(pageOf(...COMPARED), view);
const current = async (label) => (await readGrid(label)).findIndex((row) => row.isCurrent);

/** The page gives three digits. */
function assertTime(text, nanoseconds) {
  const [number, unit = "ns"] = (text || "0").split(" ");
  assert.ok(
    Math.abs(number * UNITS[unit] - nanoseconds) <= 0.006 * Math.abs(nanoseconds),
    `${text} for ${nanoseconds}`,
  );
}

async function press(page, key) {
  await page.keyboard.press(key);
  await settled();
}

pageTest("a diff leads with the text's verdict, and draws every run", async (page) => {
  const words = ["diff", "compared/after", "compared/before", "--fail-slower=100"];
  await open(pageOf(...words));
  const expected = jsonOf(...words);
  const lead = hotasmctl(...words).split("\n\n")[0];
  assert.equal(`${await textOf("h1")} ${await textOf("#summary")}`.trim(), lead.replaceAll("\n", " "));

  const runs = [...expected.before.runs, ...expected.after.runs];
  const dots = await page.$$eval("#runs .dot", (all) => all.map((dot) => [dot.title, parseFloat(dot.style.left)]));
  const [least, most] = [Math.min, Math.max].map((end) => end(...runs.map((run) => run.cost)));
  assert.equal(dots.length, 6);
  runs.forEach(({ name, cost }, i) => {
    assertTime(dots[i][0].replace(`${name}: `, ""), cost);
    assert.ok(Math.abs(dots[i][1] - (100 * (cost - least)) / (most - least)) < 0.01);
  });

  // On a logarithmic axis, which the gate's line and that of no change give the scale of.
  const { one, gate, low, width } = await page.$eval("#totals tbody tr", (row) => {
    const at = (name, property = "left") => parseFloat(row.querySelector(name).style[property]);
    return { one: at(".one"), gate: at(".gate"), low: at(".interval"), width: at(".interval", "width") };
  });
  const ratioAt = (place) => 2 ** ((place - one) / (gate - one));
  assert.ok(Math.abs(ratioAt(low) / expected.cost.low - 1) < 0.01);
  assert.ok(Math.abs(ratioAt(low + width) / expected.cost.high - 1) < 0.01);
});

pageTest("a diff's tables have the JSON's rows", async (page) => {
  await openDiff();
  const expected = jsonOf(...COMPARED);
  const tables = [
    ["methods", "Methods", expected.methods],
    ["sources", "Sources", expected.sources],
    ["own-lines", "Own Lines", expected.own_lines],
    ["lines", "Lines", expected.lines],
  ];
  for (const [id, label, changes] of tables) {
    await page.click(`#tab-${id}`);
    await settled();
    const rows = await readGrid(label, 1000);
    assert.ok(rows.length > 0);
    assert.equal(rows.length, changes.length);
    for (const change of changes) {
      const subject = (row) => Object.values(row)[5];
      const row = rows.find(
        (row) => row.name === (change.method ?? change.source) && subject(row).endsWith(change.line ?? ""),
      );
      const [before, after] = change.cost;
      assertTime(row.before, before);
      assertTime(row.after, after);
      assertTime(row.change, after - before);
      assert.equal(row.is, change.cost_noise ? "noise" : after > before ? "more" : "less");
      if (change.method === "step" && !change.line) assert.match(subject(row), /no longer inlined into update$/);
    }
  }
});

pageTest("a diff's listing has the JSON's instructions, and opens on a change in the loop", async () => {
  await openDiff({ method: "update" });
  const { listing, loop_changes } = jsonOf(...COMPARED, "--method=update");
  const expected = listing.filter((row) => !row.padding || row.before?.share || row.after?.share);
  const rows = await readGrid(LISTING, 1000);
  assert.equal(rows.length, expected.length);
  const marks = { same: ["  ", "~~"], changed: ["<>"], added: [".+"], removed: ["-."] };
  expected.forEach((row, i) => {
    const texts = ["before", "after"].map((side) => rows[i][`instruction ${side}`] || ".");
    assert.equal(
      texts[0][0] + texts[1][0],
      row.padding ? texts[0][0] + texts[1][0] : marks[row.change][Number(!!row.renamed)],
    );
    ["before", "after"].forEach((side, j) => {
      assertTime(rows[i][side], row[side]?.cost ?? 0);
      assert.equal(texts[j].slice(2).split(" ")[0], row[side]?.text.split(" ")[0] ?? "");
    });
  });
  assert.ok(rows.some((row) => /call +step +; total [\d.]+ m?s from this call/.test(row["instruction after"])));
  assert.ok(loop_changes.length > 0);
  for (const { message } of loop_changes) assert.ok((await textOf(".findings")).includes(message));
  assert.equal(
    rows.findIndex((row) => row.isCurrent),
    expected.findIndex((row) => row.change !== "same" && (row.before?.in_loop || row.after?.in_loop)),
  );
});

pageTest("a line of an inlined method leads to its instructions in the caller", async () => {
  const { method, line } = jsonOf(...COMPARED).lines.find((row) => row.method === "step" && row.samples[0] > 0);
  await openDiff({ method, line });
  assert.equal(await textOf(".aligned option:checked"), "update");
  assert.ok((await textOf(".aligned .details")).includes(line));
});

pageTest("n and p go round a listing's changes, and the URL keeps the place", async (page) => {
  await openDiff({ method: "update", at: "0" });
  const differs = (await readGrid(LISTING)).map((row) =>
    /^[-+<>]/.test(row["instruction before"] || row["instruction after"]),
  );
  const starts = differs.flatMap((is, i) => (is && !differs[i - 1] ? [i] : []));
  assert.ok(starts.length > 1);
  for (const start of [...starts.filter((row) => row > 0), starts[0]]) {
    await press(page, "n");
    assert.equal(await current(LISTING), start);
  }
  await press(page, "p");
  await page.reload();
  await settled();
  assert.equal(await current(LISTING), starts.at(-1));
  assert.equal(await textOf('.aligned [role="status"]'), `Change ${starts.length} of ${starts.length}`);

  await page.select(
    ".aligned select",
    await page.$$eval("option", (all) => all.find((o) => o.text === "steady").value),
  );
  await settled();
  assert.deepEqual(await viewOf(), { method: "steady" });
  assert.equal(await textOf('.aligned [role="status"]'), "No changes");
  await page.evaluate(() => new Promise((done) => (addEventListener("popstate", done), history.back())));
  await settled();
  assert.equal(await current(LISTING), starts.at(-1));
});

pageTest("a diff's flame graph shows the code of one side only, at its cost", async (page) => {
  await openDiff({ tab: "flame" });
  const expected = jsonOf(...COMPARED);
  const frame = (name) => `.flame-frame[aria-label="${name}"]`;
  const widthOf = (name) => page.$eval(frame(name), (found) => parseFloat(found.style.width));
  const whole = expected.methods.filter((row) => row.method !== "[not sampled]").flatMap((row) => row.cost);
  for (const [name, side] of [
    ["gone", 0],
    ["fresh", 1],
  ]) {
    // An interrupt's frames may lie below it.
    const self = expected.methods.find((row) => row.method === name).cost[side];
    const share = (100 * self) / whole.reduce((a, b) => a + b);
    const width = await widthOf(name);
    assert.ok(width > 0.9 * share && width < 1.5 * share, `${width} for ${share}`);
    await page.hover(frame(name));
    assert.match(await textOf(".flame-tip"), new RegExp(`only ${["before", "after"][side]}`));
  }
  await page.click(frame("gone"));
  await settled();
  assert.equal(await widthOf("gone"), 100);
  assert.match(await textOf(".aligned .absence"), /^gone has no samples of its own after/);
});

pageTest("a diff with no cost and no stacks gives shares, and says what to record", async (page) => {
  const words = ["diff", "flat.hotasm", "format-1.hotasm"];
  await open(pageOf(...words));
  const expected = jsonOf(...words);
  assert.equal(`${await textOf("h1")} ${await textOf("#summary")}`.trim(), expected.verdict.message);
  const rows = await readGrid("Methods", 1000);
  assert.equal(rows.length, expected.methods.length);
  for (const { method, percent } of expected.methods) {
    const { before, after } = rows.find((row) => row.name === method);
    [before, after].forEach((text, side) => assert.ok(Math.abs(parseFloat(text) - percent[side]) < 0.006));
  }
  await page.click("#tab-flame");
  await settled();
  assert.match(await textOf(".diff-flame .absence"), /--stacks/);
});

pageTest("a target's names stay text in a diff and in its URL", async (page) => {
  const words = ["diff", "hostile.hotasm", "hostile.hotasm"];
  const { method } = jsonOf(...words).methods.find((row) => row.method.includes("<img"));
  await open(pageOf(...words), { method, line: "<img src=x>", at: "1e9", zoom: "<img>" });
  assert.equal((await readGrid("Methods")).find((row) => row.isCurrent).name, method);
  await page.click("#tab-flame");
  await settled();
  assert.ok((await page.$$eval(".flame-frame", (all) => all.map((frame) => frame.ariaLabel))).includes(method));
  assert.equal((await viewOf()).method, method);
  assert.equal(await page.$("img"), null);
});

pageTest("axe-core finds no serious fault in a diff, which fits the window", async (page) => {
  const axe = readFileSync(createRequire(import.meta.url).resolve("axe-core/axe.min.js"), "utf8");
  await openDiff({ method: "update" });
  await page.evaluate(axe);
  for (const [width, theme, tab] of [
    [900, "light", "methods"],
    [1920, "dark", "flame"],
  ]) {
    await page.setViewport({ width, height: 900 });
    await page.evaluate((theme) => (document.documentElement.dataset.theme = theme), theme);
    await page.click(`#tab-${tab}`);
    await settled();
    const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"] }));
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    assert.deepEqual(
      serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`),
      [],
    );
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  }
});
