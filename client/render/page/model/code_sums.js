// The weights under the filter, added up for the pieces of code that hold a method, and for their instructions and loops.
import { frameOfStack, frames } from "model/call_frames.js";
import { profile } from "model/profile.js";
import { interpretedMethods } from "model/sums.js";

/**
 * @import { Code, Instruction, Loop } from "model/code.js"
 * @import { Sums } from "model/sums.js"
 *
 * @typedef {object} Share stacks that are added up for one thing
 * @property {number} self
 * @property {number} total with callees. A sample counts once, however deep the recursion
 * @property {number} end the frame after those that `total` covers
 *
 * @typedef {object} Piece a compilation of a method, its time in the interpreter, or a host that it is inlined in
 * @property {number} code
 * @property {boolean} isHost
 * @property {number[]} stacks those that end in the method's part of this code, depth first
 * @property {Share} share
 */

const { codes, sites, stacks } = profile;

/** @returns {Share} */
export const noShare = () => ({ self: 0, total: 0, end: 0 });

/**
 * Stacks must be added depth first.
 * @param {Share} share @param {number} stack @param {number} self @param {Sums} sums
 */
export function addStack(share, stack, self, sums) {
  const frame = frameOfStack[stack];
  share.self += self;
  if (frame < share.end) return;
  share.total += sums.frameTotal[frame];
  share.end = frames.end[frame];
}

/** @param {Share} a @param {Share} b */
export const hotterFirst = (a, b) => b.self - a.self || b.total - a.total;

/**
 * The value of a key, which is made if it is new.
 * @template Key, Value
 * @param {Map<Key, Value>} map @param {Key} key @param {() => Value} make
 */
export function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return /** @type {Value} */ (map.get(key));
}

/**
 * The first frame of each stack that a stack calls and that has samples.
 * @param {number} stack @param {Sums} sums
 */
function* framesCalledBy(stack, sums) {
  const frame = frameOfStack[stack];
  for (let callee = frame + 1; callee < frames.end[frame]; callee = frames.end[callee])
    if (sums.frameTotal[callee] > 0) yield callee;
}

/** @param {number} code */
export const isInterpreter = (code) => ["interpreter", "python"].includes(codes.source[code]);

/**
 * A stack's own weight. That of an interpreted method is in the routines of its bytecodes, which it seems to call.
 * @param {number} stack @param {Sums} sums
 */
export function selfOf(stack, sums) {
  let self = sums.stackSelf[stack];
  if (isInterpreter(sites.code[stacks.site[stack]]))
    for (const callee of framesCalledBy(stack, sums))
      if (interpretedMethods.has(frames.stack[callee])) self += sums.stackSelf[frames.stack[callee]];
  return self;
}

/**
 * Adds what a stack calls to the share of each code. The routines that interpret it are its own time, and no callees.
 * @param {Map<number, Share>} callees @param {number} stack @param {Sums} sums
 */
export function addCallees(callees, stack, sums) {
  for (const frame of framesCalledBy(stack, sums)) {
    const callee = frames.stack[frame];
    if (!interpretedMethods.has(callee))
      addStack(entryOf(callees, sites.code[stacks.site[callee]], noShare), callee, 0, sums);
  }
}

/** Hottest first. @param {Map<number, Share>} callees */
export const listCallees = (callees) =>
  [...callees].map(([code, { total }]) => ({ code, weight: total })).sort((a, b) => b.weight - a.weight);

/**
 * The pieces of a method that have samples, hottest first.
 * @param {number} method @param {Sums} sums
 */
export function piecesOf(method, sums) {
  /** @type {Map<number, Piece>} */
  const pieces = new Map();
  for (let frame = frames.method.indexOf(method, 1); frame > 0; frame = frames.method.indexOf(method, frame + 1)) {
    if (sums.frameTotal[frame] === 0) continue;
    const stack = frames.stack[frame];
    const code = sites.code[stacks.site[stack]];
    const isHost = codes.method[code] !== method;
    const piece = entryOf(pieces, code, () => ({ code, isHost, stacks: [], share: noShare() }));
    if (piece.stacks.at(-1) === stack) continue;
    piece.stacks.push(stack);
    addStack(piece.share, stack, selfOf(stack, sums), sums);
  }
  return [...pieces.values()].sort((a, b) => hotterFirst(a.share, b.share));
}

/**
 * The index of the instruction that holds an offset, or -1.
 * @param {Instruction[]} instructions @param {number} offset
 */
export function findInstruction(instructions, offset) {
  let [low, high] = [0, instructions.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (instructions[middle].offset + instructions[middle].length <= offset) low = middle + 1;
    else high = middle;
  }
  return instructions[low]?.offset <= offset ? low : -1;
}

/**
 * @typedef {object} Cost of an instruction
 * @property {number} self
 * @property {Share} below its `total` is the weight of what the instruction calls, or of the kernel that it enters
 * @property {Map<number, Share>} callees that weight by code
 */

/**
 * The figures of a whole code, whichever methods its instructions are from. Only what has samples has an entry.
 * @param {number} number @param {Code} code @param {Sums} sums
 */
export function addUpCode(number, code, sums) {
  /** @type {Map<Instruction, Cost>} */
  const costs = new Map();
  /** @type {Map<Loop, Share>} */
  const loops = new Map();
  stacks.site.forEach((site, stack) => {
    if (sites.code[site] !== number || sums.frameTotal[frameOfStack[stack]] === 0) return;
    const instruction = code.instructions[findInstruction(code.instructions, sites.offset[site])];
    if (!instruction) return;
    const cost = entryOf(costs, instruction, () => ({ self: 0, below: noShare(), callees: new Map() }));
    cost.self += sums.stackSelf[stack];
    for (const frame of framesCalledBy(stack, sums)) addStack(cost.below, frames.stack[frame], 0, sums);
    addCallees(cost.callees, stack, sums);
    for (let loop = instruction.loop; loop; loop = loop.outer)
      addStack(entryOf(loops, loop, noShare), stack, sums.stackSelf[stack], sums);
  });
  return { costs, loops };
}
