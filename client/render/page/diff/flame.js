// The differential flame graph. A frame is as wide as both sides together, so that code of only one side is there too.
import { choiceOf, diff } from "diff/model.js";
import { loadBlock } from "model/blocks.js";
import { absence, element } from "ui/dom.js";
import { FlameGraph } from "ui/flame.js";
import { fitName } from "ui/names.js";

/**
 * @import { Choice, Frame, Tree } from "diff/model.js"
 * @import { Pane } from "ui/tabs.js"
 */

/** A frame that has grown or shrunk by this factor has the fullest colour. */
const FULLEST_RATIO = 3;

const NO_STACKS = "A flame graph needs the stacks of every run. Record both sides with --stacks.";
const TOO_MANY_STACKS = "The runs have too many different stacks to merge. Compare fewer, or choose a --thread.";

/** @param {"more" | "less"} tone @param {number} strength from 0 to 1 */
const shade = (tone, strength) => `color-mix(in srgb, var(--${tone}-fill) ${35 + 65 * strength}%, var(--noise-fill))`;

/** @param {Frame} frame */
function colourOf({ tone, sizes }) {
  if (tone !== "more" && tone !== "less") return "var(--noise-fill)";
  if (sizes.includes(0)) return `var(--only-${tone}-fill)`;
  return shade(tone, Math.min(1, Math.abs(Math.log(sizes[1] / sizes[0])) / Math.log(FULLEST_RATIO)));
}

/** @param {Frame} frame */
function describe({ figures, word, sizes, isInlined, isApproximate }) {
  const change = diff.basis ? `${figures[2]}${figures[3] && `, ${figures[3]} times`}` : `${figures[2]} points`;
  const lines = [`Before ${figures[0]}, after ${figures[1]}, with its callees`, `${change}: ${word}`];
  const sides = diff.sides.map((side) => side.name);
  if (sizes.includes(0)) lines.push(`Sampled here only ${sides[sizes[0] > 0 ? 0 : 1]}`);
  if (isInlined.includes(true)) lines.push(`Inlined ${sides.filter((_, side) => isInlined[side]).join(" and ")}`);
  if (isApproximate) lines.push("~ It may not have been on the stack");
  return lines;
}

/** @param {Frame} frame @param {"whole" | "short"} form */
function nameOf(frame, form) {
  if (frame.name < 0) return "all samples";
  return `${frame.isApproximate ? "~" : ""}${diff.names[frame.name][form]}`;
}

/** The change follows the name if there is room. @param {Frame} frame @param {number} letters */
function labelOf(frame, letters) {
  const withChange = `${nameOf(frame, "short")}  ${frame.figures[2]}`;
  if (frame.tone !== "same" && withChange.length <= letters) return withChange;
  const tilde = frame.isApproximate ? "~" : "";
  return tilde + fitName(nameOf(frame, "short").slice(tilde.length), letters - tilde.length);
}

let chosen = -1;

/** @param {Tree} tree */
function makeGraph({ frames }) {
  const weightOf = (/** @type {Frame} */ { sizes }) => sizes[0] + sizes[1];
  const children = new Map(frames.map((frame) => [frame, /** @type {Frame[]} */ ([])]));
  for (const frame of frames.slice(1)) children.get(frames[frame.parent])?.push(frame);
  const [more, less] = diff.basis ? ["more", "less"] : ["hotter", "colder"];
  return new FlameGraph({
    label: "Differential flame graph",
    childrenOf: (/** @type {Frame} */ frame) => (children.get(frame) ?? []).sort((a, b) => weightOf(b) - weightOf(a)),
    weightOf,
    keyOf: (frame) => frame.name,
    nameOf: (frame) => nameOf(frame, "whole"),
    labelOf,
    colourOf,
    describe,
    marksOf: (frame) => (frame.name >= 0 && frame.name === chosen ? "chosen" : ""),
    choiceOf: (frame) => (frame.name < 0 ? {} : choiceOf(frame.name)),
    legend: [
      ["var(--only-less-fill)", "only before"],
      [`linear-gradient(to right, ${shade("less", 1)}, ${shade("less", 0)})`, less],
      ["var(--noise-fill)", "within its noise"],
      [`linear-gradient(to right, ${shade("more", 0)}, ${shade("more", 1)})`, more],
      ["var(--only-more-fill)", "only after"],
    ],
  });
}

const pane = element("div", { class: "diff-flame" });

/** @returns {Promise<() => void>} what draws the graph */
async function fillPane() {
  /** @type {Tree | undefined} */
  const tree = diff.hasStacks ? await loadBlock("tree") : undefined;
  if (!tree || (tree.isIncomplete && tree.frames.length === 1)) {
    pane.append(absence(tree ? TOO_MANY_STACKS : NO_STACKS));
    return () => {};
  }
  const graph = makeGraph(tree);
  const small = tree.isIncomplete ? "Small frames" : `Frames under ${100 * tree.leastPart}%`;
  const width = `A frame is as wide as its ${diff.basis ? "cost" : "share"} before and after together.`;
  pane.append(graph.element, element("p", { class: "dim" }, `${width} ${small} are left out.`));
  return () => graph.draw(tree.frames[0]);
}

/** @type {Promise<() => void> | undefined} */
let filled;

/** @type {Pane<Choice>} */
export const flamePane = {
  id: "flame",
  title: "Flame Graph",
  element: pane,
  async draw({ method }) {
    chosen = method;
    (await (filled ??= fillPane()))();
  },
};
