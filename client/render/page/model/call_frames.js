// The call tree with a frame for every method of a stack, inlined or not. Frames are numbered depth first from the
// root, 0, which has no method. So a frame's callees, direct or not, are those between it and its `end`.
import { methodCount, profile } from "model/profile.js";

const { sites, stacks, runMethods } = profile;

const runStarts = new Int32Array(sites.runLength.length + 1);
sites.runLength.forEach((length, site) => (runStarts[site + 1] = runStarts[site] + length));
const count = stacks.site.reduce((sum, site) => sum + sites.runLength[site], 1);

export const frames = {
  count,
  method: new Int32Array(count).fill(-1),
  parent: new Int32Array(count).fill(-1),
  end: new Int32Array(count).fill(count),
  stack: new Int32Array(count).fill(-1),
  isInlined: new Uint8Array(count),
  /** It is inlined, and may not have been on the stack. Reports mark it "~". */
  isApproximate: new Uint8Array(count),
  /** One of its callers has its method too, so it adds nothing to that method's total. */
  isRepeat: new Uint8Array(count),
};

/** The innermost frame of each stack. */
export const frameOfStack = new Int32Array(stacks.site.length);

/** For each method, whether some frame of it is approximate. */
export const isMethodApproximate = new Uint8Array(methodCount);

const timesOnPath = new Int32Array(methodCount);
let next = 1;
let current = 0;

/** Leaves the current stack for its caller. */
function climb() {
  for (const stack = frames.stack[current]; frames.stack[current] === stack; current = frames.parent[current]) {
    frames.end[current] = next;
    timesOnPath[frames.method[current]]--;
  }
}

stacks.site.forEach((site, stack) => {
  for (let level = 0; level < stacks.climb[stack]; level++) climb();
  for (let at = runStarts[site]; at < runStarts[site + 1]; at++) {
    const method = runMethods[at];
    frames.method[next] = method;
    frames.parent[next] = current;
    frames.stack[next] = stack;
    frames.isInlined[next] = Number(at > runStarts[site]);
    frames.isApproximate[next] = frames.isInlined[next] & sites.isApproximate[site];
    frames.isRepeat[next] = Number(timesOnPath[method]++ > 0);
    isMethodApproximate[method] |= frames.isApproximate[next];
    current = next++;
  }
  frameOfStack[stack] = current;
});

/**
 * The code that a frame ran in.
 * @param {number} frame
 */
export const codeOfFrame = (frame) => sites.code[stacks.site[frames.stack[frame]]];
