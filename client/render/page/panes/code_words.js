// How the code pane words places, loops and comments, on the screen and in a copied listing.
import { chainOf } from "model/code_lines.js";
import { profile } from "model/profile.js";
import { element, percent } from "ui/dom.js";

/**
 * @import { Code, InlineFrame, Loop } from "model/code.js"
 * @import { Listing, Row } from "model/code_listing.js"
 * @import { Sums } from "model/sums.js"
 */

/** @param {number} weight @param {Sums} sums @returns {string} "" for none */
export const shareText = (weight, sums) => (weight > 0 ? percent(weight / sums.weight) : "");

/** @param {Pick<InlineFrame, "file" | "line">} frame */
export const placeText = ({ file, line }) => (line > 0 ? `${file.name}:${line}` : `${file.name} (no line)`.trim());

/**
 * A place that loses its start, and never its line number, if it does not fit.
 * @param {string} text @param {string} title
 */
export const placeLabel = (text, title) =>
  element("span", { class: "name place-label", title }, element("bdi", {}, text));

/**
 * What goes before a row's place. A call's is exact even in approximate code, since the runtime walks stacks by it.
 * @param {Row} row @param {Code} code
 */
export const doubtOf = (row, code) => (code.isApproximate && row.frame && !row.instruction?.isCall ? "~" : "");

/** @param {Row} row @param {Code} code */
export const chainText = (row, code) =>
  doubtOf(row, code) +
  chainOf(row.frame)
    .map((frame) => `${profile.methods.shortName[frame.method]} (${placeText(frame)})`)
    .join(", inlined in ");

/** @param {number} offset @param {Code} code */
export const addressText = (offset, code) => `0x${(code.address + BigInt(offset)).toString(16)}`;

/** @param {number} count @param {string} one @param {string} many */
const counted = (count, one, many = `${one}s`) => (count > 0 ? `${count} ${count === 1 ? one : many}` : "");

/** @param {Loop} loop */
export function loopText(loop) {
  const facts = [
    `depth ${loop.depth}`,
    counted(loop.instructions, "instruction"),
    loop.vectorBits
      ? `${loop.isScalable ? "scalable" : `${loop.vectorBits}-bit`} ${loop.computesInVectors ? "vectors" : "moves"}`
      : "scalar",
    counted(loop.loads, "load"),
    counted(loop.stores, "store"),
    counted(loop.stackAccesses, "stack access", "stack accesses"),
    counted(loop.calls, "call"),
    counted(loop.divisions, "division"),
    counted(loop.locked, "locked instruction"),
    loop.hasJumpTable ? "jump table" : "",
    loop.hasSideEntry ? "several entries" : "",
  ];
  return `loop ${loop.number}: ${facts.filter(Boolean).join(", ")}`;
}

/**
 * What is said of an instruction besides its operands.
 * @param {Row} row @param {Listing} listing
 */
export function notesOf({ instruction }, { sums }) {
  if (!instruction) return [];
  const { annotation, bytecode, callee, isCall, offset } = instruction;
  const notes = [annotation && `[${annotation}]`];
  for (let loop = instruction.loop; loop; loop = loop.outer)
    if (loop.latch === offset && loop.header !== offset) notes.push(`[closes loop ${loop.number}]`);
  // Without stacks nothing tells which call a sample came from. A stub's share would be taken for its function's.
  if (!profile.hasStacks && isCall && sums.methodCompiled[callee] > 0 && !/[@$]plt$/.test(instruction.symbol))
    notes.push(`self ${shareText(sums.methodCompiled[callee], sums)} from all callers`);
  return [...notes, bytecode].filter(Boolean);
}

/**
 * What a row's callees cost, or "".
 * @param {Row} row @param {Sums} sums
 */
export function belowText({ instruction, below }, sums) {
  if (below === 0) return "";
  if (!instruction) return `${shareText(below, sums)} more in its callees and the kernel`;
  return `total ${shareText(below, sums)} from this ${instruction.isCall ? "call" : "instruction"}`;
}

/**
 * A whole listing as plain text.
 * @param {Listing} listing
 */
export function listingText(listing) {
  const { code, number, sums } = listing;
  const title = [profile.codes.source[number], profile.methods.name[profile.codes.method[number]], code.detail];
  const lines = [title.filter(Boolean).join(", "), ...(code.omission ? [code.omission] : [])];
  /** @param {number} weight @param {string} text */
  const print = (weight, text) => lines.push(`${shareText(weight, sums).padStart(7)}  ${text}`.trimEnd());
  let lastChain = "";
  for (const row of listing.rows) {
    const { instruction, loop, frame } = row;
    if (!instruction) {
      if (loop) print(0, `[${loopText(loop)}; ${percent(row.self / sums.weight)}]`);
      continue;
    }
    const chain = chainText(row, code);
    if (chain !== lastChain) {
      print(0, `; ${chain || "(no line)"}`);
      const shown = frame?.own ?? frame;
      const text = shown?.file.lines.get(shown.line);
      if (text) print(0, `; ${shown?.line} | ${text.trim()}`);
    }
    lastChain = chain;
    const comments = [instruction.comment, belowText(row, sums), ...notesOf(row, listing)].filter(Boolean);
    print(
      row.self,
      [`${addressText(instruction.offset, code)}:  ${instruction.text.padEnd(32)}`, ...comments].join(" ; "),
    );
  }
  return `${lines.join("\n")}\n`;
}
