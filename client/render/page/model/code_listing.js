// The rows of a listing: a piece's instructions with their weights under the filter, and a row above each loop.
import { isOfMethod } from "model/code_lines.js";
import { addUpCode, findInstruction, listCallees, noShare } from "model/code_sums.js";
import { profile } from "model/profile.js";

/**
 * @import { Code, InlineFrame, Instruction, Loop } from "model/code.js"
 * @import { Piece } from "model/code_sums.js"
 * @import { Sums } from "model/sums.js"
 *
 * @typedef {object} Row
 * @property {string} key its name in the URL
 * @property {number} index
 * @property {Instruction | null} instruction null in the row of a loop
 * @property {Loop | null} loop
 * @property {InlineFrame | null} frame
 * @property {number} self
 * @property {number} below the weight of what it calls
 * @property {{ code: number, weight: number }[]} callees hottest first
 * @property {boolean} isOfMethod and not of the host that the method is inlined in
 * @property {Row | null} target of a jump
 *
 * @typedef {object} Listing
 * @property {number} number of its code
 * @property {Code} code
 * @property {Row[]} rows
 * @property {Row[]} hottest the method's instructions with samples by `self`, and then its other calls by their cost
 * @property {Sums} sums
 */

/** @param {number} method @param {Piece} piece @param {Code} code @param {Sums} sums @returns {Listing} */
export function makeListing(method, piece, code, sums) {
  const { costs, loops } = addUpCode(piece.code, code, sums);
  const loopsByHeader = new Map(code.loops.map((loop) => [loop.header, loop]));
  /** @type {Row[]} */
  const rows = [];
  /** @param {string} key @param {Pick<Row, "instruction" | "loop" | "frame" | "self" | "below" | "callees">} row */
  const add = (key, { instruction, loop, frame, self, below, callees }) => {
    const index = rows.length;
    const isOf = isOfMethod(frame, piece, method);
    rows.push({ key, index, instruction, loop, frame, self, below, callees, isOfMethod: isOf, target: null });
    return rows[index];
  };

  const instructionRows = code.instructions.map((instruction) => {
    const begun = loopsByHeader.get(instruction.offset);
    if (begun) {
      const { self, total } = loops.get(begun) ?? noShare();
      const row = { instruction: null, loop: begun, frame: begun.frame, self, below: total - self, callees: [] };
      add(`loop${begun.number}`, row);
    }
    const cost = costs.get(instruction);
    return add(instruction.offset.toString(16), {
      instruction,
      loop: instruction.loop,
      frame: instruction.frame,
      self: cost?.self ?? 0,
      below: cost?.below.total ?? 0,
      callees: cost ? listCallees(cost.callees) : [],
    });
  });
  code.instructions.forEach(({ target }, i) => {
    const found = findInstruction(code.instructions, target);
    if (code.instructions[found]?.offset === target) instructionRows[i].target = instructionRows[found];
  });

  const hottest = instructionRows
    .filter((row) => row.isOfMethod && row.self + row.below > 0)
    .sort((a, b) => b.self - a.self || b.below - a.below);
  return { number: piece.code, code, rows, hottest, sums };
}

/**
 * The method that a row calls or jumps to, and its code, or -1 if any will do. Null if that has no samples to show.
 * @param {Row} row @param {Listing} listing
 */
export function calleeOf({ instruction, callees }, { sums }) {
  const named = instruction?.callee ?? -1;
  const { method, source } = profile.codes;
  // An interrupt can enter the kernel at any instruction, and a call may go through a stub to its method.
  const sampled =
    callees.find(({ code }) => method[code] === named) ?? callees.find(({ code }) => source[code] !== "[kernel]");
  if (instruction?.isCall && sampled) return { method: method[sampled.code], code: sampled.code };
  return sums.methodTotal[named] > 0 ? { method: named, code: -1 } : null;
}
