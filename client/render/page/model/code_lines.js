// The source lines of a method and of all that is inlined in it, with their weights under the filter.
import { addCallees, addStack, entryOf, listCallees, noShare, selfOf } from "model/code_sums.js";
import { profile } from "model/profile.js";

/**
 * @import { Code, InlineFrame, Lines, Loop, SourceFile } from "model/code.js"
 * @import { Piece, Share } from "model/code_sums.js"
 * @import { Sums } from "model/sums.js"
 *
 * @typedef {object} Line a line, or the heading of a method's lines in one file
 * @property {string} key its name in the URL
 * @property {number} method
 * @property {SourceFile} file
 * @property {number} line 0 if unknown, and HEADING for a heading
 * @property {string | undefined} text
 * @property {Share} share a line of the user's also has as `self` the library code that is inlined at it
 * @property {boolean} isApproximate
 * @property {Map<number, number>} codes the total weight that each has of it
 * @property {number[]} stacks those that end on it, or in code that is inlined at it; depth first
 * @property {Loop[]} loops
 *
 * @typedef {{ heading: Line, lines: Map<number, Line> }} Section
 */

export const HEADING = -1;
/** Deeper steps of indentation shrink to this many spaces, since the text has only part of a window. */
const INDENT_STEP = 2;

/** @type {SourceFile} */
const noFile = { name: "", isOwn: false, lines: new Map() };

/**
 * A frame and the calls that it is inlined at, innermost first.
 * @param {InlineFrame | null} frame
 */
export function chainOf(frame) {
  const chain = [];
  for (; frame; frame = frame.parent) chain.push(frame);
  return chain;
}

/**
 * Whether a frame of a piece's code belongs to the method. In a host, most do not.
 * @param {InlineFrame | null} frame @param {Piece} piece @param {number} method
 */
export const isOfMethod = (frame, piece, method) => !piece.isHost || chainOf(frame).some((at) => at.method === method);

/** @param {number} method @param {SourceFile} file @param {number} line @returns {Line} */
const makeLine = (method, file, line) => ({
  key: `${method}:${file.name}${line === HEADING ? "" : `:${line}`}`,
  method,
  file,
  line,
  text: file.lines.get(line),
  share: noShare(),
  isApproximate: false,
  codes: new Map(),
  stacks: [],
  loops: [],
});

/** Adds the text between a section's lines, without the indentation that all share. @param {Section} section */
function fillIn({ heading: { method, file }, lines }) {
  const numbers = [...lines.keys()].filter((line) => line > 0).sort((a, b) => a - b);
  for (const line of file.lines.keys())
    if (line >= numbers[0] && line <= numbers[numbers.length - 1])
      entryOf(lines, line, () => makeLine(method, file, line));
  const sorted = [...lines.values()].sort((a, b) => a.line - b.line);
  const indent = sorted.reduce((least, { text }) => (text?.trim() ? Math.min(least, text.search(/\S/)) : least), 999);
  const depths = sorted.map(({ text }) => (text?.trim() ? text.search(/\S/) - indent : 0));
  const step = depths.reduce((least, depth) => (depth > 0 ? Math.min(least, depth) : least), Infinity);
  const scale = Math.min(1, INDENT_STEP / step);
  sorted.forEach((line, i) => (line.text &&= " ".repeat(Math.round(depths[i] * scale)) + line.text.trim()));
  return sorted;
}

/** The codes that a line calls, hottest first. @param {Line} line @param {Sums} sums */
export function calleesOfLine(line, sums) {
  /** @type {Map<number, Share>} */
  const callees = new Map();
  for (const stack of line.stacks) addCallees(callees, stack, sums);
  return listCallees(callees);
}

export class LineTable {
  /** @type {Map<SourceFile, Map<number, Section>>} */
  #sections = new Map();
  /** @type {Map<InlineFrame, Line[]>} */
  #chains = new Map();
  #unplaced;

  /**
   * @param {number} method
   * @param {Piece[]} pieces
   * @param {Code | null} code of the one piece, whose lines are then listed even if they have no samples
   * @param {Lines} source @param {Sums} sums
   */
  constructor(method, pieces, code, source, sums) {
    /** @type {InlineFrame} Stands for the instructions that have no frame. */
    this.#unplaced = { method, file: noFile, line: 0, parent: null, own: null };
    const { stacks } = profile;
    for (const stack of pieces.flatMap((piece) => piece.stacks).sort((a, b) => a - b)) {
      const site = stacks.site[stack];
      this.#add(source.frameOfSite(site) ?? this.#unplaced, stack, sums);
    }
    for (const { frame } of code?.instructions ?? [])
      if (frame && isOfMethod(frame, pieces[0], method)) this.linesOf(frame);
    for (const loop of code?.loops ?? [])
      if (loop.frame && isOfMethod(loop.frame, pieces[0], method)) this.mainLineOf(loop.frame).loops.push(loop);

    /** @param {Section} section */
    const rank = ({ heading }) => 2 * Number(heading.file.isOwn) + Number(heading.method === method);
    /** The user's own lines lead, then the method's, then the hottest. */
    this.rows = [...this.#sections.values()]
      .flatMap((byMethod) => [...byMethod.values()])
      .sort((a, b) => rank(b) - rank(a) || b.heading.share.total - a.heading.share.total)
      .flatMap((section) => [section.heading, ...fillIn(section)]);
  }

  /**
   * Each line of a frame's chain and then its heading, innermost first.
   * @param {InlineFrame | null} frame
   */
  linesOf(frame) {
    return entryOf(this.#chains, frame ?? this.#unplaced, () =>
      chainOf(frame ?? this.#unplaced).flatMap(({ method, file, line }) => {
        const byMethod = entryOf(this.#sections, file, () => new Map());
        /** @type {Section} */
        const section = entryOf(byMethod, method, () => ({
          heading: makeLine(method, file, HEADING),
          lines: new Map(),
        }));
        return [entryOf(section.lines, line, () => makeLine(method, file, line)), section.heading];
      }),
    );
  }

  /**
   * The line by which reports place a frame: the user's own if it has one.
   * @param {InlineFrame | null} frame
   */
  mainLineOf(frame) {
    return this.linesOf(frame?.own ?? frame)[0];
  }

  /** @param {InlineFrame} frame @param {number} stack @param {Sums} sums */
  #add(frame, stack, sums) {
    const site = profile.stacks.site[stack];
    const code = profile.sites.code[site];
    const self = selfOf(stack, sums);
    const charged = [...this.linesOf(frame).slice(0, 2), ...this.linesOf(frame.own ?? frame).slice(0, 2)];
    for (const line of new Set(this.linesOf(frame))) {
      line.stacks.push(stack);
      const before = line.share.total;
      addStack(line.share, stack, charged.includes(line) ? self : 0, sums);
      line.codes.set(code, (line.codes.get(code) ?? 0) + line.share.total - before);
      line.isApproximate ||= profile.sites.isApproximate[site] > 0;
    }
  }
}
