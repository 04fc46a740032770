// The cells that the table of methods, the callers and callees, and the call tree have in common.
import { frames } from "model/call_frames.js";
import { profile } from "model/profile.js";
import { element, heat, nameLabel, percent } from "ui/dom.js";

export const APPROXIMATE = "~ marks a figure with samples that the compiler placed only approximately";

/** @param {number} method */
export const methodLabel = (method) => nameLabel(profile.methods.shortName[method], profile.methods.name[method]);

/**
 * A share, tinted by its size. It is blank if there are no samples.
 * @param {number} share @param {boolean} isApproximate
 */
export function shareCell(share, isApproximate = false) {
  if (share === 0) return "";
  const cell = element("div", { class: "share" }, (isApproximate ? "~" : "") + percent(share));
  if (isApproximate) cell.title = APPROXIMATE;
  return heat(cell, share);
}

/** @param {number[]} some frames */
export const isAnyApproximate = (some) => some.some((frame) => frames.isApproximate[frame]);

/**
 * A badge for calls that the compiler inlined, or "".
 * @param {number[]} callees the callee's frames
 */
export function inlinedBadge(callees) {
  const count = callees.reduce((sum, frame) => sum + frames.isInlined[frame], 0);
  if (count === 0) return "";
  const [text, title] = count === callees.length ? ["inl", "inlined"] : ["±inl", "inlined in some places"];
  return element("abbr", { class: "badge", title }, text);
}
