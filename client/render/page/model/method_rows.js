// One row for each method that has samples under the filter, inlined or not and whatever its compilations.
import { frameOfStack, frames } from "model/call_frames.js";
import { profile } from "model/profile.js";
import { interpretedMethods } from "model/sums.js";
import { viewOf } from "ui/view.js";

/**
 * @import { Scene } from "model/scene.js"
 * @import { Sums } from "model/sums.js"
 * @typedef {object} MethodRow
 * @property {number} method
 * @property {number} samples those of `compiled`
 * @property {number} compiled a weight, as in Sums, and so are the next two
 * @property {number} self
 * @property {number} total
 * @property {boolean} isSelfApproximate
 * @property {boolean} isTotalApproximate
 * @property {{ name: string, weight: number }[]} sources each that it ran in, or INLINED, with its part of `compiled`;
 *   hottest first
 *
 * @typedef {"samples" | "compiled" | "self" | "total" | "name" | "source"} SortKey
 * @typedef {{ key: SortKey, isReversed: boolean }} Order
 */

const INLINED = "inlined";
const { codes, methods, runMethods, sites, stacks } = profile;

const compareText = new Intl.Collator("en").compare;

/** @param {MethodRow} row @param {string} name @param {number} weight */
function addSource({ sources }, name, weight) {
  const known = sources.find((source) => source.name === name);
  if (known) known.weight += weight;
  else sources.push({ name, weight });
}

/** @param {Sums} sums */
function makeRows(sums) {
  /** @type {MethodRow[]} */
  const rows = methods.name.map((_, method) => ({
    method,
    samples: 0,
    compiled: sums.methodCompiled[method],
    self: sums.methodSelf[method],
    total: sums.methodTotal[method],
    isSelfApproximate: false,
    isTotalApproximate: false,
    sources: [],
  }));

  const isSiteSampled = new Uint8Array(sites.code.length);
  stacks.site.forEach((site, stack) => {
    const frame = frameOfStack[stack];
    if (sums.frameTotal[frame] > 0) isSiteSampled[site] = 1;
    if (sums.stackSamples[stack] === 0) return;
    const code = sites.code[site];
    const interpreted = interpretedMethods.get(stack);
    const row = rows[interpreted ?? codes.method[code]];
    row.samples += sums.stackSamples[stack];
    addSource(row, codes.source[code], sums.stackSelf[stack]);
    if (interpreted === undefined && sites.isApproximate[site]) rows[frames.method[frame]].isSelfApproximate = true;
  });

  let runStart = 0;
  sites.runLength.forEach((length, site) => {
    for (let level = 0; isSiteSampled[site] && level < length; level++) {
      const row = rows[runMethods[runStart + level]];
      addSource(row, level > 0 ? INLINED : codes.source[sites.code[site]], 0);
      if (level > 0 && sites.isApproximate[site]) row.isTotalApproximate = true;
    }
    runStart += length;
  });
  for (const { sources } of rows) sources.sort((a, b) => b.weight - a.weight || compareText(a.name, b.name));
  return rows.filter((row) => row.total > 0 || row.self > 0);
}

/** @type {Record<SortKey, (a: MethodRow, b: MethodRow) => number>} */
const comparisons = {
  samples: (a, b) => b.samples - a.samples,
  compiled: (a, b) => b.compiled - a.compiled,
  self: (a, b) => b.self - a.self,
  total: (a, b) => b.total - a.total,
  name: (a, b) => compareText(methods.shortName[a.method], methods.shortName[b.method]),
  source: (a, b) => compareText(a.sources[0].name, b.sources[0].name),
};

/** The view's "sort" is a key, after "-" if the order is reversed. @returns {Order} */
export function readOrder() {
  const key = viewOf("sort").replace(/^-/, "");
  if (!Object.hasOwn(comparisons, key) || (key === "total" && !profile.hasStacks))
    return { key: "compiled", isReversed: false };
  return { key: /** @type {SortKey} */ (key), isReversed: key !== viewOf("sort") };
}

/** The change of the view that sorts the rows. @param {Order} order */
export function sortingOf({ key, isReversed }) {
  if (isReversed) return { sort: `-${key}` };
  return { sort: key === "compiled" ? "" : key };
}

/** @type {{ sums?: Sums, sort?: string, search?: string, rows: MethodRow[], found: MethodRow[] }} */
let known = { rows: [], found: [] };

/**
 * The rows that the search finds, or all without one, in the view's order. It is the same array while they stay the same.
 * @param {Scene} scene
 */
export function methodRows({ sums, search, matches }) {
  if (known.sums !== sums) known = { sums, rows: makeRows(sums), found: [] };
  if (known.sort !== viewOf("sort")) {
    const { key, isReversed } = readOrder();
    const [compare, sign] = [comparisons[key], isReversed ? -1 : 1];
    known.rows.sort((a, b) => sign * compare(a, b) || b.self - a.self || b.total - a.total || a.method - b.method);
    known = { ...known, sort: viewOf("sort"), search: undefined };
  }
  if (known.search !== search)
    known = { ...known, search, found: known.rows.filter((row) => search === "" || matches[row.method]) };
  return known.found;
}
