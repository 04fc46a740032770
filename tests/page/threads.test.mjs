import assert from "node:assert/strict";
import { openReport, pageTest, readGrid, report, settled, share, textOf, viewOf } from "./browser.mjs";

const THREADS = '.grid[aria-label="Threads"]';
const sorted = (rows) => rows.map((row) => row.join(" | ")).sort();
const sum = (rows, part) => rows.reduce((total, row) => total + part(row), 0);
const tidOf = (profile, name) => String(report(profile).threads.find((thread) => thread.name === name).tid);

async function assertThreads(expected, event = 0) {
  const [all, ...rows] = await readGrid("Threads");
  assert.ok(rows.length > 0);
  assert.equal(all.Samples, String(expected.events[event].samples));
  assert.deepEqual(
    sorted(rows.map((row) => [row.Tid, row.Thread, row.Share, row.Samples, row["CPU*"]])),
    sorted(
      expected.threads.map((thread) => [
        thread.tid,
        thread.name,
        share(thread, expected, event),
        thread.samples[event],
        `${(thread.cpu_ns / 1e9).toFixed(3)} s`,
      ]),
    ),
  );
  return rows;
}

/** The states and places of the table of waits, with whole names. */
const readWaits = (page) =>
  page.$eval('.grid[aria-label="Waits"]', (grid) => {
    grid.style.flex = "0 0 3000px";
    grid.dispatchEvent(new Event("scroll"));
    const rows = [...grid.querySelectorAll(".rows .row")].map(({ children: [share, state, place, callee] }) => ({
      share: share.textContent,
      state: state.textContent,
      method: place.querySelector(".name").title,
      source: place.querySelector(".dim").textContent.trim(),
      callee: callee.querySelector(".name")?.title ?? null,
    }));
    grid.style.flex = "";
    return rows;
  });

/** The page splits a row of the report by the kernel's state, and rounds each part. */
function assertShare(parts, row, expected) {
  assert.ok(parts.length > 0, JSON.stringify(row));
  const difference = sum(parts, (part) => parseFloat(part.share)) - parseFloat(share(row, expected));
  assert.ok(Math.abs(difference) <= 0.0051 * (parts.length + 1), JSON.stringify({ parts, row }));
}

async function assertStatesAndWaits(page, expected) {
  const legend = await page.$$eval(".state-legend a", (links) =>
    links.map((link) => ({ words: link.textContent.split(/,? /), share: link.querySelector("b").textContent })),
  );
  for (const row of [...expected.states, ...expected.java_states])
    assertShare(
      legend.filter(({ words }) => words.includes(row.state)),
      row,
      expected,
    );
  const waits = await readWaits(page);
  assert.ok(expected.java_waits.length > 0);
  for (const row of expected.java_waits) {
    const source = row.file && `(${row.file}${row.line ? `:${row.line}` : ""})`;
    const isPart = (wait) =>
      wait.state.endsWith(`, ${row.state}`) &&
      wait.method === row.method &&
      wait.callee === row.callee &&
      wait.source === source;
    assertShare(waits.filter(isPart), row, expected);
  }
}

pageTest("a wall trial's threads, states and waits are the report's", async (page) => {
  await openReport("wall", { tab: "threads" });
  const expected = report("wall");
  const rows = await assertThreads(expected);
  await assertStatesAndWaits(page, expected);
  const running = rows.map((row) => parseFloat(row.Running || "0"));
  assert.ok(running[0] > 0);
  assert.deepEqual(
    running,
    [...running].sort((a, b) => b - a),
  );
  for (const thread of expected.threads) {
    const text = rows.find((row) => row.Tid === String(thread.tid))["Allocated*"];
    assert.equal(text !== "", "allocated" in thread);
    assert.equal(text.startsWith("≥"), thread.allocated?.lower_bound ?? false);
  }
});

pageTest("threads, states and waits are added up again for a range and a thread", async (page) => {
  const from = (report("wall").trial.seconds * 0.57).toFixed(4);
  await openReport("wall", { tab: "threads", from });
  await assertThreads(report("wall", `--from=${from}s`));
  await assertStatesAndWaits(page, report("wall", `--from=${from}s`));

  const thread = tidOf("wall", "a thread that alternates");
  await openReport("wall", { tab: "threads", from, thread });
  await assertThreads(report("wall", `--from=${from}s`));
  await assertStatesAndWaits(page, report("wall", `--from=${from}s`, `--thread=${thread}`));
});

pageTest("a blocked thread tells why it waits, in its state's colour, and leads to the method", async (page) => {
  await openReport("wall", { tab: "threads", thread: tidOf("wall", "waiting-thread-1") });
  const [wait] = await readWaits(page);
  assert.deepEqual([wait.state, wait.method], ["sleeping, BLOCKED", "demo.Waits::block"]);
  assert.match(wait.source, /^\(Waits\.java:\d+\)$/);
  assert.match(await textOf(".wait-explanation"), /^waiting-thread-1 waited in demo.Waits::block .*synchronized/);
  const styleOf = (selector, name) => page.$eval(selector, (found, name) => getComputedStyle(found)[name], name);
  const blocked = '[data-kernel="sleeping"][data-java="BLOCKED"]';
  const colour = await styleOf(`${THREADS} [aria-selected="true"] path${blocked}`, "fill");
  assert.equal(colour, await styleOf(`.state-legend ${blocked}`, "backgroundColor"));
  assert.notEqual(colour, await styleOf('.state-legend [data-java="WAITING"]', "backgroundColor"));
  assert.match(await textOf(`${THREADS} .axis`), /^0(\.0+)? s[\d.]+ s/);

  await page.focus('.grid[aria-label="Waits"]');
  await page.keyboard.press("Enter");
  assert.equal((await viewOf()).method, "demo.Waits::block");
});

pageTest("a state in the legend filters the page, and then lets go", async (page) => {
  await openReport("wall", { tab: "threads" });
  const link = '.state-legend a:has([data-kernel="sleeping"][data-java="BLOCKED"])';
  await page.click(link);
  await page.waitForSelector(`${link}[aria-current="true"]`);
  assert.deepEqual([...new Set((await readWaits(page)).map(({ state }) => state))], ["sleeping, BLOCKED"]);
  await page.keyboard.press("Enter");
  await page.waitForSelector(`${link}[aria-current="false"]`);
  assert.deepEqual(await viewOf(), { tab: "threads" });
});

pageTest("a native thread waits in its own function, and not in the C library", async (page) => {
  await openReport("sleeper", { tab: "threads" });
  const waits = await readWaits(page);
  assert.match(waits.find(({ method }) => method === "sleeping").callee, /clock_nanosleep/);
  assert.match(waits.find(({ method }) => method === "in_handler").callee, /pause/);
  const expected = report("sleeper");
  const sleeping = expected.states.find(({ state }) => state === "sleeping");
  assertShare(
    waits.filter(({ state }) => state === "sleeping"),
    sleeping,
    expected,
  );
});

pageTest("the arrow keys filter the page by a thread, under either event", async (page) => {
  await openReport("javac", { tab: "threads", event: "page-faults" });
  const rows = await assertThreads(report("javac"), 1);
  for (const { tid, allocated } of report("javac").threads.filter((thread) => thread.allocated)) {
    const [, amount, unit] = /([\d.]+) (\w+)/.exec(rows.find((row) => row.Tid === String(tid))["Allocated*"]);
    assert.equal(amount, (allocated.bytes / { B: 1, kB: 1e3, MB: 1e6, GB: 1e9 }[unit]).toFixed(unit === "B" ? 0 : 1));
  }
  await page.focus(THREADS);
  await page.keyboard.press("ArrowDown");
  await page.keyboard.press("ArrowDown");
  await settled();
  assert.equal((await viewOf()).thread, rows[1].Tid);
  assert.deepEqual((await readGrid("Threads"))[2], { ...rows[1], isCurrent: true });
  await page.keyboard.press("Home");
  assert.equal((await viewOf()).thread, undefined);
});

pageTest("of hundreds of threads only those in sight are drawn", async (page) => {
  await openReport("crowd", { tab: "threads" });
  const count = report("crowd").threads.length;
  // A thread is listed only if it was seen, and each lives for about one period.
  assert.ok(count > 200);
  assert.equal((await readGrid("Threads", 1))[0].Thread, `All threads (${count})`);
  assert.ok((await page.$$(`${THREADS} .row`)).length < 100);
});

pageTest("a profile without states has its threads, and says what to record", async () => {
  await openReport("format-1", { tab: "threads" });
  await assertThreads(report("format-1"));
  assert.match(await textOf(".threads-pane"), /record with --event wall/);
});

pageTest("the threads can be sorted by their CPU time and by name", async (page) => {
  await openReport("wall", { tab: "threads", threadSort: "constructor" });
  const column = async (title) => (await readGrid("Threads")).slice(1).map((row) => row[title]);
  await page.click(`${THREADS} [role="columnheader"]:nth-child(4)`);
  const times = (await column("CPU*")).map(parseFloat);
  assert.deepEqual(
    times,
    [...times].sort((a, b) => b - a),
  );
  await page.keyboard.press("s");
  await page.keyboard.press("s");
  assert.equal((await viewOf()).threadSort, "Thread");
  assert.deepEqual((await column("Thread")).slice(-6, -3), [
    "waiting-thread-10",
    "waiting-thread-latch",
    "waiting-thread-notified",
  ]);
});
