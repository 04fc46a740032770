// Phases, pauses and a flight recorder's late start: the page selects what the report's flags do.
import assert from "node:assert/strict";
import { go, openReport, pageTest, report, settled, textOf, viewOf } from "./browser.mjs";

const samplesShown = async () => parseInt(await textOf("#summary"));
const samplesOf = (name, ...flags) => report(name, ...flags).events[0].samples;
const textsOf = (page, selector) => page.$$eval(selector, (found) => found.map(({ textContent }) => textContent));

pageTest("a click on a phase selects what --phase does, and a pause is marked", async (page) => {
  const [first, second] = report("phases").phases;
  await openReport("phases");
  assert.deepEqual(await textsOf(page, "#phases .phase"), [first.name, second.name, first.name]);
  assert.equal((await page.$$("#phases .pause")).length, 1);

  await page.click("#phases .phase");
  await settled();
  assert.equal((await viewOf()).phase, first.name);
  assert.equal(await samplesShown(), samplesOf("phases", "--phase", first.name));
  const shownSeconds = /in (\S+) s of the phase/.exec(await textOf("#summary"))[1];
  assert.ok(Math.abs(shownSeconds - first.seconds) < 0.0011, shownSeconds);
  await page.select("#phase", second.name);
  await settled();
  assert.equal(await samplesShown(), second.samples[0]);
  assert.equal((await page.$$("#phases .outside")).length, 2);

  await openReport("phases", { phase: first.name }, "--phase", second.name);
  assert.equal(await samplesShown(), second.samples[0]);
  assert.match(await textOf("#notes"), /has no phase/);
});

pageTest("a flight recorder's page has the times of its trial", async (page) => {
  const { dropped_seconds: start, seconds } = report("kept").trial;
  assert.ok(start > 0);
  await openReport("kept");
  assert.equal(await samplesShown(), samplesOf("kept"));
  assert.equal(await page.$eval("#from", (field) => Number(field.value)), start);
  assert.doesNotMatch(await textOf("#summary"), /only the samples/);
  const middle = (start + seconds / 2).toFixed(1);
  for (const key of ["from", "to"]) {
    await go({ [key]: middle });
    assert.equal(await samplesShown(), samplesOf("kept", `--${key}`, middle));
  }
});
