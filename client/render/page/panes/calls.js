// The callers and the callees of the chosen method, each a link that chooses it in turn.
import { callsOf } from "model/calls.js";
import { profile } from "model/profile.js";
import { choiceOf } from "model/scene.js";
import { inlinedBadge, isAnyApproximate, methodLabel, shareCell } from "panes/method_cells.js";
import { absence, element } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { listKeys } from "ui/keys.js";
import { changeView, linkTo } from "ui/view.js";

/**
 * @import { Call } from "model/calls.js"
 * @import { Scene } from "model/scene.js"
 */

const MEANING =
  "The share of all samples that have this call in their stack. Under recursion a sample can have several";

/** @type {Scene | undefined} */
let drawn;

/** @param {Call} call */
function callCell(call) {
  if (call.method < 0) return element("span", { class: "dim" }, "(none: the stack begins here)");
  const link = linkTo(choiceOf(call.method), methodLabel(call.method));
  link.tabIndex = -1;
  return element("div", { class: "call" }, link, inlinedBadge(call.frames));
}

/** @param {string} label */
function makeList(label) {
  /** @type {Grid<Call>} */
  const grid = new Grid({
    label,
    columns: [
      {
        title: "Total",
        width: "5.4em",
        className: "number",
        cell: (call) => shareCell(call.total / (drawn?.sums.weight ?? 1), isAnyApproximate(call.frames)),
      },
      { title: label, width: "minmax(0, 1fr)", cell: callCell },
    ],
    onKey(call, { key }) {
      if (key === "Enter" && call.method >= 0) changeView(choiceOf(call.method));
      return key === "Enter";
    },
  });
  grid.headers[0].title = MEANING;
  return {
    element: grid.element,
    /** @param {number} method @param {Call[]} calls */
    show(method, calls) {
      const heading = calls.length > 0 ? `${label} of ` : `No ${label.toLowerCase()} of `;
      grid.headers[1].replaceChildren(
        method < 0 ? label : element("div", { class: "call" }, heading, methodLabel(method)),
      );
      grid.setRows(calls);
      grid.select(calls.length > 0 ? 0 : -1);
    },
  };
}

const [callers, callees] = [makeList("Callers"), makeList("Callees")];

listKeys("Callers and callees", [
  ["↑ ↓", "Go to a call"],
  ["Enter", "Choose its method"],
]);

export const callsPart = {
  element: profile.hasStacks
    ? element("div", { class: "calls" }, callers.element, callees.element)
    : absence("This trial has no stacks. Record with --stacks to see totals, callers and callees."),
  /** @param {Scene} scene */
  draw(scene) {
    const { method, sums } = scene;
    if (!profile.hasStacks || (drawn?.method === method && drawn.sums === sums)) return;
    drawn = scene;
    const calls = callsOf(method, sums);
    callers.show(method, calls.callers);
    callees.show(method, calls.callees);
  },
};
