// What the panes draw: the view in the URL, checked against the profile, and the sums under its filter.
import { bucketCount, profile } from "model/profile.js";
import { addUp } from "model/sums.js";
import { viewOf } from "ui/view.js";

/**
 * @import { Filter, Sums } from "model/sums.js"
 * @typedef {object} Scene
 * @property {Filter} filter
 * @property {Sums} sums the same object for as long as the filter stays the same
 * @property {number} method the chosen one, which has samples; or -1 if none has
 * @property {string} search
 * @property {Uint8Array} matches for each method, whether the search finds it; all 0 without a search
 */

/** @param {string} key @param {number} otherwise */
const bucketOf = (key, otherwise) =>
  viewOf(key) ? Math.max(0, Math.min(bucketCount, Math.round(Number(viewOf(key)) / profile.bucketSeconds))) : otherwise;

/** @returns {Filter} */
function readFilter() {
  const event = profile.events.findIndex(({ name }) => name === viewOf("event"));
  return {
    event: event < 0 ? profile.mainEvent : event,
    thread: profile.threads.findIndex(({ tid }) => String(tid) === viewOf("thread")),
    state: -1,
    from: bucketOf("from", 0),
    to: bucketOf("to", bucketCount),
  };
}

/** @param {Sums} sums */
function readMethod(sums) {
  const named = profile.methods.name.indexOf(viewOf("method"), 1);
  if (sums.methodTotal[named] > 0) return named;
  const weights = sums.methodCompiled;
  return weights.reduce((hottest, weight, method) => (weight > (weights[hottest] ?? 0) ? method : hottest), -1);
}

/** @param {Scene} [last] the scene before, whose sums may still hold @returns {Scene} */
export function readScene(last) {
  const filter = readFilter();
  const sums = last && JSON.stringify(last.filter) === JSON.stringify(filter) ? last.sums : addUp(filter);
  const search = viewOf("search").trim().toLowerCase();
  const matches =
    last?.search === search
      ? last.matches
      : Uint8Array.from(profile.methods.name, (name) => Number(search !== "" && name.toLowerCase().includes(search)));
  return { filter, sums, method: readMethod(sums), search, matches };
}

/**
 * The change of the view that chooses a method.
 * @param {number} method
 */
export const choiceOf = (method) => ({ method: profile.methods.name[method], at: "" });
