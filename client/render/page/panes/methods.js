// The table of methods.
import { profile } from "model/profile.js";
import { choiceOf } from "model/scene.js";
import { nameLabel, percent } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { changeView } from "ui/view.js";

/**
 * @import { Scene } from "model/scene.js"
 * @import { Pane } from "ui/tabs.js"
 * @typedef {{ method: number, self: number, total: number }} Row
 */

const { name, shortName } = profile.methods;

/** @type {Grid<Row>} */
const grid = new Grid({
  label: "Methods",
  columns: [
    { title: "Self", width: "5em", className: "number", cell: (row) => percent(row.self) },
    { title: "Total", width: "5em", className: "number", cell: (row) => percent(row.total) },
    { title: "Method", width: "minmax(0, 1fr)", cell: (row) => nameLabel(shortName[row.method], name[row.method]) },
  ],
  onChoose: (row, isByKey) => changeView(choiceOf(row.method), { isMinor: isByKey }),
});

/** @type {Pane<Scene>} */
export const methodsPane = {
  id: "methods",
  title: "Methods",
  element: grid.element,
  draw({ sums, method }) {
    const rows = name
      .map((_, i) => ({ method: i, self: sums.methodSelf[i] / sums.weight, total: sums.methodTotal[i] / sums.weight }))
      .filter((row) => row.total > 0)
      .sort((a, b) => b.self - a.self);
    grid.setRows(rows);
    grid.select(rows.findIndex((row) => row.method === method));
  },
};
