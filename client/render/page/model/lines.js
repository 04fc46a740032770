// The inline frames and source lines of a profile, as client/render/html/lines_block.c writes them.
import { loadBlock } from "model/blocks.js";
import { frameOfStack, frames } from "model/call_frames.js";
import { unpack, unpackRows, unpackSigned } from "model/packed.js";
import { profile } from "model/profile.js";

/**
 * @import { InlineFrame, Lines, SourceFile } from "model/code.js"
 * @typedef {object} Block a function is a method as one file has it. Frames are numbered from 1
 * @property {boolean} hasSource
 * @property {{ name: string[], isOwn: number[], lines: Record<string, string>[] }} files
 * @property {string} functionMethods
 * @property {string} functionFiles
 * @property {string} frameFunctions
 * @property {string} frameLines each less that of its function's frame before
 * @property {string} frameParents how many frames back each is, or 0 for none
 * @property {string} siteFrames each less the one before
 */

/** @param {Block["files"]} files @returns {SourceFile[]} */
const readFiles = ({ name, isOwn, lines }) =>
  name.map((name, row) => ({
    name,
    isOwn: isOwn[row] > 0,
    lines: new Map(Object.entries(lines[row]).map(([line, text]) => [Number(line), text])),
  }));

/** @param {Block} block @returns {(InlineFrame | null)[]} */
function readFrames(block) {
  const files = readFiles(block.files);
  const [methods, fileRows, parents] = [block.functionMethods, block.functionFiles, block.frameParents].map(unpack);
  const steps = unpackSigned(block.frameLines);
  const lastLines = new Float64Array(methods.length);
  /** @type {(InlineFrame | null)[]} */
  const all = [null];
  unpackRows(block.frameFunctions).forEach((row, at) => {
    const parent = parents[at] ? all[all.length - parents[at]] : null;
    const line = (lastLines[row] += steps[at]);
    /** @type {InlineFrame} */
    const frame = { method: methods[row], file: files[fileRows[row]], line, parent, own: parent && parent.own };
    if (line && frame.file.isOwn) frame.own = frame;
    all.push(frame);
  });
  return all;
}

/** @returns {Promise<Lines>} */
export async function readLines() {
  /** @type {Block} */
  const block = await loadBlock("lines");
  const all = readFrames(block);
  const siteFrames = unpackSigned(block.siteFrames);
  for (let site = 1; site < siteFrames.length; site++) siteFrames[site] += siteFrames[site - 1];
  /** @param {number} site */
  const frameOfSite = (site) => all[siteFrames[site]];
  return {
    hasSource: block.hasSource,
    frames: all,
    frameOfSite,
    // A stack has the interpreted method as the caller of the bytecode's routine.
    interpretedFrame(stack) {
      let frame = frameOfStack[stack];
      while (frames.stack[frame] === stack) frame = frames.parent[frame];
      return frameOfSite(profile.stacks.site[frames.stack[frame]]);
    },
  };
}
