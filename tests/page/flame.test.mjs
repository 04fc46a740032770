import assert from "node:assert/strict";
import { hotasmctl, openReport, pageTest, report, settled, share, textOf, viewOf } from "./browser.mjs";

const openFlame = (name, view = {}) => openReport(name, { tab: "flame", ...view });

/** The frames in sight, each with the names on its path and its share of the graph's width. */
async function readFrames(page) {
  const frames = await page.$$eval(".flame-frame", (found) =>
    found.map((frame) => ({
      name: frame.getAttribute("aria-label"),
      label: frame.textContent,
      depth: frame.getAttribute("aria-level") - 1,
      left: parseFloat(frame.style.left) / 100,
      width: parseFloat(frame.style.width) / 100,
      isCut: frame.scrollWidth > frame.clientWidth + 1,
      classes: [...frame.classList],
      colour: frame.style.getPropertyValue("--colour"),
    })),
  );
  frames.sort((a, b) => a.depth - b.depth || a.left - b.left);
  for (const frame of frames) {
    const middle = frame.left + frame.width / 2;
    const caller = frames.findLast((other) => other.depth === frame.depth - 1 && other.left <= middle);
    frame.path = caller ? `${caller.path}${frame.name.replace(/^~/, "")};` : "";
  }
  return frames;
}

async function press(page, ...keys) {
  await page.focus(".flame-graph");
  for (const key of keys) await page.keyboard.press(key);
  await settled();
}

async function changeView(page, changes) {
  await page.evaluate(async (changes) => (await import("ui/view.js")).changeView(changes), changes);
  await settled();
}

const currentName = (page) => page.$eval("#flame-current", (frame) => frame.getAttribute("aria-label"));
const scrollOf = (page) => page.$eval(".flame-graph", (graph) => graph.scrollTop);

/** The tids of the wall trial. */
const waitingThreads = () => report("wall").threads.map(({ tid }) => String(tid));

pageTest("a frame's width is the share of its collapsed stacks, under a filter too", async (page) => {
  for (const [name, view] of [["java"], ["native"], ["wall", { thread: waitingThreads()[0] }]]) {
    await openFlame(name, view);
    const flags = view ? [`--thread=${view.thread}`] : [];
    const lines = hotasmctl("report", `${name}.hotasm`, "--format=collapsed", ...flags).matchAll(/^(.*) (\d+)$/gm);
    const stacks = [...lines].map(([, stack, count]) => [`${stack.replace(/(^|;)~/g, "$1")};`, Number(count)]);
    const below = (path) => stacks.filter(([stack]) => stack.startsWith(path));
    const samplesOf = (path) => below(path).reduce((sum, [, count]) => sum + count, 0);
    const frames = await readFrames(page);
    assert.ok(frames.length > 3);
    // The format rounds each line to whole samples.
    for (const { path, width } of frames)
      assert.ok(Math.abs(width * samplesOf("") - samplesOf(path)) <= Math.max(1, below(path).length), path);
  }
});

pageTest("a frame's tooltip has its whole name and the report's total", async (page) => {
  await openFlame("javac");
  const expected = report("javac", "--top=100000", "--from=0.2");
  for (const [event, { name: eventName }] of expected.events.entries()) {
    await changeView(page, { event: eventName, from: "0.2" });
    await press(page, "End");
    for (let step = 0; step < 4; step++) {
      const [name, own, ...rest] = await page.$$eval(".flame-tip > *", (lines) => lines.map((l) => l.textContent));
      const total = (rest.find((line) => line.startsWith("From all")) ?? own).match(/[\d.]+%/)[0];
      const row = expected.totals.find(({ method }) => method === name.replace(/^~/, ""));
      assert.equal(total, share(row, expected, event), name);
      await press(page, "ArrowUp");
    }
  }
});

pageTest("labels lose their packages first and fit their frames, and a search finds a deep frame", async (page) => {
  await page.setViewport({ width: 900, height: 900 });
  await openFlame("javac");
  const frames = await readFrames(page);
  const shortened = frames.filter(({ name, label }) => /^[a-z.]+\.\w+::\w+$/.test(name) && label && label !== name);
  assert.ok(shortened.length > 0);
  for (const { name, label } of shortened) {
    const ending = name.replace(/^[a-z.]+\./, "");
    assert.ok(ending.includes(label.replace(/^…|…$/g, "")) || label.endsWith(ending), `${name} as ${label}`);
  }
  assert.deepEqual(
    frames.filter(({ isCut }) => isCut),
    [],
  );
  const legend = await page.$$eval(".flame-bar li", (entries) => entries.map((entry) => entry.textContent));
  for (const kind of ["C1", "interpreted", "inlined", "native"]) assert.ok(legend.includes(kind), kind);

  await changeView(page, { search: "Attr::attribClass" });
  assert.ok((await scrollOf(page)) > 0, "a search scrolls to its match");
  assert.match(await currentName(page), /Attr::attribClass/);
});

pageTest("a click chooses and zooms, and Back and reload restore the zoom", async (page) => {
  await openFlame("format-2");
  const whole = await readFrames(page);
  const target = whole.filter(({ width }) => width < 0.99).sort((a, b) => b.width - a.width)[0];
  const area = await (await page.$(".flame-frames")).boundingBox();
  await page.mouse.click(area.x + area.width * (target.left + target.width / 2), area.y + 18 * target.depth + 9);
  await settled();
  assert.equal((await viewOf()).method, target.name);
  const isZoomed = async () =>
    (await readFrames(page)).some(
      ({ name, depth, width, classes }) =>
        name === target.name && depth === target.depth && width === 1 && classes.includes("chosen"),
    );
  assert.ok(await isZoomed());
  await page.reload();
  await settled();
  assert.ok(await isZoomed());
  await press(page, "Escape");
  assert.equal((await readFrames(page)).length, whole.length);
  await page.evaluate(() => new Promise((done) => (addEventListener("popstate", () => done()), history.back())));
  assert.ok(await isZoomed());
});

pageTest("the arrows move between frames and choose their methods", async (page) => {
  await openFlame("wall", { search: " THREAD " });
  const frames = await readFrames(page);
  for (const { name, classes } of frames) assert.equal(classes.includes("found"), /thread/i.test(name), name);
  assert.ok(frames.some(({ classes }) => classes.includes("found")));
  const depth = frames.find((frame, i) => frames[i + 1].depth === frame.depth).depth;
  const row = frames.filter((frame) => frame.depth === depth);
  await press(page, ...Array(depth).fill("ArrowDown"), "ArrowRight");
  assert.equal(await currentName(page), row[1].name);
  assert.equal((await viewOf()).method, row[1].name);
  await press(page, "ArrowLeft", "ArrowLeft");
  assert.equal(await currentName(page), row[0].name);
  await press(page, "Home");
  assert.equal(await currentName(page), "all");
});

pageTest("a filter resets the scroll, and a zoom that has no samples gives way to its caller", async (page) => {
  await page.setViewport({ width: 1280, height: 600 });
  const threadOf = (wanted) => String(report("wall").threads.find(({ name }) => name.startsWith(wanted)).tid);
  await openFlame("wall");
  await page.$eval(".flame-graph", (graph) => (graph.scrollTop = 30));
  assert.equal(await scrollOf(page), 30);
  await changeView(page, { from: "0.1" });
  assert.equal(await scrollOf(page), 0);

  await changeView(page, { thread: threadOf("VM Thread") });
  await press(page, "End", "Enter");
  const zoomed = await currentName(page);
  assert.equal(await textOf(".flame-note"), "");
  await changeView(page, { thread: threadOf("Finalizer") });
  assert.match(await textOf(".flame-note"), /no samples/);
  assert.notEqual(await currentName(page), zoomed);
  assert.ok((await readFrames(page)).some(({ classes }) => !classes.includes("above")));
});

pageTest("a stack of 20,000 frames can be scrolled and zoomed", async (page) => {
  await openFlame("flat");
  assert.match(await textOf('[role="tabpanel"]:not([hidden]) .absence'), /--stacks/);
  await page.evaluate(async () => {
    const [{ FlameGraph }, { onViewChange }] = await Promise.all([import("ui/flame.js"), import("ui/view.js")]);
    const childrenOf = (depth) => (depth < 20_000 ? [depth + 1] : []);
    const looks = {
      label: "Deep",
      nameOf: String,
      labelOf: String,
      colourOf: () => "",
      describe: () => [],
      legend: [],
    };
    const graph = new FlameGraph({ childrenOf, weightOf: () => 1, keyOf: (depth) => depth % 2, ...looks });
    document.querySelector('[role="tabpanel"]:not([hidden])').replaceChildren(graph.element);
    onViewChange(() => graph.draw(0));
    graph.draw(0);
  });
  await press(page, "End", "ArrowUp", "Enter");
  assert.equal(await currentName(page), "19999");
  assert.equal((await viewOf()).zoom.split(".").length, 19_999);
  assert.ok((await readFrames(page)).length < 100);
});

pageTest("a target's text stays text in frames, and any zoom in a URL is safe", async (page) => {
  await openFlame("hostile", { zoom: "<img src=x>.-1..zzzzzzzzzzzz" });
  assert.equal(await currentName(page), "all");
  await press(page, "End");
  assert.ok((await readFrames(page)).some(({ name }) => name.includes("<img src=x>")));
  assert.equal(await page.$("img"), null);
});
