// The table of methods, with the callers and callees of the chosen one.
import { methodRows, readOrder, sortingOf } from "model/method_rows.js";
import { profile } from "model/profile.js";
import { choiceOf } from "model/scene.js";
import { callsPart } from "panes/calls.js";
import { APPROXIMATE, methodLabel, shareCell } from "panes/method_cells.js";
import { absence, element, percent } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { listKeys } from "ui/keys.js";
import { changeView, viewOf } from "ui/view.js";

/**
 * @import { MethodRow, SortKey } from "model/method_rows.js"
 * @import { Scene } from "model/scene.js"
 * @import { Column } from "ui/grid.js"
 * @import { Pane } from "ui/tabs.js"
 */

/** The weight of all the selected samples. */
let whole = 1;
/** @type {{ method: number, sort: string } | undefined} */
let drawn;

/** @param {MethodRow} row */
function sourceCell({ sources }) {
  const parts = sources.map(({ name, weight }) => (weight > 0 ? `${name}: ${percent(weight / whole)}` : name));
  const others = sources.length > 1 ? ` +${sources.length - 1}` : "";
  return element("span", { title: parts.join("\n") }, sources[0].name + others);
}

/** @type {(Column<MethodRow> & { key: SortKey, meaning: string })[]} */
const allColumns = [
  {
    key: "samples",
    title: "Samples",
    meaning: "the number of samples after inlining",
    width: "5.9em",
    className: "number dim",
    cell: (row) => String(row.samples || ""),
  },
  {
    key: "compiled",
    title: "After inlining",
    meaning: "its own code and what is inlined in it, as in the text report",
    width: "8.9em",
    className: "number",
    cell: (row) => shareCell(row.compiled / whole),
  },
  {
    key: "self",
    title: "Self",
    meaning: "its own code alone, also where it is inlined in others",
    width: "5.4em",
    className: "number",
    cell: (row) => shareCell(row.self / whole, row.isSelfApproximate),
  },
  {
    key: "total",
    title: "Total",
    meaning: "with all that it calls",
    width: "5.4em",
    className: "number",
    cell: (row) => shareCell(row.total / whole, row.isTotalApproximate),
  },
  {
    key: "name",
    title: "Method",
    meaning: "point at one for its whole name",
    width: "minmax(0, 1fr)",
    cell: (row) => methodLabel(row.method),
  },
  {
    key: "source",
    title: "Source",
    meaning: "the hottest of its files or tiers. Point at one for the others",
    width: "clamp(7em, 12%, 14em)",
    className: "dim",
    cell: sourceCell,
  },
];
const columns = allColumns.filter(({ key }) => key !== "total" || profile.hasStacks);

/** Sorts by a column, or reverses the order if it is sorted by that already. @param {SortKey} key */
function sortBy(key, isMinor = false) {
  const order = readOrder();
  changeView(sortingOf({ key, isReversed: key === order.key && !order.isReversed }), { isMinor });
}

/** @type {Grid<MethodRow>} */
const grid = new Grid({
  label: "Methods",
  columns,
  onChoose: (row, isByKey) => changeView(choiceOf(row.method), { isMinor: isByKey }),
});

grid.headers.forEach((header, i) => {
  const { key, title, meaning } = columns[i];
  header.title = `${title}: ${meaning}. Click to sort`;
  header.onclick = () => sortBy(key);
});
grid.element.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, s: 0 }[event.key];
  if (step === undefined || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const column = columns[columns.findIndex(({ key }) => key === readOrder().key) + step];
  if (column) sortBy(column.key, true);
});
listKeys("Methods", [
  ["↑ ↓", "Choose a method"],
  ["← →", "Sort by another column"],
  ["s", "Reverse the order"],
]);

function drawOrder() {
  const { key, isReversed } = readOrder();
  const isAscending = (key === "name" || key === "source") !== isReversed;
  grid.headers.forEach((header, i) =>
    header.setAttribute("aria-sort", columns[i].key !== key ? "none" : isAscending ? "ascending" : "descending"),
  );
}

const legend = element(
  "p",
  { class: "methods-legend dim" },
  ...columns
    .filter(({ key }) => ["compiled", "self", "total"].includes(key))
    .flatMap(({ title, meaning }) => [element("b", {}, title), `: ${meaning}. `]),
  `${APPROXIMATE}.`,
);
const noMatch = absence("No method with samples matches the search. Escape in the search box clears it.");
const table = element("div", { class: "methods-table" }, grid.element, noMatch, legend);

/** @type {Pane<Scene>} */
export const methodsPane = {
  id: "methods",
  title: "Methods",
  element: element("div", { class: "methods" }, element("div", {}, table, callsPart.element)),
  draw(scene) {
    const rows = methodRows(scene);
    whole = scene.sums.weight;
    noMatch.hidden = rows.length > 0 || scene.search === "";
    callsPart.draw(scene);
    drawOrder();
    if (rows !== grid.rows) grid.setRows(rows);
    grid.select(
      rows.findIndex((row) => row.method === scene.method),
      "center",
    );
    // Whoever sorts, or searches for another method, wants to see the first rows.
    const isSortedAnew = drawn?.method === scene.method && drawn.sort !== viewOf("sort");
    if (isSortedAnew || grid.current < 0) grid.element.scrollTop = 0;
    drawn = { method: scene.method, sort: viewOf("sort") };
  },
};
