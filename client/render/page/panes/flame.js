// The flame graph of the call tree by method.
import { calleesOf, rootBranch } from "model/branches.js";
import { frameOfStack, frames } from "model/call_frames.js";
import { kindOfFrame, kinds, OTHER } from "model/code_kinds.js";
import { profile } from "model/profile.js";
import { choiceOf } from "model/scene.js";
import { absence, element, percent } from "ui/dom.js";
import { FlameGraph } from "ui/flame.js";
import { fitName } from "ui/names.js";
import { viewOf } from "ui/view.js";

/**
 * @import { Branch } from "model/branches.js"
 * @import { Kind } from "model/code_kinds.js"
 * @import { Scene } from "model/scene.js"
 * @import { Pane } from "ui/tabs.js"
 */

/** What is being drawn. @type {Scene} */
let scene;
/** @type {Branch} */
let root;

/** The part of a branch's total that may not have had it on the stack. @param {Branch} branch */
const approximateOf = (branch) =>
  branch.frames.reduce((sum, frame) => sum + frames.isApproximate[frame] * scene.sums.frameTotal[frame], 0);

/** @param {Branch} branch */
const tildeOf = (branch) => (approximateOf(branch) > 0 ? "~" : "");

/**
 * A branch's total by kind of code, the heaviest first. One method may have run in several tiers, or also inlined.
 * @param {Branch} branch
 */
function kindsOf(branch) {
  /** @type {Map<Kind, number>} */
  const totals = new Map();
  for (const frame of branch.frames) {
    const kind = kindOfFrame(frame);
    totals.set(kind, (totals.get(kind) ?? 0) + scene.sums.frameTotal[frame]);
  }
  return [...totals].sort((a, b) => b[1] - a[1]);
}

/** @param {Branch} branch */
function samplesOf(branch) {
  let samples = 0;
  for (const first of branch.frames)
    for (let frame = first; frame < frames.end[first]; frame++)
      if (frameOfStack[frames.stack[frame]] === frame) samples += scene.sums.stackSamples[frames.stack[frame]];
  return samples;
}

/** @param {Branch} branch */
function describe(branch) {
  const { sums } = scene;
  const share = (/** @type {number} */ weight) => percent(weight / sums.weight);
  const self = calleesOf(branch, sums).reduce((rest, callee) => rest - callee.total, branch.total);
  const samples = samplesOf(branch);
  const counted = `${samples.toLocaleString("en-US")} ${samples === 1 ? "sample" : "samples"}`;
  const lines = [`Total ${share(branch.total)}, self ${share(Math.max(0, self))}, ${counted}`];
  if (branch === root) return lines;
  const ways = kindsOf(branch);
  lines.push(
    `Code: ${ways.map(([{ name }, total]) => (ways.length > 1 ? `${name} ${share(total)}` : name)).join(", ")}`,
  );
  if (sums.methodTotal[branch.method] > branch.total)
    lines.push(`From all its callers: total ${share(sums.methodTotal[branch.method])}`);
  if (tildeOf(branch))
    lines.push(`~ Approximate for ${share(approximateOf(branch))}: recorded only for an instruction nearby`);
  return lines;
}

/** @param {Branch} branch @param {number} letters */
function labelOf(branch, letters) {
  if (branch === root) return "all";
  const tilde = tildeOf(branch);
  return tilde + fitName(profile.methods.shortName[branch.method], letters - tilde.length);
}

/** @param {Branch} branch */
function marksOf({ method }) {
  if (method === scene.method) return scene.matches[method] ? "found chosen" : "chosen";
  return scene.matches[method] ? "found" : "";
}

/** @type {FlameGraph<Branch>} */
const graph = new FlameGraph({
  label: "Flame graph",
  childrenOf: (branch) => calleesOf(branch, scene.sums),
  weightOf: (branch) => branch.total,
  keyOf: (branch) => branch.method,
  nameOf: (branch) => (branch === root ? "all" : tildeOf(branch) + profile.methods.name[branch.method]),
  labelOf,
  colourOf: (branch) => (branch === root ? OTHER : kindsOf(branch)[0][0]).colour,
  describe,
  legend: [
    ...kinds.map(({ colour, name }) => /** @type {[string, string]} */ ([colour, name])),
    ["none", "chosen", "chosen"],
    ["none", "match", "found"],
  ],
  marksOf,
  choiceOf: (branch) => (branch === root ? {} : choiceOf(branch.method)),
});

const lastSought = { search: "", method: "" };

/** Scrolls to a method that the reader has just chosen, or else to what a new search finds. */
function revealWhatIsSought() {
  const sought = { search: scene.search, method: viewOf("method") };
  const hint = "is wide enough to draw here. Zoom, or see the call tree.";
  if (sought.method && sought.method !== lastSought.method) {
    if (!graph.reveal("chosen")) graph.remark(`No frame of the chosen method ${hint}`);
  } else if (sought.search && sought.search !== lastSought.search) {
    if (!graph.reveal("found") && scene.matches.includes(1)) graph.remark(`No frame that matches ${hint}`);
  }
  Object.assign(lastSought, sought);
}

const nothing = absence(
  profile.hasStacks ? "No samples are selected." : "A flame graph needs stacks. Record with --stacks.",
);

/** @type {Pane<Scene>} */
export const flamePane = {
  id: "flame",
  title: "Flame graph",
  element: element("div", { class: "flame" }, graph.element, nothing),
  draw(next) {
    nothing.hidden = profile.hasStacks && next.sums.weight > 0;
    graph.element.hidden = !nothing.hidden;
    if (!nothing.hidden) return;
    if (next.sums !== scene?.sums) root = rootBranch(next.sums);
    scene = next;
    graph.draw(root);
    revealWhatIsSought();
  },
};
