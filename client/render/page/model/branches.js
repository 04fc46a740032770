// The call tree by method. It has a frame for each call instruction, and a branch is all the frames that one path of
// methods leads to. Branches are made only when they are shown.
import { frames } from "model/call_frames.js";

/**
 * @import { Sums } from "model/sums.js"
 * @typedef {object} Branch
 * @property {number} method -1 for the root
 * @property {number[]} frames none of which calls another
 * @property {number} total
 */

/** @param {Sums} sums @returns {Branch} */
export const rootBranch = (sums) => ({ method: -1, frames: [0], total: sums.weight });

/**
 * The branches that a branch calls and that have samples, hottest first.
 * @param {Branch} branch @param {Sums} sums
 */
export function calleesOf(branch, sums) {
  /** @type {Map<number, Branch>} */
  const callees = new Map();
  for (const frame of branch.frames) {
    for (let callee = frame + 1; callee < frames.end[frame]; callee = frames.end[callee]) {
      if (sums.frameTotal[callee] === 0) continue;
      const method = frames.method[callee];
      const found = callees.get(method) ?? { method, frames: [], total: 0 };
      found.frames.push(callee);
      found.total += sums.frameTotal[callee];
      callees.set(method, found);
    }
  }
  return [...callees.values()].sort((a, b) => b.total - a.total || a.method - b.method);
}
