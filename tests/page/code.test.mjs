// The pane with a method's source lines and instructions.
import assert from "node:assert/strict";
import { openReport, pageTest, readGrid, report, settled, share, textOf, viewOf } from "./browser.mjs";

const TOTAL = "demo.Sum::total(int[])";
const INSTRUCTIONS = '.grid[aria-label="Instructions"]';
const LINES = '.grid[aria-label="Source lines"]';
const CURRENT = '.row[aria-selected="true"]';
const EVERYTHING = ["--top=1000000", "--hot-threshold=0"];

/** The whole names of two functions of own_lines.cc. The second exists only inlined in the first. */
const [ADD_UP, ACCUMULATE] = [/^add_up/, /std::accumulate/].map(
  (pattern) => report("native", "--source", ...EVERYTHING).totals.find(({ method }) => pattern.test(method)).method,
);

const byWeight = (a, b) => b.weight[0] - a.weight[0];
const sum = (rows, event = 0) => ({ weight: { [event]: rows.reduce((total, row) => total + row.weight[event], 0) } });
const shareOrNone = (row, whole, event = 0) => (row.weight[event] > 0 ? share(row, whole, event) : "");
const placeOf = ({ file, line }) => `${file.split("/").at(-1)}:${line}`;

/** The address of the instruction that the pane describes. */
const currentAddress = async () => (await textOf(".details code")).split(":")[0];

async function press(page, key) {
  await page.keyboard.press(key);
  await settled();
}

async function click(page, selector) {
  await page.click(selector);
  await settled();
}

/** Goes to another view of the open page, which is much quicker than opening it again. */
async function goTo(page, view) {
  const go = (hash) => new Promise((done) => (addEventListener("hashchange", done), (location.hash = hash)));
  await page.evaluate(go, `${new URLSearchParams(view)}`);
  await settled();
}

async function goBack(page) {
  await page.evaluate(() => new Promise((done) => (addEventListener("popstate", done), history.back())));
  await settled();
}

/** Whether an element can be seen whole, with no scrolling. */
const isInSight = (page, selector) =>
  page.$eval(selector, (found) => {
    const { left, right, top, bottom } = found.getBoundingClientRect();
    const corners = [document.elementFromPoint(left + 2, top + 2), document.elementFromPoint(right - 2, bottom - 2)];
    return corners.every((corner) => found.contains(corner)) && found.scrollWidth <= found.clientWidth + 1;
  });

/** The rows of the lines pane that are lines of one method, on a page without source text. */
async function linesOf(method) {
  let heading = "";
  return (await readGrid("Source lines", 5000)).filter((row) => {
    if (row.name.includes(":") && !/(:\d+|\(no line\))$/.test(row.name)) return void (heading = row.name);
    return heading.startsWith(`${method} `);
  });
}

/** The instructions of the hottest compilation of a method, as the JSON report has them. */
function instructionsOf(whole, method) {
  const regions = whole.regions.filter((region) => region.method === method).sort(byWeight);
  const all = regions.filter(({ detail }) => detail === regions[0].detail).flatMap((region) => region.instructions);
  return [...new Map(all.sort((a, b) => -byWeight(a, b)).map((row) => [row.address, row])).values()].sort(byWeight);
}

/** No filter, the thread that runs the method, and the later part of the time in which it ran. */
function filtersOfJava() {
  const { threads, trial } = report("java");
  const from = trial.seconds - report("java").events[0].count / 2e9;
  return [
    [{}, []],
    [{ thread: threads[0].tid }, [`--thread=${threads[0].tid}`]],
    [{ from: from.toFixed(3) }, [`--from=${from.toFixed(3)}s`]],
  ];
}

pageTest("a Java method's instructions, loops and lines have the report's shares, under filters too", async (page) => {
  await openReport("java", {}, "--source");
  for (const [view, flags] of filtersOfJava()) {
    const whole = report("java", ...EVERYTHING, ...flags);
    await goTo(page, { method: TOTAL, ...view });
    const rows = await readGrid("Instructions", 5000);
    const expected = instructionsOf(whole, TOTAL).filter((row) => row.weight[0] > 0);
    assert.ok(expected.length > 2);
    const start = BigInt(await currentAddress()) - BigInt(`0x${rows.find((row) => row.isCurrent).At}`);
    const sampled = rows.filter((row) => row.At && row.Self);
    assert.deepEqual(
      new Map(sampled.map((row) => [start + BigInt(`0x${row.At}`), [row.Self, row.Line]])),
      new Map(expected.map((row) => [BigInt(row.address), [share(row, whole), placeOf(row.frames[0])]])),
    );

    const loop = whole.loops.filter(({ method }) => method === TOTAL).sort((a, b) => byWeight(a.self, b.self))[0];
    const loopRow = rows[rows.findIndex((row) => row.At === (BigInt(loop.header) - start).toString(16)) - 1];
    assert.equal(loopRow.Self, share(loop, whole));
    assert.match(loopRow.Instruction, new RegExp(`depth ${loop.depth}, ${loop.instructions} instructions, scalar`));

    await goTo(page, { method: TOTAL, at: "all", ...view });
    const lines = await readGrid("Source lines");
    const own = whole.own_lines.filter(({ method }) => method === TOTAL);
    assert.ok(own.length > 0);
    for (const line of own) {
      const row = lines.find(({ Source }) => new RegExp(`^↻?${line.line} `).test(Source));
      assert.deepEqual([row.Self, row.Total], [shareOrNone(line, whole), share(line.total, whole)]);
    }
  }
});

pageTest("a trial without stacks has the report's shares, and nothing about callees", async (page) => {
  await openReport("flat", { method: "seventy" });
  const whole = report("flat", ...EVERYTHING);
  const expected = instructionsOf(whole, "seventy").filter((row) => row.weight[0] > 0);
  assert.equal(await textOf(`${INSTRUCTIONS} ${CURRENT} .number`), share(expected[0], whole));
  const shares = (await readGrid("Instructions")).filter((row) => row.At && row.Self).map((row) => row.Self);
  assert.deepEqual(shares.sort(), expected.map((row) => share(row, whole)).sort());
  assert.equal(await page.$eval(`${INSTRUCTIONS} .head .below`, (header) => header.offsetWidth), 0);
  assert.doesNotMatch(await textOf(".code select"), /total/);
});

pageTest("the headings Self and Callees stand apart", async (page) => {
  await openReport("flat", { method: "seventy" });
  const gap = await page.$eval(INSTRUCTIONS, (grid) => {
    grid.classList.remove("no-calls");
    const [self, callees] = [...grid.querySelectorAll(".head > *")].map((header) => {
      const text = document.createRange();
      text.selectNodeContents(header);
      return text.getBoundingClientRect();
    });
    return callees.left - self.right;
  });
  assert.ok(gap >= 10, `${gap} px`);
});

pageTest("it opens on the hottest instruction, with its line and inline chain in sight at 900 px", async (page) => {
  await page.setViewport({ width: 900, height: 700 });
  await openReport("native", { method: ADD_UP }, "--source");
  const whole = report("native", "--source", ...EVERYTHING);
  const expected = instructionsOf(whole, ADD_UP);
  assert.equal(await textOf(`${INSTRUCTIONS} ${CURRENT} .number`), share(expected[0], whole));
  for (const part of [`${INSTRUCTIONS} ${CURRENT} .place .name`, `${LINES} ${CURRENT}`, ".inline-chain", INSTRUCTIONS])
    assert.ok(await isInSight(page, part), part);
  const address = await currentAddress();
  const { frames } = expected.find((row) => row.address === address);
  assert.ok(frames.length > 1);
  assert.deepEqual((await textOf(".inline-chain")).match(/[\w.]+:\d+/g), frames.map(placeOf));

  await press(page, "h");
  assert.equal(await textOf(`${INSTRUCTIONS} ${CURRENT} .number`), share(expected[1], whole));
  assert.notEqual(await currentAddress(), address);
  await press(page, "H");
  assert.equal(await currentAddress(), address);
});

pageTest("the user's own lines lead, with the library code that is inlined at them", async (page) => {
  await openReport("native", {}, "--source");
  const whole = report("native", "--source", ...EVERYTHING);
  for (const method of [ADD_UP, ACCUMULATE]) {
    await goTo(page, { method });
    const [heading, ...rows] = await readGrid("Source lines");
    assert.equal(heading.Source, "add_up");
    const line = whole.own_lines.find((line) => line.method === ADD_UP);
    const row = rows.find(({ Source }) => Source.includes("// three quarters"));
    assert.deepEqual([row.Self, row.Total], [share(line, whole), share(line.total, whole)]);
    assert.match(row.Source, /^↻/);
  }
});

pageTest("a line and its instructions point at each other", async (page) => {
  await openReport("native", { method: ADD_UP, split: 0 }, "--source");
  const index = (await readGrid("Source lines")).findIndex(({ Source }) => Source.includes("// one quarter"));
  await click(page, `${LINES} [aria-rowindex="${index + 2}"]`);
  const places = (selector) =>
    page.$$eval(`${INSTRUCTIONS} ${selector} .place`, (all) => all.map((at) => at.textContent));
  assert.deepEqual(new Set(await places(".linked")), new Set(["own_lines.cc:10"]));
  assert.ok(!(await places(".rows .row:not(.linked, .loop)")).includes("own_lines.cc:10"));
  assert.deepEqual(await places(CURRENT), ["own_lines.cc:10"]);

  await press(page, "Enter");
  await press(page, "Home");
  assert.deepEqual(await places(CURRENT), ["own_lines.cc:9"]);
  assert.match(await textOf(`${LINES} ${CURRENT}`), /three quarters/);
  await press(page, "ArrowLeft");
  await press(page, "ArrowDown");
  assert.deepEqual(await places(CURRENT), ["own_lines.cc:10"]);
});

pageTest("a jump is a link with an arrow, and Back returns from it", async (page) => {
  await openReport("native", { method: ADD_UP, split: 0 }, "--source");
  const rows = await readGrid("Instructions");
  const index = rows.findIndex(({ Instruction }) => Instruction.includes("[closes loop"));
  const jump = `${INSTRUCTIONS} [aria-rowindex="${index + 2}"]`;
  await click(page, `${jump} a`);
  const { loops } = report("native", "--source", ...EVERYTHING);
  const target = await currentAddress();
  assert.ok(loops.some(({ header }) => header === target));
  await goBack(page);
  assert.ok((await textOf(".details code")).endsWith(target));
  assert.ok(await page.$(`${jump}${CURRENT} path.current`));
  await page.focus(INSTRUCTIONS);
  await press(page, "Enter");
  assert.equal(await currentAddress(), target);
});

pageTest("a call has its cost under the filter, and leads to its callee and back", async (page) => {
  const whole = report("javac", "--from=0.3s", "--hot-threshold=0.05%");
  const costOf = ({ comment }) => Number(/total ([\d.]+)% from this call/.exec(comment)?.[1] ?? 0);
  const hasOneCode = ({ source, method }) => source === "libjvm.so" && !method.startsWith("[");
  const [method, call] = whole.regions
    .filter(hasOneCode)
    .flatMap((region) => region.instructions.map((row) => [region.method, row]))
    .reduce((a, b) => (costOf(b[1]) > costOf(a[1]) ? b : a));
  assert.ok(costOf(call) > 0);
  await openReport("javac", { method, from: 0.3 });
  const title = await textOf(".code h2");
  const start = BigInt(await currentAddress()) - BigInt(`0x${await textOf(`${INSTRUCTIONS} ${CURRENT} .offset`)}`);
  const at = `${await page.$eval(".code select", ({ value }) => value)}/${(BigInt(call.address) - start).toString(16)}`;
  await goTo(page, { method, from: 0.3, at });
  assert.equal(await currentAddress(), call.address);
  assert.equal(await textOf(`${INSTRUCTIONS} ${CURRENT} .below`), `${costOf(call).toFixed(2)}%`);
  const callee = await page.$eval(`${INSTRUCTIONS} ${CURRENT} a`, (link) => link.title);
  await click(page, `${INSTRUCTIONS} ${CURRENT} a`);
  assert.equal(await page.$eval(".code h2 .name", (name) => name.title), callee);
  await goBack(page);
  assert.deepEqual([await textOf(".code h2"), await currentAddress()], [title, call.address]);
});

pageTest("a line leads to what it calls, even in code whose instructions the profile lacks", async (page) => {
  await openReport("native", { method: "main" }, "--source");
  const whole = report("native", "--source", ...EVERYTHING);
  const callee = whole.totals.find(({ method }) => method === ADD_UP);
  const index = (await readGrid("Source lines")).findIndex(({ Source }) => Source.includes("// the caller"));
  await click(page, `${LINES} [aria-rowindex="${index + 2}"]`);
  assert.ok((await textOf(".details")).includes(`calls add_up ${share(callee, whole)}`));
  await click(page, '.details a[title^="add_up"]');
  assert.equal((await viewOf()).method, ADD_UP);
});

pageTest("a method that exists only inlined is shown inside its host", async (page) => {
  await openReport("native", { method: ACCUMULATE, split: 0 }, "--source");
  assert.match(await textOf(".code select"), /inlined in add_up/);
  assert.match(await textOf(`${INSTRUCTIONS} .host:last-child`), /ret/);
  assert.ok(await page.$(`${INSTRUCTIONS} ${CURRENT}:not(.host)`));
});

pageTest("each tier is a choice with its share, and code without instructions says why", async (page) => {
  const whole = report("javac", "--top=1000000");
  const sampled = whole.methods.filter((row) => row.weight[0] > 0);
  const isCompiled = (method) => sampled.some((row) => row.method === method && row.source.startsWith("c1"));
  const interpreted = sampled.find(({ source, method }) => source === "interpreter" && isCompiled(method));
  const { method } = interpreted;
  await openReport("javac", { method });
  const options = await page.$$eval(".code option", (all) => all.map(({ value, text }) => ({ value, text })));
  const option = options.find(({ text }) => text.endsWith(": interpreter"));
  assert.ok(option.text.startsWith(share(interpreted, whole)), option.text);
  await page.select(".code select", option.value);
  await settled();
  assert.match(await textOf(".no-listing"), /interpreted/);
  assert.ok((await linesOf(method)).some(({ Self }) => Self !== ""));
  await page.select(".code select", options.find(({ text }) => text.includes(": c1")).value);
  await settled();
  assert.ok((await readGrid("Instructions")).length > 0);
  await goTo(page, { method: "[kernel]" });
  assert.match(await textOf(".no-listing .absence"), /kernel|instructions/);
});

pageTest("without source text the lines have places and shares, for each event, and ~ if approximate", async (page) => {
  await openReport("javac");
  const whole = report("javac", "--top=1000000");
  for (const [event, { name }] of whole.events.entries()) {
    const { method } = whole.approximate_lines.reduce((a, b) => (b.weight[event] > a.weight[event] ? b : a));
    await goTo(page, { method, event: name, at: "all" });
    assert.match(await textOf(".code .note"), /--source/);
    const rows = await linesOf(method);
    const ofMethod = (lines) => lines.filter((line) => line.method === method && line.weight[event] > 0);
    const [exact, approximate] = [ofMethod(whole.lines), ofMethod(whole.approximate_lines)];
    assert.ok(approximate.length > 0);
    for (const line of approximate) {
      const same = [line, ...exact.filter((other) => other.line === line.line)];
      assert.equal(rows.find(({ name }) => name === placeOf(line)).Self, `~${share(sum(same, event), whole, event)}`);
    }
  }
});

pageTest("the listing is copied whole, as text", async (page) => {
  await openReport("java", { method: TOTAL }, "--source");
  await page.focus(INSTRUCTIONS);
  await press(page, "c");
  await page.waitForSelector(".code button::-p-text(Copied)");
  await page.evaluate(() => document.body.appendChild(document.createElement("textarea")).focus());
  await page.keyboard.down("Control");
  await page.keyboard.press("v");
  await page.keyboard.up("Control");
  const text = await (await page.waitForFunction(() => document.activeElement.value)).jsonValue();
  const whole = report("java", ...EVERYTHING);
  for (const row of instructionsOf(whole, TOTAL))
    assert.ok(text.includes(`${shareOrNone(row, whole)}  ${row.address}:  ${row.text}`), row.address);
  assert.match(text, /the calling line/);
});

pageTest("a place that does not exist gives the hottest", async (page) => {
  await openReport("native", { method: ADD_UP }, "--source");
  const hottest = await currentAddress();
  await click(page, `${INSTRUCTIONS} ${CURRENT}`);
  const [code] = (await viewOf()).at.split("/");
  for (const at of ["99999/0", `${code}/<img src=x>`]) {
    await goTo(page, { method: ADD_UP, at });
    assert.equal(await currentAddress(), hottest);
  }
});
