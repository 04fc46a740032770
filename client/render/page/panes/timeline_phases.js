// The band below the timeline, which shows the phases and the pauses. A click on a phase filters the page by it.
import { pauses, phaseSpans } from "model/phases.js";
import { profile } from "model/profile.js";
import { element } from "ui/dom.js";
import { seconds } from "ui/quantities.js";
import { changeView, viewOf } from "ui/view.js";

/** @import { PhaseSpan } from "model/phases.js" */

/** What is narrower than this part of the band is less than a pixel or two, and is not drawn. */
const LEAST_WIDTH = 0.001;
/** The golden angle, which gives neighbours hues that are far apart. */
const HUE_STEP_DEGREES = 137.5;

const { selection, time } = profile;
/** @param {number} ns @returns {number} from 0 to 1 */
const placeOf = (ns) => (ns / 1e9 - selection.from) / (selection.to - selection.from);

/** The select among the filters does the same for the keyboard. @param {PhaseSpan} span */
function makeSlice({ phase, start, end }) {
  const name = time.phases[phase];
  const title = `${name}: ${seconds(end - start)}, from ${seconds(start)}. Click to show only this phase`;
  const slice = element("span", { class: "phase", title }, name);
  slice.style.left = `${100 * placeOf(start)}%`;
  slice.style.width = `${100 * (placeOf(end) - placeOf(start))}%`;
  slice.style.setProperty("--hue", String((200 + HUE_STEP_DEGREES * (phase - 1)) % 360));
  slice.onclick = () => changeView({ phase: viewOf("phase") === name ? "" : name });
  return { phase, slice };
}

/** @param {{ at: number, length: number }} pause */
function makePause({ at, length }) {
  const mark = element("span", { class: "pause", title: `Paused for ${seconds(length)}, which counts nowhere` });
  mark.style.left = `${100 * placeOf(at)}%`;
  return mark;
}

const slices = phaseSpans.filter(({ start, end }) => placeOf(end) - placeOf(start) >= LEAST_WIDTH).map(makeSlice);
const pauseAtPlace = new Map(pauses.map((pause) => [Math.round(placeOf(pause.at) / LEAST_WIDTH), pause]));
const band = element(
  "div",
  { id: "phases" },
  ...slices.map(({ slice }) => slice),
  ...[...pauseAtPlace.values()].map(makePause),
);

export const phaseBand = {
  /** It is empty for a trial without phases and pauses. */
  elements: band.childElementCount > 0 ? [band] : [],
  /** @param {number} chosen a phase, or -1 */
  draw(chosen) {
    for (const { phase, slice } of slices) slice.classList.toggle("outside", chosen >= 0 && phase !== chosen);
  },
};
