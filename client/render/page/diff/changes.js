// A table of what changed: methods, sources or lines.
import { choiceOf, diff } from "diff/model.js";
import { absence, element, nameLabel } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { changeView } from "ui/view.js";

/**
 * @import { Change, Choice, Table } from "diff/model.js"
 * @import { Pane } from "ui/tabs.js"
 */

/** @param {Change} row */
const differenceOf = ({ sizes = [0, 0] }) => sizes[1] - sizes[0];

/**
 * The row's word, over a bar that is as long as its change.
 * @param {Change} row @param {number} largest
 */
function makeBar(row, largest) {
  const bar = element("span", { class: `change-bar ${row.tone}` }, row.word);
  bar.style.setProperty("--length", `${(100 * Math.abs(differenceOf(row))) / (largest || 1)}%`);
  return bar;
}

/** @param {Change} row */
function makeName(row) {
  if (row.name < 0) return row.rest ?? "";
  const { short, whole } = diff.names[row.name];
  return element(
    "span",
    { class: "change-name" },
    nameLabel(short, whole),
    ...(row.place ? [element("span", { class: "place" }, row.place)] : []),
    ...(row.note ? [element("span", { class: "note", title: row.note }, row.note)] : []),
  );
}

/**
 * @param {string} id @param {Table<Change>} table @param {string} subject what a row is
 * @param {string} whyEmpty
 * @returns {Pane<Choice>}
 */
export function makeChangesPane(id, { title, headers, rows }, subject, whyEmpty) {
  if (rows.length === 0) return { id, title, element: absence(whyEmpty), draw() {} };
  const largest = rows.reduce((most, row) => Math.max(most, Math.abs(differenceOf(row))), 0);
  /** @type {Grid<Change>} */
  const grid = new Grid({
    label: title,
    columns: [
      ...headers.map((header, i) => ({
        title: header,
        width: header === "ratio" ? "4.2em" : "6em",
        className: "number",
        cell: (/** @type {Change} */ row) => row.figures[i],
      })),
      { title: "is", width: "7em", cell: (row) => makeBar(row, largest) },
      { title: diff.basis ? `${subject}, ${diff.basis}` : subject, width: "minmax(12em, 1fr)", cell: makeName },
    ],
    decorate: (row, made) => made.classList.toggle("dim", row.tone === "same"),
    onChoose(row, isByKey) {
      if (row.isMethod) changeView(choiceOf(row.name, row.place), { isMinor: isByKey });
    },
  });
  grid.setRows(rows);
  return {
    id,
    title,
    element: grid.element,
    draw({ method, line }) {
      grid.select(rows.findIndex((row) => row.name === method && (!row.place || row.place === line)));
    },
  };
}
