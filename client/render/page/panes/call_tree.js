// The call tree. A method can be in many places of it, so the view's "call" is a frame of the chosen one.
import { rootBranch } from "model/branches.js";
import { codeOfFrame, frames } from "model/call_frames.js";
import { hottestPathOf, Path, pathOfFrame, shownPaths } from "model/outline.js";
import { profile } from "model/profile.js";
import { choiceOf } from "model/scene.js";
import { inlinedBadge, isAnyApproximate, methodLabel, shareCell } from "panes/method_cells.js";
import { absence, element } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { listKeys } from "ui/keys.js";
import { changeView, viewOf } from "ui/view.js";

/**
 * @import { Scene } from "model/scene.js"
 * @import { Pane } from "ui/tabs.js"
 */

/** @type {Path | undefined} */
let root;
/** @type {Uint8Array} */
let matches = new Uint8Array();

/** @param {Path} path @param {number} weight */
const weightCell = (path, weight) => shareCell(weight / path.sums.weight, isAnyApproximate(path.branch.frames));

/** @param {Path} path */
function nameCell(path) {
  const { method } = path.branch;
  const twisty = element("span", { class: "twisty", "aria-hidden": "true" });
  twisty.onclick = () => setOpen(path, !path.isOpen);
  const label = methodLabel(method);
  label.classList.toggle("found", matches[method] === 1);
  return element("div", { class: "call branch" }, twisty, label, inlinedBadge(path.branch.frames));
}

/** @param {Path} path */
function sourceCell({ branch }) {
  const sources = [...new Set(branch.frames.map((frame) => profile.codes.source[codeOfFrame(frame)]))].sort();
  const others = sources.length > 1 ? ` +${sources.length - 1}` : "";
  return element("span", { title: sources.join("\n") }, sources[0] + others);
}

/**
 * Indents each row by how many of the depths in sight are less than its own, which leaves room for names at any depth.
 * @param {Map<number, HTMLElement>} made @param {number} first @param {number} end
 */
function indent(made, first, end) {
  const depths = [...new Set(grid.rows.slice(first, end).map((path) => path.depth))];
  grid.element.style.setProperty("--levels", String(Math.max(1, depths.length)));
  for (const [index, row] of made)
    row.style.setProperty("--level", String(depths.filter((depth) => depth < grid.rows[index].depth).length));
}

/** @param {Path} path @param {boolean} isByKey */
function choose({ branch }, isByKey) {
  changeView({ ...choiceOf(branch.method), call: String(branch.frames[0]) }, { isMinor: isByKey });
}

/** @param {Path | undefined} current @param {"nearest" | "center"} place */
function drawRows(current, place = "nearest") {
  grid.setRows(root ? shownPaths(root) : []);
  grid.select(current ? grid.rows.indexOf(current) : -1, place);
}

/** @param {Path} path @param {boolean} isOpen */
function setOpen(path, isOpen) {
  path.isOpen = isOpen;
  drawRows(path);
}

/** @param {Path | null | undefined} path */
function moveTo(path) {
  if (!path || path === root) return;
  grid.select(grid.rows.indexOf(path));
  choose(path, true);
}

/** @param {Path} path @param {KeyboardEvent} event */
function press(path, { key }) {
  const isExpanded = path.isOpen && path.callees.length > 0;
  if (key === "ArrowLeft" && isExpanded) setOpen(path, false);
  else if (key === "ArrowLeft") moveTo(path.caller);
  else if (key === "ArrowRight" && isExpanded) moveTo(path.callees[0]);
  else if (key === "ArrowRight") setOpen(path, true);
  else if (key === "*") {
    path.openHottest();
    drawRows(path);
  } else return false;
  return true;
}

/** @type {Grid<Path>} */
const grid = new Grid({
  label: "Call tree",
  role: "treegrid",
  columns: [
    { title: "Total", width: "5.4em", className: "number", cell: (path) => weightCell(path, path.branch.total) },
    { title: "Self", width: "5.4em", className: "number", cell: (path) => weightCell(path, path.self) },
    { title: "Depth", width: "4.2em", className: "number dim", cell: (path) => String(path.depth) },
    { title: "Method", width: "minmax(0, 1fr)", cell: nameCell },
    { title: "Source", width: "clamp(7em, 12%, 14em)", className: "dim", cell: sourceCell },
  ],
  decorate(path, made) {
    made.setAttribute("aria-level", String(path.depth));
    if (path.callees.length > 0) made.setAttribute("aria-expanded", String(path.isOpen));
  },
  onChoose: choose,
  onKey: press,
  onSight: indent,
});

listKeys("Call tree", [
  ["↑ ↓", "Choose a call"],
  ["→", "Open it, or go to its hottest callee"],
  ["←", "Close it, or go to its caller"],
  ["*", "Open the hottest path below it"],
]);

/** @param {Path} root @param {number} method */
function chosenPath(root, method) {
  const frame = Number(viewOf("call"));
  return (frames.method[frame] === method && pathOfFrame(root, frame)) || hottestPathOf(root, method);
}

/** @type {Pane<Scene>} */
export const callTreePane = {
  id: "tree",
  title: "Call tree",
  element: profile.hasStacks
    ? grid.element
    : absence("This trial has no stacks. Record with --stacks to see its call tree."),
  draw(scene) {
    if (!profile.hasStacks) return;
    matches = scene.matches;
    if (root?.sums !== scene.sums) {
      root ??= Path.root(scene.sums);
      root.reweigh(rootBranch(scene.sums), scene.sums);
      root.openHottest();
    }
    const chosen = chosenPath(root, scene.method);
    chosen?.reveal();
    drawRows(chosen, "center");
  },
};
