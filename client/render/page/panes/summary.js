// Says what the figures are of: the samples that count, what the page leaves out, and why a view is empty.
import { spanOf } from "model/filter.js";
import { lengthOf, spansOfPhase } from "model/phases.js";
import { profile } from "model/profile.js";
import { element } from "ui/dom.js";
import { seconds } from "ui/quantities.js";

/** @import { Scene } from "model/scene.js" */

const { trial, selection, events, counts, time } = profile;

const samplesOfEvent = events.map(() => 0);
counts.event.forEach((event, row) => (samplesOfEvent[event] += counts.samples[row]));

/** The flags that left samples out of the page. */
const flags = [
  selection.process !== undefined && `--process ${selection.process}`,
  selection.thread !== undefined && `--thread ${selection.thread}`,
  selection.container !== undefined && `--container ${selection.container}`,
  selection.phase !== undefined && `--phase ${selection.phase}`,
  selection.from > time.start && `--from ${selection.from}s`,
  selection.to < time.end && `--to ${selection.to}s`,
].filter(Boolean);

const length = [
  `the trial lasted ${time.end.toFixed(3)} s (${trial.end})`,
  time.paused > 0 ? `, without ${time.paused.toFixed(3)} s of pauses` : "",
  time.start > 0 ? `, of which the profile holds the last ${trial.seconds.toFixed(3)} s` : "",
].join("");

/** @param {Scene} scene */
function describe({ sums, filter }) {
  const all = samplesOfEvent[filter.event];
  const rate = trial.frequency ? `at ${trial.frequency} Hz` : `every ${trial.period}`;
  const part = sums.samples < all ? `, out of ${all}` : "";
  const hasPhase = filter.phase >= 0 || selection.phase !== undefined;
  const phase = hasPhase ? `, in ${seconds(lengthOf(spansOfPhase(filter.phase, spanOf(filter))))} of the phase` : "";
  return `${sums.samples} sample${sums.samples === 1 ? "" : "s"} of ${events[filter.event].name} ${rate}${part}${phase}; ${length}`;
}

/** @param {Scene} scene */
function explainEmpty({ sums, filter }) {
  if (samplesOfEvent[filter.event] === 0)
    return `This page has no samples of ${events[filter.event].name}. The warnings say why.`;
  if (sums.timeline.some((weight) => weight > 0))
    return "This range has no samples. Drag over the bars, or press Reset.";
  return "No sample passes these filters. Change one, or press Reset.";
}

const figures = element("span");
const scope = flags.length > 0 ? [". ", element("b", {}, `This page has only the samples of ${flags.join(" ")}`)] : [];

export const summary = {
  element: element("span", {}, figures, ...scope),
  /** @param {Scene} scene */
  draw(scene) {
    figures.textContent = describe(scene);
  },
};

export const notes = {
  element: element("p", { id: "notes", role: "status" }),
  /** @param {Scene} scene */
  draw(scene) {
    const text = [...scene.notes, ...(scene.sums.samples === 0 ? [explainEmpty(scene)] : [])].join(" ");
    if (text !== notes.element.textContent) notes.element.textContent = text;
  },
};
