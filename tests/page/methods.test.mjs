// The table of methods, the callers and callees, and the names in them.
import assert from "node:assert/strict";
import { go, openReport, pageTest, readGrid, report, settled, showReport, textOf, viewOf } from "./browser.mjs";
import { assertShare, filterOf, stacksOf } from "./stacks.mjs";

const sum = (rows, of) => rows.reduce((total, row) => total + of(row), 0);

/** Checks the first rows of the table, and the number of all. */
async function checkTable(page, expected, event = 0) {
  const rows = await readGrid("Methods", 50);
  assert.ok(rows.length > 0);
  for (const row of rows) {
    const [compiled, exact, approximate, totals] = [
      "methods",
      "inlined_methods",
      "approximate_inlined_methods",
      "totals",
    ].map((list) => expected[list].filter(({ method, samples }) => method === row.name && samples[event] > 0));
    const shareOf = (found) => sum(found, ({ weight }) => weight[event]) / expected.events[event].count;
    assert.equal(
      Number(row.Samples),
      sum(compiled, ({ samples }) => samples[event]),
    );
    assertShare(row["After inlining"], shareOf(compiled), row.name);
    assertShare(row.Self, shareOf([...exact, ...approximate]), row.name);
    assert.equal(row.Self.startsWith("~"), approximate.length > 0, row.name);
    if (row.Total === undefined) continue;
    assertShare(row.Total, shareOf(totals), row.name);
    // The report marks a total that is approximate for any event, and the page one that is for this event.
    if (expected.events.length === 1 || row.Total.startsWith("~"))
      assert.equal(row.Total.startsWith("~"), totals[0].approximate === true, row.name);
  }
  const all = [...expected.totals, ...expected.methods, ...expected.inlined_methods];
  const names = new Set(all.filter(({ samples }) => samples[event] > 0).map(({ method }) => method));
  const count = await page.$eval('[aria-label="Methods"].grid', (grid) => grid.getAttribute("aria-rowcount") - 1);
  if (expected.totals.length > 0) assert.equal(count, names.size);
  else assert.ok(count >= names.size);
  return rows;
}

/** Checks the callers and the callees of the chosen method. A stack counts once for each call that it has. */
async function checkCalls(stacks, method) {
  for (const [label, step] of [
    ["Callers", -1],
    ["Callees", 1],
  ]) {
    const expected = new Map();
    for (const { methods, share } of stacks) {
      const others = new Set(methods.flatMap((name, i) => (name === method ? [methods[i + step]] : [])));
      for (const other of others) if (other || step < 0) expected.set(other, (expected.get(other) ?? 0) + share);
    }
    const rows = await readGrid(label, Infinity);
    assert.deepEqual(new Set(rows.map((row) => row.name)), new Set(expected.keys()), `${label} of ${method}`);
    for (const row of rows) assertShare(row.Total, expected.get(row.name), `${row.name} and ${method}`);
  }
}

pageTest("the table of methods has the report's figures, in any order and under filters", async (page) => {
  const expected = report("javac");
  await showReport("javac");
  for (const sort of ["", "self", "total"]) {
    await go({ sort });
    await checkTable(page, expected);
  }
  await go({ event: "page-faults" });
  await checkTable(page, expected, 1);
  const [view, flags] = filterOf("javac");
  await go({ ...view, sort: "self" });
  await checkTable(page, report("javac", ...flags));
});

pageTest("a method of several tiers has one row and one total", async (page) => {
  const expected = report("javac");
  const sourcesOf = (name) => expected.methods.filter(({ method, samples }) => method === name && samples[0] > 0);
  const { method } = expected.methods.find(({ method }) => sourcesOf(method).length > 1);
  const sources = sourcesOf(method);
  await showReport("javac", { search: method });
  const rows = (await readGrid("Methods")).filter((row) => row.name === method);
  assert.equal(rows.length, 1);
  assert.equal(
    Number(rows[0].Samples),
    sum(sources, ({ samples }) => samples[0]),
  );
  await go({ search: method, method });
  const tooltip = await page.$eval(
    '[aria-label="Methods"] [aria-selected="true"] > :last-child > *',
    (cell) => cell.title,
  );
  for (const { source } of sources) assert.ok(tooltip.includes(`${source}: `), tooltip);
});

pageTest("any method has its callers and callees, however small or recursive", async () => {
  await showReport("javac");
  for (const [view, flags] of [[{}, []], filterOf("javac")]) {
    const stacks = stacksOf("javac", ...flags);
    const smallest = stacks.reduce((a, b) => (b.share < a.share ? b : a)).methods;
    const recursive = stacks.flatMap(({ methods }) => methods.filter((name, i) => methods.indexOf(name) < i));
    for (const method of [smallest[0], smallest.at(-1), recursive[0], recursive.at(-1)]) {
      await go({ ...view, method });
      await checkCalls(stacks, method);
    }
  }
});

pageTest("a filter that selects nothing leaves no method or call behind", async () => {
  const { threads, trial } = report("javac");
  await showReport("javac");
  assert.ok((await readGrid("Callers")).length > 0);
  // The launcher's thread only waits while the compiler works.
  const middle = trial.seconds / 2;
  await go({ thread: threads.find(({ pid, tid }) => pid === tid).tid, from: middle, to: middle });
  for (const label of ["Methods", "Callers", "Callees"]) assert.deepEqual(await readGrid(label), []);
  await go({ ...(await viewOf()), tab: "tree" });
  assert.deepEqual(await readGrid("Call tree"), []);
});

pageTest("without stacks there is no total, and the page says what to record", async (page) => {
  await openReport("flat", { sort: "total" });
  assert.equal((await checkTable(page, report("flat")))[0].Total, undefined);
  assert.match(await textOf(".methods > div > .absence"), /Record with --stacks/);
});

pageTest("a caller is a link, for the pointer and the keys, and Back returns", async (page) => {
  await openReport("deep", { method: "third" });
  await page.click('[aria-label="Callers"] .rows a');
  await settled();
  assert.equal((await viewOf()).method, "second");
  await page.keyboard.press("Enter");
  assert.equal((await viewOf()).method, "first");
  await page.keyboard.press("Enter");
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("Enter");
  assert.equal((await viewOf()).method, (await readGrid("Methods")).find(({ isCurrent }) => isCurrent).name);
  assert.match((await viewOf()).method, /^(main|third)$/);
  await page.evaluate(() => history.back());
  await page.waitForFunction(() => location.hash.includes("method=descend"));
});

pageTest("an inlined method has a row and callers", async (page) => {
  await showReport("deep", { method: "second" });
  const row = (await checkTable(page, report("deep"))).find(({ isCurrent }) => isCurrent);
  assert.deepEqual([row.name, row["After inlining"], row.Source], ["second", "", "inlined"]);
  assert.equal(await textOf('[aria-label="Callers"] .rows .call'), "firstinl");
  // It is in each stack a thousand times.
  await checkCalls(stacksOf("deep"), "second");
});

pageTest("the arrow keys choose a method and a column to sort by", async (page) => {
  await showReport("deep");
  await page.focus('[aria-label="Methods"].grid');
  await page.keyboard.press("Home");
  await page.keyboard.press("ArrowDown");
  assert.equal((await viewOf()).method, (await readGrid("Methods"))[1].name);
  const totals = async () => (await readGrid("Methods")).map((row) => parseFloat(row.Total));
  for (const key of ["ArrowRight", "ArrowRight", "s"]) await page.keyboard.press(key);
  assert.equal((await viewOf()).sort, "-total");
  assert.equal(await textOf('[aria-label="Methods"] [aria-sort="ascending"]'), "Total");
  assert.deepEqual(
    await totals(),
    (await totals()).sort((a, b) => a - b),
  );
  await page.click('[aria-label="Methods"] [aria-sort="ascending"]');
  assert.deepEqual(
    await totals(),
    (await totals()).sort((a, b) => b - a),
  );
});

pageTest("at 900 px a name keeps its class and method, and has its whole as a tooltip", async (page) => {
  await page.setViewport({ width: 900, height: 900 });
  await showReport("deep");
  const long = "std::allocator<std::pair<std::string, std::vector<int>>>, ".repeat(3);
  const names = {
    [`com.sun.tools.javac.${"deeply.".repeat(12)}Resolve$Lookup::<init>(${"JCTree$Visitor, ".repeat(9)}int)`]:
      "Resolve$Lookup::<init>",
    [`std::__detail::_Hashtable<${long}int>::_M_find_node<int>(${long}int&&) const`]: "_Hashtable::_M_find_node",
    [`ns::Matrix<${long}int>::operator<<(${long}int)`]: "Matrix::operator<<",
    [`${"example.org/".repeat(9)}http.(*conn).serve`]: "http.(*conn).serve",
  };
  const show = async (names) => {
    const [{ nameLabel }, { fitName }] = await Promise.all([import("ui/dom.js"), import("ui/names.js")]);
    const cell = document.querySelector('[aria-label="Callers"] .rows .row > :last-child');
    return names.map((name) => {
      cell.replaceChildren(nameLabel(name, name));
      const { right } = cell.getBoundingClientRect();
      const isWhole = (piece) => {
        const [box, text] = [piece.getBoundingClientRect(), piece.firstChild.getBoundingClientRect()];
        return box.width > text.width - 0.01 && box.right <= right;
      };
      const readable = [...cell.firstChild.children].filter(isWhole).map((piece) => piece.textContent);
      return [cell.firstChild.title, readable.join(""), fitName(name, readable.join("").length), fitName(name, 4)];
    });
  };
  assert.deepEqual(
    await page.evaluate(show, Object.keys(names)),
    Object.entries(names).map(([name, core]) => [name, core, core, `${core.split("::").at(-1).slice(0, 3)}…`]),
  );
});
