// What a profile says of its code: inline frames, source lines, instructions and loops. No figure here depends on the
// filter. client/render/html/code_blocks.c writes the blocks, and each is unpacked only when it is first asked for.
import { loadBlock } from "model/blocks.js";
import { readLines } from "model/lines.js";
import { unpack, unpackSigned, unpackTexts } from "model/packed.js";

/**
 * @typedef {object} SourceFile
 * @property {string} name without its directory; "" if unknown
 * @property {boolean} isOwn it is the user's, and not a library's
 * @property {Map<number, string>} lines the text of the lines that the page's functions span, by number. Empty without
 *   --source, or if the file was not found
 *
 * @typedef {object} InlineFrame a line of a method, and the inlined calls that led there. Equal frames are one object
 * @property {number} method
 * @property {SourceFile} file
 * @property {number} line 0 if unknown
 * @property {InlineFrame | null} parent the call that it is inlined at
 * @property {InlineFrame | null} own the innermost of this chain that is a line of the user's
 *
 * @typedef {object} Loop its counts are of the instructions in its body, with those of its inner loops
 * @property {number} number from 1, within its code
 * @property {Loop | null} outer
 * @property {number} depth 1 for an outermost loop
 * @property {number} header the offset at which it is entered
 * @property {number} latch the offset of the branch that decides whether it goes on, or else of its header
 * @property {InlineFrame | null} frame the line that loops. Reports show its `own`, if it has one
 * @property {number} instructions
 * @property {number} loads
 * @property {number} stores
 * @property {number} stackAccesses
 * @property {number} calls
 * @property {number} divisions
 * @property {number} locked
 * @property {number} vectorBits 0 if it is scalar
 * @property {number} isScalable 1 if its vectors are as wide as the processor's
 * @property {boolean} computesInVectors false if vectors are only loaded and stored
 * @property {boolean} hasSideEntry
 * @property {boolean} hasJumpTable
 *
 * @typedef {object} Instruction
 * @property {number} offset in its code. A site belongs to it if offset <= the site's offset < offset + length
 * @property {number} length
 * @property {string} text
 * @property {string} comment what its operands refer to, with a short name; "" if that is only an offset in its code
 * @property {string} symbol the whole name that `comment` starts with, or ""
 * @property {string} annotation the runtime's, such as "safepoint poll", or ""
 * @property {string} bytecode such as "*iadd", or "~*iadd" if that is approximate; or ""
 * @property {InlineFrame | null} frame
 * @property {Loop | null} loop the innermost that it is in
 * @property {boolean} isCall
 * @property {number} target the offset that it jumps to, or -1 if it names none in its code
 * @property {number} callee the method that it calls or jumps to, or -1 if that is not known
 *
 * @typedef {object} Code
 * @property {string} detail such as "compile id 712", or ""
 * @property {bigint} address 0 if it has no instructions
 * @property {boolean} isApproximate its instructions' frames are only the nearest that the compiler recorded
 * @property {boolean} isWhole if not, `instructions` has only a window of cold code, only those with samples, or none
 * @property {string} omission a sentence on why it is not whole, or ""
 * @property {Instruction[]} instructions by offset
 * @property {Loop[]} loops those with samples, each after the loop around it. Empty unless it is whole
 *
 * @typedef {object} Lines
 * @property {boolean} hasSource the page was written with --source
 * @property {(InlineFrame | null)[]} frames all of them, after a null
 * @property {(site: number) => InlineFrame | null} frameOfSite also for a code that has no instructions
 * @property {(stack: number) => InlineFrame | null} interpretedFrame for one of profile.interpreted.stack, the line
 *   that was being interpreted
 */

/**
 * @typedef {object} Header of a code in a block of listings
 * @property {number} code
 * @property {string} address
 * @property {number} count of its instructions
 * @property {boolean} isWhole
 * @property {(Omit<Loop, "number" | "outer" | "frame"> & { outer: number, frame: number })[]} loops
 */

// Bits of an instruction's `fields`, as in listings_block.c. Each but CALL says that a column has a row for it.
const [JUMP, CALL, FRAME, BYTECODE, COMMENT, CALLEE, ANNOTATION, LOOP, GAP] = [1, 2, 4, 8, 16, 32, 64, 128, 256];
const COLUMN_BITS = {
  jumps: JUMP,
  frames: FRAME,
  bytecodes: BYTECODE,
  comments: COMMENT,
  callees: CALLEE,
  annotations: ANNOTATION,
  loops: LOOP,
  gaps: GAP,
};

const ONLY_SAMPLED =
  "Only the sampled instructions, to keep the page small. Write it with --method to list this whole.";

/** @template T @param {(key: number) => T} make @returns {(key?: number) => T} */
function remembered(make) {
  /** @type {Map<number, T>} */
  const known = new Map();
  return (key = 0) => known.get(key) ?? /** @type {T} */ (known.set(key, make(key)).get(key));
}

/** @type {() => Promise<Lines>} */
export const loadLines = remembered(readLines);

const loadIndex = remembered(async () => {
  const table = await loadBlock("codes");
  return {
    block: unpack(table.block),
    isApproximate: unpack(table.isApproximate),
    detail: unpackTexts(table.detail),
    absence: unpackTexts(table.absence),
  };
});

/** The codes that the page has instructions of. */
export const loadListedCodes = async () =>
  [...(await loadIndex()).block].flatMap((block, code) => (block ? [code] : []));

const loadListings = remembered(async (number) => {
  const block = await loadBlock(`listings-${number}`);
  return {
    headers: /** @type {Header[]} */ (block.codes),
    fields: unpack(block.fields),
    forms: unpackTexts(block.forms),
    gaps: unpackSigned(block.gaps),
    jumps: unpackSigned(block.jumps),
    frames: unpackSigned(block.frames),
    loops: unpackSigned(block.loops),
    callees: unpack(block.callees),
    bytecodes: unpackTexts(block.bytecodes),
    comments: unpackTexts(block.comments),
    annotations: unpackTexts(block.annotations),
  };
});

/** @param {Header} header @param {Lines} lines */
function readLoops(header, lines) {
  /** @type {Loop[]} */
  const loops = [];
  for (const loop of header.loops)
    loops.push({
      ...loop,
      number: loops.length + 1,
      outer: loops[loop.outer - 1] ?? null,
      frame: lines.frames[loop.frame],
    });
  return loops;
}

/**
 * @param {Awaited<ReturnType<typeof loadListings>>} block @param {Header} header @param {Loop[]} loops
 * @param {Lines} lines @returns {Instruction[]}
 */
function readInstructions(block, header, loops, lines) {
  const first = block.headers.slice(0, block.headers.indexOf(header)).reduce((sum, { count }) => sum + count, 0);
  const before = block.fields.slice(0, first);
  /** The next row of each column. */
  const next = Object.fromEntries(
    Object.entries(COLUMN_BITS).map(([name, bit]) => [
      name,
      before.reduce((n, fields) => (fields & bit ? n + 1 : n), 0),
    ]),
  );
  const address = BigInt(header.address);
  let [end, frame, loop] = [0, 0, 0];
  return block.forms.slice(first, first + header.count).map((form, row) => {
    const fields = block.fields[first + row];
    const offset = end + (fields & GAP ? block.gaps[next.gaps++] : 0);
    const length = parseInt(form);
    const text = form.slice(form.indexOf(" ") + 1);
    const target = fields & JUMP ? offset + block.jumps[next.jumps++] : -1;
    const [symbol, shortName, rest] = fields & COMMENT ? block.comments[next.comments++].split("\t") : ["", "", ""];
    end = offset + length;
    if (fields & FRAME) frame += block.frames[next.frames++];
    if (fields & LOOP) loop += block.loops[next.loops++];
    return {
      offset,
      length,
      text: target < 0 ? text : text.replace("\t", `0x${(address + BigInt(target)).toString(16)}`),
      comment: shortName + rest,
      symbol,
      annotation: fields & ANNOTATION ? block.annotations[next.annotations++] : "",
      bytecode: fields & BYTECODE ? block.bytecodes[next.bytecodes++] : "",
      frame: lines.frames[frame],
      loop: loops[loop - 1] ?? null,
      isCall: (fields & CALL) > 0,
      target,
      callee: fields & CALLEE ? block.callees[next.callees++] : -1,
    };
  });
}

/** @param {number} code @returns {Promise<Code>} */
async function readCode(code) {
  const index = await loadIndex();
  const facts = { detail: index.detail[code], isApproximate: index.isApproximate[code] > 0 };
  if (!index.block[code])
    return { ...facts, address: 0n, isWhole: false, omission: index.absence[code], instructions: [], loops: [] };
  const [block, lines] = await Promise.all([loadListings(index.block[code]), loadLines()]);
  const header = /** @type {Header} */ (block.headers.find((header) => header.code === code));
  const loops = readLoops(header, lines);
  return {
    ...facts,
    address: BigInt(header.address),
    isWhole: header.isWhole,
    omission: header.isWhole ? "" : index.absence[code] || ONLY_SAMPLED,
    instructions: readInstructions(block, header, loops, lines),
    loops,
  };
}

/** @type {(code: number) => Promise<Code>} for a row of profile.codes, the same object each time */
export const loadCode = remembered(readCode);
