// Lets the reader sort a grid by a column, with a click on its heading or with the key "s". The choice is in the view.
import { changeView, viewOf } from "ui/view.js";

/** @import { Grid } from "ui/grid.js" */

/**
 * Each column sorts one way only, with what a reader looks for at the top.
 * @template Row
 * @param {Grid<Row>} grid @param {string} key in the view
 * @param {Record<string, (row: Row) => number | string>} values by a column's title; the first is the default. Numbers
 *   descend and texts ascend
 * @returns {(rows: Row[]) => Row[]} gives a sorted copy, and marks the heading
 */
export function makeSorting(grid, key, values) {
  const headers = new Map(grid.headers.map((header) => [header.textContent ?? "", header]));
  const titles = Object.keys(values).filter((title) => headers.has(title));
  const current = () => (titles.includes(viewOf(key)) ? viewOf(key) : titles[0]);
  /** @param {string} title @param {boolean} isMinor */
  const choose = (title, isMinor) => changeView({ [key]: title === titles[0] ? "" : title }, { isMinor });
  for (const title of titles) headers.get(title)?.addEventListener("click", () => choose(title, false));
  grid.element.addEventListener("keydown", (event) => {
    if (event.key !== "s" || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    choose(titles[(titles.indexOf(current()) + 1) % titles.length], true);
  });
  const { compare } = new Intl.Collator("en", { numeric: true });
  return (rows) => {
    const value = values[current()];
    const isText = rows.length > 0 && typeof value(rows[0]) === "string";
    const direction = isText ? "ascending" : "descending";
    for (const title of titles) headers.get(title)?.setAttribute("aria-sort", title === current() ? direction : "none");
    return [...rows].sort((a, b) =>
      isText ? compare(String(value(a)), String(value(b))) : Number(value(b)) - Number(value(a)),
    );
  };
}
