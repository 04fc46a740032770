// The filters and the timeline: they select what the report's flags do, and never leave the reader at a dead end.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { gunzipSync, gzipSync } from "node:zlib";
import {
  go,
  open,
  openReport,
  pageOf,
  pageTest,
  readGrid,
  report,
  settled,
  share,
  textOf,
  viewOf,
} from "./browser.mjs";

const samplesShown = async () => parseInt(await textOf("#summary"));
const samplesOf = (name, ...flags) => report(name, ...flags).events[0].samples;
const rangeShown = (page) => page.$$eval("#from, #to", (fields) => fields.map((field) => Number(field.value)));

/** A place on the timeline, from 0 to 1. */
async function pointAt(page, place) {
  const { x, y, width, height } = await (await page.$("#timeline")).boundingBox();
  return [Math.round(x + place * width), Math.round(y + height / 2)];
}

async function drag(page, from, to) {
  await page.mouse.move(...(await pointAt(page, from)));
  await page.mouse.down();
  await page.mouse.move(...(await pointAt(page, to)), { steps: 2 });
  await page.mouse.up();
  await settled();
}

pageTest("a drag over all 256 buckets selects what --from and --to do, and a click selects nothing", async (page) => {
  await openReport("long");
  const { seconds } = report("long").trial;
  // A trial that is stopped late has its buckets joined in pairs.
  assert.equal((await page.$$("#timeline > div")).length, Math.ceil(seconds / (seconds > 25.6 ? 0.2 : 0.1)));
  assert.equal(await samplesShown(), samplesOf("long"));
  assert.match(await textOf(".timeline .axis"), /^0 s2 s4 s.*24 s/);

  for (const button of ["left", "right"])
    await page.mouse.click(...(await pointAt(page, button === "left" ? 0.3 : 0.4)), { button });
  await page.keyboard.press("Escape");
  assert.deepEqual(await viewOf(), {});

  await drag(page, 0.6, 0.25);
  const { from, to } = await viewOf();
  assert.ok(Math.abs(from - 0.25 * seconds) < 0.3 && Math.abs(to - 0.6 * seconds) < 0.3, `${from} to ${to}`);
  assert.equal(await samplesShown(), samplesOf("long", `--from=${from}`, `--to=${to}`));

  await drag(page, to / seconds, 1.005);
  assert.deepEqual(await viewOf(), { from });
  assert.equal(await samplesShown(), samplesOf("long", `--from=${from}`));
});

pageTest("the last bar is narrower than the others, but on their scale", async (page) => {
  await openReport("flat");
  const sizes = (bars) => bars.map((bar) => [bar.getBoundingClientRect().width, bar.getBoundingClientRect().height]);
  const bars = await page.$$eval("#timeline > div", sizes);
  const [width, height] = bars.at(-1);
  const tallest = bars.slice(0, -1).reduce((a, b) => (b[1] > a[1] ? b : a));
  const weightOf = (i) => report("flat", `--from=${i / 10}`, `--to=${(i + 1) / 10}`).events[0].count;
  const area = (tallest[0] * tallest[1] * weightOf(bars.length - 1)) / weightOf(bars.indexOf(tallest));
  const top = await page.$eval("#timeline", (chart) => chart.clientHeight - 2);
  assert.ok(width < 2 || Math.abs(height - Math.min(top, area / width)) < 2, `${width} by ${height} for ${area}`);
});

pageTest("the field shows all the digits of the trial's end", async (page) => {
  await openReport("flat");
  const spareOf = (field) => {
    const pen = document.createElement("canvas").getContext("2d");
    pen.font = getComputedStyle(field).font;
    return field.offsetWidth - pen.measureText(field.value).width;
  };
  const spare = await page.$eval("#to", spareOf);
  assert.ok(spare >= 36, `${spare} px for the padding and the browser's arrows`);
});

pageTest("a range that is reversed, too narrow or outside the trial is put right, with a note", async (page) => {
  await openReport("long", { from: "4", to: "2" });
  assert.match(await textOf("#notes"), /swapped/);
  assert.deepEqual(await rangeShown(page), [2, 4]);
  assert.equal(await samplesShown(), samplesOf("long", "--from=2", "--to=4"));
  for (const end of ["2.01", "2.02"]) {
    await go({ from: "2.01", to: end });
    assert.match(await textOf("#notes"), /widened/);
    const [from, to] = await rangeShown(page);
    assert.ok(from === 2 && to > 2 && to <= 2.2);
  }
  for (const view of [{ from: "900" }, { to: "0" }, { from: "soon" }]) {
    await go(view);
    assert.match(await textOf("#notes"), /outside|not a number/);
    assert.equal(await samplesShown(), samplesOf("long"));
  }
});

pageTest("a thread is found by typing, and a method is chosen that it ran", async (page) => {
  const { threads } = report("wall");
  const { tid } = threads.find(({ name }) => name.startsWith("Reference Handl"));
  await openReport("wall", { method: "demo.Waits::compute" });
  await page.keyboard.type("treference h");
  const [row, ...others] = await readGrid("Threads to choose from");
  assert.deepEqual(
    [row.Tid, row.Share, others],
    [
      `${tid}`,
      share(
        threads.find((thread) => thread.tid === tid),
        report("wall"),
      ),
      [],
    ],
  );
  await page.keyboard.press("Enter");
  await settled();
  const part = report("wall", `--thread=${tid}`);
  assert.equal(await samplesShown(), part.events[0].samples);
  assert.match(await textOf("#notes"), /compute has no samples under this filter/);
  const chosen = (await readGrid("Methods")).find(({ isCurrent }) => isCurrent);
  assert.ok(part.totals.some(({ method }) => method === chosen.name));

  await page.click("#reset");
  await settled();
  assert.equal(await samplesShown(), samplesOf("wall"));
  assert.equal(await textOf("#notes"), "");
});

pageTest(
  "the states of a wall trial share out its samples, and one that a thread was never in gets a note",
  async (page) => {
    await openReport("wall");
    const keys = await page.$$eval("#state option", (options) => options.slice(1).map((option) => option.value));
    const sums = {};
    for (const key of keys) {
      await page.select("#state", key);
      await settled();
      sums[key.split("/")[0]] = (sums[key.split("/")[0]] ?? 0) + (await samplesShown());
    }
    assert.ok(keys.length > 2);
    assert.deepEqual(sums, Object.fromEntries(report("wall").states.map(({ state, samples }) => [state, samples[0]])));

    const { tid } = report("wall").threads.find(({ name }) => name.startsWith("Reference Handl"));
    await go({ thread: tid, state: keys.find((key) => key.endsWith("BLOCKED")) });
    assert.match(await textOf("#notes"), /No sample passes these filters/);
  },
);

pageTest("each of two events has the report's figures, also for one process", async (page) => {
  await openReport("javac");
  const expected = report("javac");
  await page.select("#event", "page-faults");
  await settled();
  assert.deepEqual(await viewOf(), { event: "page-faults" });
  assert.ok(expected.events[1].samples > 0);
  assert.equal(await samplesShown(), expected.events[1].samples);
  for (const row of await readGrid("Methods", 10))
    assert.equal(
      row.Total.replace("~", ""),
      share(
        expected.totals.find(({ method }) => method === row.name),
        expected,
        1,
      ),
    );

  const { pid } = report("build").processes[0];
  await openReport("build", { process: pid });
  assert.equal(await samplesShown(), samplesOf("build", `--process=${pid}`));
  await page.click("#process");
  await settled();
  assert.equal(await samplesShown(), samplesOf("build"));
});

pageTest("a page of a part of a trial says so, and shows no time or thread outside it", async (page) => {
  const flags = ["--from=4", "--to=10", `--thread=${report("long").threads[0].tid}`];
  await openReport("long", { from: "1", to: "6" }, ...flags);
  assert.match(await textOf("#summary"), /only the samples of --thread \d+ --from 4s --to 10s$/);
  assert.deepEqual(await rangeShown(page), [4, 6]);
  assert.equal(await samplesShown(), samplesOf("long", "--from=4", "--to=6", flags[2]));
  assert.match(await textOf(".timeline .axis"), /^4\.0 s.*9\.5 s$/);
  assert.match(await textOf("#thread"), /in this page/);
});

pageTest("two threads that had one tid can each be chosen", async (page) => {
  // No test can make the kernel use a tid again, so this gives all threads of a page the same one.
  const url = pageOf("report", "wall.hotasm", "--from=0");
  const giveOneTid = (block) => {
    const profile = JSON.parse(gunzipSync(Buffer.from(block, "base64")));
    for (const thread of profile.threads) thread.tid = 7;
    return gzipSync(JSON.stringify(profile)).toString("base64");
  };
  writeFileSync(new URL(url), readFileSync(new URL(url), "utf8").replace(/(?<=id="block-profile">)[^<]+/, giveOneTid));
  await open(url);
  await page.keyboard.type("treference h\n");
  await settled();
  assert.match((await viewOf()).thread, /^7\.\d+$/);
  assert.match(await textOf("#thread"), /^Reference Handl/);
  assert.equal(await samplesShown(), samplesOf("wall", "--thread=Reference Handler"));
});
