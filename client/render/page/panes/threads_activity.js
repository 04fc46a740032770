// A thread's activity over time, as a small picture: its states in a wall trial, and else how hot it was.
import { secondsOf } from "model/filter.js";
import { profile } from "model/profile.js";
import { activityOf, bucketsPerStep } from "model/threads.js";
import { colourByState, stateLabel, statesInOrder } from "ui/states.js";

/** @import { Filter } from "model/sums.js" */

/** @param {string} tag @param {Record<string, string>} attributes */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** @param {string} outline @param {number} state @param {Filter} filter */
function stateShape(outline, state, filter) {
  const path = shape("path", { d: outline });
  if (!profile.hasStates) return path;
  path.appendChild(shape("title", {})).textContent = stateLabel(state);
  path.classList.toggle("filtered-out", filter.state >= 0 && filter.state !== state);
  return colourByState(path, state);
}

/**
 * @param {number} thread @param {Filter} filter
 * @param {number} peak the weight of a full step. In a wall trial every step is full, and is shared out by state
 */
export function activityPicture(thread, filter, peak) {
  const start = secondsOf(filter.from);
  const span = secondsOf(filter.to) - start || 1;
  const edge = (/** @type {number} */ step) =>
    (secondsOf(Math.min(filter.to, filter.from + step * bucketsPerStep)) - start) / span;
  const outlines = profile.states.map(() => "");
  activityOf(thread, filter).forEach((weights, step) => {
    const full = profile.hasStates ? weights.reduce((sum, weight) => sum + weight, 0) : peak;
    let bottom = 1;
    for (const state of statesInOrder) {
      if (weights[state] === 0) continue;
      // A lone sample beside a busy thread still gets a pixel.
      const top = bottom - Math.max(weights[state] / full, profile.hasStates ? 0 : 1 / 16);
      outlines[state] += `M${edge(step)} ${bottom}V${top}H${edge(step + 1)}V${bottom}Z`;
      bottom = top;
    }
  });
  const shown = statesInOrder.filter((state) => outlines[state]);
  const label = (profile.hasStates && shown.map(stateLabel).join("; ")) || "Samples over time";
  const picture = shape("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", role: "img", "aria-label": label });
  picture.append(...shown.map((state) => stateShape(outlines[state], state, filter)));
  return picture;
}
