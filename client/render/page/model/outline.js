// The call tree as rows that open and close. Recursion can be thousands of calls deep, so nothing here recurses.
import { calleesOf, rootBranch } from "model/branches.js";
import { frames } from "model/call_frames.js";

/**
 * @import { Branch } from "model/branches.js"
 * @import { Sums } from "model/sums.js"
 */

/** A path of methods from the root. It outlives a filter, so that what is open stays open. */
export class Path {
  isOpen = false;
  /** @type {Map<number, Path>} */
  #known = new Map();
  /** @type {Path[] | undefined} */
  #callees;

  /** @param {Path | null} caller @param {Branch} branch @param {Sums} sums */
  constructor(caller, branch, sums) {
    this.caller = caller;
    /** @type {number} 0 for the root */
    this.depth = caller ? caller.depth + 1 : 0;
    this.branch = branch;
    this.sums = sums;
  }

  /** @param {Sums} sums */
  static root = (sums) => new Path(null, rootBranch(sums), sums);

  /** Takes the weights of another filter. @param {Branch} branch @param {Sums} sums */
  reweigh(branch, sums) {
    [this.branch, this.sums, this.#callees] = [branch, sums, undefined];
  }

  /** Those with samples, hottest first. @returns {Path[]} */
  get callees() {
    return (this.#callees ??= calleesOf(this.branch, this.sums).map((branch) => {
      const callee = this.#known.get(branch.method) ?? new Path(this, branch, this.sums);
      callee.reweigh(branch, this.sums);
      this.#known.set(branch.method, callee);
      return callee;
    }));
  }

  get self() {
    return this.callees.reduce((rest, callee) => rest - callee.branch.total, this.branch.total);
  }

  /** Opens the hottest callee, and that one's, for as long as it has more samples than its caller has itself. */
  openHottest() {
    /** @type {Path} */
    let path = this;
    do path.isOpen = true;
    while ((path = path.callees[0]) && path.callees[0]?.branch.total > path.self);
  }

  reveal() {
    for (let path = this.caller; path; path = path.caller) path.isOpen = true;
  }
}

/**
 * The paths that are not inside a closed one, depth first.
 * @param {Path} root
 */
export function shownPaths(root) {
  const shown = [];
  const waiting = [...root.callees].reverse();
  for (let path; (path = waiting.pop()); ) {
    shown.push(path);
    if (path.isOpen) for (let i = path.callees.length - 1; i >= 0; i--) waiting.push(path.callees[i]);
  }
  return shown;
}

/**
 * The path that leads to a frame, if it has samples.
 * @param {Path} root @param {number} frame
 */
export function pathOfFrame(root, frame) {
  const methods = [];
  for (; frame > 0; frame = frames.parent[frame]) methods.push(frames.method[frame]);
  /** @type {Path | undefined} */
  let path = root;
  for (const method of methods.reverse()) path = path?.callees.find(({ branch }) => branch.method === method);
  return path;
}

/**
 * The hottest of the paths that end in a method. The search skips a path if all of the method's weight below it is
 * no more than that of the best so far.
 * @param {Path} root @param {number} method
 */
export function hottestPathOf(root, method) {
  const weightBefore = new Float64Array(frames.count + 1);
  for (let frame = 0; frame < frames.count; frame++) {
    const counts = frames.method[frame] === method && !frames.isRepeat[frame];
    weightBefore[frame + 1] = weightBefore[frame] + (counts ? root.sums.frameTotal[frame] : 0);
  }
  const weightBelow = (/** @type {Path} */ { branch }) =>
    branch.frames.reduce((sum, frame) => sum + weightBefore[frames.end[frame]] - weightBefore[frame], 0);

  /** @type {Path | undefined} */
  let best;
  const waiting = [root];
  for (let path; (path = waiting.pop()); ) {
    if (weightBelow(path) <= (best?.branch.total ?? 0)) continue;
    if (path.branch.method === method) best = path;
    else for (let i = path.callees.length - 1; i >= 0; i--) waiting.push(path.callees[i]);
  }
  return best;
}
