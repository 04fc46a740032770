// A diff, as client/render/html/diff_page.c writes it. In each pair, 0 is before and 1 is after. A method is its row
// in `names`. A size is a cost, or a share if no cost is known.
import { loadBlock } from "model/blocks.js";
import { viewOf } from "ui/view.js";

/**
 * @typedef {"unknown" | "same" | "less" | "more"} Tone
 * @typedef {{ figures: string[], word: string, tone: Tone }} Figures as the text report has them
 * @typedef {Figures & { name: string, ratio: number, low: number, high: number }} Total its ratio is 0 if it has none
 *
 * @typedef {object} ChangeDetails
 * @property {number} name or -1 for a row that sums up the rest
 * @property {string} [rest] what such a row is called
 * @property {boolean} [isMethod] it is of a method, or of a line of one
 * @property {number[]} [sizes]
 * @property {string} [place]
 * @property {string} [note] on inlining
 * @typedef {Figures & ChangeDetails} Change
 *
 * @typedef {{ name: string, cost: number, costText: string, isDisturbed: boolean }} Run
 * @typedef {{ name: string, label: string, size: string, mean: number, runs: Run[] }} Side
 */

/**
 * @template Row
 * @typedef {{ title: string, headers: string[], rows: Row[] }} Table
 */

/**
 * @typedef {object} Diff
 * @property {{ whole: string, short: string }[]} names
 * @property {{ headline: string, finding: string, advice: string, gate: string, tone: Tone, failsGate: boolean,
 *   allowedRatio: number }} verdict
 * @property {Side[]} sides
 * @property {{ side: string, message: string }[]} warnings one about the comparison has no side
 * @property {string} basis such as "for each run"; "" if no cost is known
 * @property {boolean} isDiffuse no few methods account for the change
 * @property {boolean} hasStacks and so the block "tree"
 * @property {Table<Total>} totals
 * @property {Table<Change>} methods
 * @property {Table<Change>} sources
 * @property {Table<Change>} ownLines
 * @property {Table<Change>} lines
 * @property {number[]} listed the methods that have the blocks "listing-0", "listing-1" and so on
 * @property {number} shown the one that the text report lists, or -1
 * @property {number} listableCount how many there would be without `maxListings`
 * @property {number} maxListings
 * @property {boolean} hasMethodPattern --method chose them
 *
 * @typedef {Figures & { name: number, parent: number, sizes: number[], isInlined: boolean[], isApproximate: boolean }}
 *   Frame its figures are with its callees
 * @typedef {{ frames: Frame[], leastPart: number, isIncomplete: boolean }} Tree the first frame is the root
 *
 * @typedef {{ mark: string, offset: number, text: string, comment: string, place: string, cost: string, size: number,
 *   isInLoop: boolean }} Instruction
 * @typedef {{ differs: boolean, sides: (Instruction | null)[] }} AlignedRow
 * @typedef {{ findings: string[], rows: AlignedRow[] }} Listing the first two findings describe the versions
 *
 * @typedef {{ method: number, line: string }} Choice the method is -1 if the diff has none
 */

/** @type {Diff} */
export const diff = await loadBlock("diff");

/** @returns {Choice} */
export function readChoice() {
  const named = diff.names.findIndex(({ whole }) => whole === viewOf("method"));
  if (named >= 0) return { method: named, line: viewOf("line") };
  const first = diff.methods.rows.find((row) => row.isMethod)?.name ?? -1;
  return { method: diff.shown >= 0 ? diff.shown : first, line: "" };
}

/**
 * The change of the view that chooses a method, and perhaps a line of it.
 * @param {number} method
 */
export const choiceOf = (method, line = "") => ({ method: diff.names[method].whole, line, at: "" });
