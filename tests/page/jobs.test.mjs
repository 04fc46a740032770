import assert from "node:assert/strict";
import { hotasmctl, openReport, pageTest, readGrid, report, settled, textOf, viewOf } from "./browser.mjs";

const seconds = (ns) => `${(ns / 1e9).toFixed(3)} s`;
const currentJob = async () => (await readGrid("Jobs")).find((row) => row.isCurrent);

async function press(page, key) {
  await page.keyboard.press(key);
  await settled();
}

/** Only the text report has how long each job ran, and for how long one ran alone. */
async function assertJobs(...flags) {
  const rows = await readGrid("Jobs");
  const expected = report("build", ...flags).processes.filter((job) => job.samples[0] > 0 || flags.length === 0);
  assert.ok(expected.length > 0);
  for (const job of expected) {
    const row = rows.find(({ Pid }) => Pid === String(job.pid));
    assert.deepEqual(
      [row["CPU*"], row.Start, row.Samples, row.Parent],
      [seconds(job.cpu_ns), seconds(job.start_ns), String(job.samples[0]), String(job.parent ?? "")],
    );
  }
  const text = hotasmctl("report", "build.hotasm", "--show=processes", "--top=100", ...flags);
  const ran = [...text.matchAll(/^ +([\d.]+) +[\d.]+ +[\d.]+ +(?:[\d.]+|running) +(\d+) +[\d-]+ {2}/gm)];
  assert.equal(rows.length, ran.length);
  // The page has the range's end in microseconds, so a last digit may round the other way.
  const assertNear = (shown, wanted) => assert.ok(Math.abs(parseFloat(shown) - wanted) < 0.0011, `${shown} ${wanted}`);
  for (const [, time, pid] of ran) assertNear(rows.find(({ Pid }) => Pid === pid).Ran, time);
  assertNear(/alone for (\S+)/.exec(await textOf(".jobs-summary"))[1], /(\S+) +<total>/.exec(text)[1]);
  const times = rows.map((row) => parseFloat(row.Ran));
  assert.deepEqual(
    times,
    [...times].sort((a, b) => b - a),
  );
}

pageTest("a build's jobs are the report's, also in a range", async () => {
  await openReport("build", { tab: "jobs" });
  await assertJobs();
  const from = (report("build").trial.seconds * 0.43).toFixed(4);
  await openReport("build", { tab: "jobs", from });
  await assertJobs(`--from=${from}s`);
});

pageTest("a job has its command line, and keys lead to its parent and its samples", async (page) => {
  const job = report("build").processes.find(({ name, argv_state }) => name === "cc1" && argv_state === "whole");
  const Pid = String(job.pid);
  await openReport("build", { tab: "jobs", process: Pid });
  assert.equal((await currentJob()).Pid, Pid);
  assert.equal(await textOf(".job-details .command"), job.argv.join(" "));
  await page.focus(".lanes");
  await press(page, "p");
  assert.equal((await currentJob()).Pid, String(job.parent));
  await press(page, "ArrowRight");
  assert.equal((await currentJob()).Pid, Pid);
  await page.click("#process");
  await page.focus('.grid[aria-label="Jobs"]');
  await press(page, "Enter");
  assert.deepEqual([(await viewOf()).process, (await viewOf()).tab], [Pid, undefined]);
  assert.match(await textOf("h1 + *"), new RegExp(`^${job.samples[0]} samples`));
});

pageTest("the timeline has an axis and the legend's colours, and a click on it chooses the job there", async (page) => {
  await openReport("build", { tab: "jobs" });
  assert.match(await textOf(".jobs-chart .axis"), /^0(\.0+)? s[\d.]+ s/);
  const { processes, trial } = report("build");
  const job = processes
    .filter(({ name }) => name === "cc1")
    .sort((a, b) => a.end_ns - b.end_ns)
    .at(-1);
  const box = await (await page.$(".lanes")).boundingBox();
  const x = (box.width * (0.1 * job.start_ns + 0.9 * job.end_ns)) / 1e9 / trial.seconds;
  const found = [];
  for (let y = 2; y < box.height; y += 22) {
    await page.mouse.click(box.x + x, box.y + y + 8);
    await settled();
    found.push((await currentJob()).Pid);
  }
  assert.ok(found.includes(String(job.pid)));
  const isPainted = await page.evaluate(() => {
    const canvas = document.querySelector(".lanes canvas");
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    const colours = new Set(new Uint32Array(data.buffer));
    return [".job-running", ".job-alone"].map((swatch) => {
      const [r, g, b] = getComputedStyle(document.querySelector(swatch)).backgroundColor.match(/\d+/g).map(Number);
      return colours.has(new Uint32Array(Uint8Array.of(r, g, b, 255).buffer)[0]);
    });
  });
  assert.deepEqual(isPainted, [true, true]);
});

pageTest("--no-command-lines leaves them out of the page's data", async (page) => {
  const data = () => page.evaluate(async () => JSON.stringify(await (await import("model/jobs.js")).loadBuild()));
  await openReport("build", { tab: "jobs" });
  assert.match(await data(), /waiter\.c/);
  await openReport("build", { tab: "jobs" }, "--no-command-lines");
  assert.doesNotMatch(await data(), /waiter\.c|-O2/);
  assert.match(await textOf(".job-details .command"), /Command line omitted/);
});

pageTest("a thousand jobs fit in the pane", async (page) => {
  await openReport("crowd", { tab: "jobs", job: "<img>" });
  const count = report("crowd").processes.length;
  assert.ok(count > 1000);
  assert.match(await textOf(".jobs-summary"), new RegExp(`^${count} jobs`));
  assert.ok(await page.$eval(".jobs-pane", (pane) => pane.scrollHeight <= pane.clientHeight + 1));
  assert.ok((await readGrid("Jobs", 1))[0].isCurrent);
});

pageTest("a profile without jobs says what to record", async () => {
  await openReport("flat", { tab: "jobs" });
  assert.match(await textOf(".jobs-pane"), /one process.*hotasmctl run -- COMMAND/);
  await openReport("format-1", { tab: "jobs" });
  assert.match(await textOf(".jobs-pane"), /older hotasmd.*record again/);
});
