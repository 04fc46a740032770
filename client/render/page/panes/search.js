// The search box, which says how much its matches weigh and steps through them.
import { totalOfAny } from "model/calls.js";
import { methodRows } from "model/method_rows.js";
import { profile } from "model/profile.js";
import { choiceOf } from "model/scene.js";
import { element, percent } from "ui/dom.js";
import { bindKey, listKeys } from "ui/keys.js";
import { changeView, viewOf } from "ui/view.js";

/** @import { Scene } from "model/scene.js" */

const input = element("input", {
  id: "search",
  type: "search",
  placeholder: "Search methods  /",
  "aria-label": "Search methods",
  autocomplete: "off",
  spellcheck: "false",
});
const status = element("output", { id: "search-status", for: "search" });

/** The methods that match, in the order of the table. @type {number[]} */
let found = [];
/** The place of the chosen method in `found`, or -1. */
let place = -1;
/** What had the focus before "/" took it. @type {Element | null} */
let cameFrom = null;

/** @param {Scene} scene */
function describe(scene) {
  const rows = methodRows(scene);
  found = rows.map((row) => row.method);
  place = found.indexOf(scene.method);
  if (rows.length === 0) return "No match";
  /** @param {number} weight @param {boolean} isApproximate */
  const share = (weight, isApproximate = false) => (isApproximate ? "~" : "") + percent(weight / scene.sums.weight);
  const sumOf = (/** @type {"self" | "compiled"} */ key) => rows.reduce((sum, row) => sum + row[key], 0);
  const isSelfApproximate = rows.some((row) => row.isSelfApproximate);
  const isTotalApproximate = rows.some((row) => row.isTotalApproximate);
  const count = `${place >= 0 ? `${place + 1} of ` : ""}${rows.length} ${rows.length === 1 ? "method" : "methods"}`;
  const other = profile.hasStacks
    ? `total ${share(totalOfAny(scene.matches, scene.sums), isTotalApproximate)}`
    : `after inlining ${share(sumOf("compiled"))}`;
  return `${count}: self ${share(sumOf("self"), isSelfApproximate)}, ${other}`;
}

/** @param {boolean} isBackwards */
function step(isBackwards) {
  const method = found.at(isBackwards ? Math.max(place, 0) - 1 : (place + 1) % found.length);
  if (method !== undefined) changeView(choiceOf(method), { isMinor: place >= 0 });
}

function leave() {
  input.value = "";
  changeView({ search: "" });
  if (cameFrom instanceof HTMLElement) cameFrom.focus();
  input.blur();
}

/** @param {KeyboardEvent} event */
function press(event) {
  if (event.isComposing || (event.key !== "Enter" && event.key !== "Escape")) return;
  event.preventDefault();
  if (event.key === "Enter") step(event.shiftKey);
  else leave();
}

// Only the first letter is a step for Back.
input.oninput = () => changeView({ search: input.value.trim() }, { isMinor: viewOf("search") !== "" });
input.onblur = () => (cameFrom = null);
input.onkeydown = press;

bindKey("/", () => {
  cameFrom = document.activeElement;
  input.focus();
  input.select();
});
listKeys("Search", [
  ["/", "Search for part of a method's name"],
  ["Enter Shift+Enter", "Choose the next or the previous match"],
  ["Escape", "Clear the search"],
]);

export const searchBox = {
  element: element("div", { class: "search", role: "search" }, input, status),
  /** @param {Scene} scene */
  draw(scene) {
    // The spaces of a name that is still being typed must stay.
    if (input.value.trim() !== viewOf("search")) input.value = viewOf("search");
    found = [];
    status.textContent = scene.search === "" ? "" : describe(scene);
  },
};
