// Weights that depend on where in a stack a method is: its callers and callees, and the total of several methods.
import { frames } from "model/call_frames.js";

/**
 * @import { Sums } from "model/sums.js"
 * @typedef {object} Call all the calls between one method and another
 * @property {number} method the other one; -1 as the caller of a stack's outermost frame
 * @property {number} total the samples that have such a call in their stack. Under recursion a sample can count for
 *   several calls, but for none of them twice
 * @property {number[]} frames those of the callee
 * @property {number} countedUntil the frames before this one are in `total` already, or are not below such a call
 */

/** @param {Map<number, Call>} calls @param {number} method @param {number} frame the callee's @param {Sums} sums */
function addCall(calls, method, frame, sums) {
  const call = calls.get(method) ?? { method, total: 0, frames: [], countedUntil: 0 };
  calls.set(method, call);
  call.frames.push(frame);
  if (frame < call.countedUntil) return;
  call.total += sums.frameTotal[frame];
  call.countedUntil = frames.end[frame];
}

/** @param {Map<number, Call>} calls */
const hottestFirst = (calls) => [...calls.values()].sort((a, b) => b.total - a.total || a.method - b.method);

/** @param {number} method @param {Sums} sums */
export function callsOf(method, sums) {
  const [callers, callees] = [new Map(), new Map()];
  for (let frame = 1; frame < frames.count; frame++) {
    if (sums.frameTotal[frame] === 0) continue;
    const caller = frames.method[frames.parent[frame]];
    if (frames.method[frame] === method) addCall(callers, caller, frame, sums);
    if (caller === method) addCall(callees, frames.method[frame], frame, sums);
  }
  return { callers: hottestFirst(callers), callees: hottestFirst(callees) };
}

/**
 * The weight of the samples that have any of some methods in their stack.
 * @param {Uint8Array} isWanted by method @param {Sums} sums
 */
export function totalOfAny(isWanted, sums) {
  let total = 0;
  for (let frame = 1; frame < frames.count; ) {
    const isFound = isWanted[frames.method[frame]];
    if (isFound) total += sums.frameTotal[frame];
    frame = isFound ? frames.end[frame] : frame + 1;
  }
  return total;
}
