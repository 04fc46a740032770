// What the panes draw: the view in the URL, checked against the profile, and the sums under its filter.
import { loadListedCodes } from "model/code.js";
import { readFilter } from "model/filter.js";
import { profile } from "model/profile.js";
import { addUp } from "model/sums.js";
import { viewOf } from "ui/view.js";

/**
 * @import { Filter, Sums } from "model/sums.js"
 * @typedef {object} Scene
 * @property {Filter} filter
 * @property {string[]} notes where the scene is not what the URL asks for, and why
 * @property {Sums} sums the same object for as long as the filter stays the same
 * @property {number} method the chosen one, which has samples; or -1 if none has
 * @property {string} search
 * @property {Uint8Array} matches for each method, whether the search finds it; all 0 without a search
 */

const hasInstructions = new Uint8Array(profile.methods.name.length);
for (const code of await loadListedCodes()) hasInstructions[profile.codes.method[code]] = 1;

/** The hottest method that has instructions, or else the hottest. @param {Sums} sums */
function defaultMethod({ methodCompiled }) {
  let best = -1;
  methodCompiled.forEach((weight, method) => {
    if (weight === 0) return;
    if (best < 0 || (hasInstructions[method] - hasInstructions[best] || weight - methodCompiled[best]) > 0)
      best = method;
  });
  return best;
}

/** @param {Sums} sums @param {string[]} notes */
function readMethod(sums, notes) {
  if (viewOf("method") === "") return defaultMethod(sums);
  const named = profile.methods.name.indexOf(viewOf("method"));
  if (sums.methodTotal[named] > 0 || sums.methodSelf[named] > 0) return named;
  if (named < 0) notes.push(`This page has no method “${viewOf("method")}”.`);
  else if (sums.samples > 0)
    notes.push(`${profile.methods.shortName[named]} has no samples under this filter, so the hottest method is shown.`);
  return defaultMethod(sums);
}

/** @param {number} method @param {string} search in lower case */
const isFound = (method, search) =>
  search !== "" &&
  [profile.methods.name, profile.methods.shortName].some((names) => names[method].toLowerCase().includes(search));

/** @param {Scene} [last] the scene before, whose sums may still hold @returns {Scene} */
export function readScene(last) {
  const { filter, notes } = readFilter();
  const sums = last && JSON.stringify(last.filter) === JSON.stringify(filter) ? last.sums : addUp(filter);
  const search = viewOf("search").trim().toLowerCase();
  const matches =
    last?.search === search
      ? last.matches
      : Uint8Array.from(profile.methods.name, (_, method) => Number(isFound(method, search)));
  return { filter, notes, sums, method: readMethod(sums, notes), search, matches };
}

/**
 * The change of the view that chooses a method.
 * @param {number} method
 */
export const choiceOf = (method) => ({ method: profile.methods.name[method], at: "" });
