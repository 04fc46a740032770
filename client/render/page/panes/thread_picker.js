// The filter by thread. A profile may have thousands, so they are in a table that can be searched, hottest first.
import { threadKeys } from "model/filter.js";
import { profile } from "model/profile.js";
import { selects } from "model/sums.js";
import { element, percent } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { bindKey, listKeys } from "ui/keys.js";
import { changeView } from "ui/view.js";

/**
 * @import { Filter } from "model/sums.js"
 * @typedef {{ thread: number, share: number }} Row the thread is -1 for all of them
 */

const { threads, counts, selection } = profile;
const ALL = (selection.thread ?? selection.process ?? selection.container) === undefined ? "All" : "All in this page";

/** @type {Filter} */
let filter;
/** @type {Row[]} */
let rows = [];

/** The threads that have samples in this page, with their shares under the rest of the filter. */
function rankThreads() {
  const anyThread = { ...filter, thread: -1 };
  /** @type {Map<number, number>} */
  const weights = new Map();
  let whole = 0;
  counts.thread.forEach((thread, row) => {
    const isInRange = counts.bucket[row] >= filter.from && counts.bucket[row] < filter.to;
    const weight = isInRange && selects(anyThread, row) ? counts.weight[row] : 0;
    weights.set(thread, (weights.get(thread) ?? 0) + weight);
    whole += weight;
  });
  const ranked = [...weights].map(([thread, weight]) => ({ thread, share: weight / (whole || 1) }));
  return [{ thread: -1, share: Math.sign(whole) }, ...ranked.sort((a, b) => b.share - a.share || a.thread - b.thread)];
}

/** @param {Row} row */
const cellsOf = ({ thread }) =>
  thread < 0
    ? [ALL, "", ""]
    : [threads[thread].name, threadKeys[thread], `${threads[thread].process} (${threads[thread].pid})`];

/** @param {Row} row */
function choose({ thread }) {
  dialog.close();
  changeView({ thread: threadKeys[thread] ?? "" });
}

/** @type {Grid<Row>} */
const grid = new Grid({
  label: "Threads to choose from",
  columns: [
    { title: "Share", width: "5.5em", className: "number", cell: (row) => percent(row.share) },
    { title: "Thread", width: "minmax(0, 2fr)", cell: (row) => cellsOf(row)[0] },
    { title: "Tid", width: "6.5em", className: "number", cell: (row) => cellsOf(row)[1] },
    { title: "Process", width: "minmax(0, 1fr)", className: "dim", cell: (row) => cellsOf(row)[2] },
  ],
  onChoose: (row, isByKey) => isByKey || choose(row),
});

const label = "Find a thread by name, tid or process";
const search = element("input", { type: "text", "aria-label": label, placeholder: label, autocomplete: "off" });
const dialog = element("dialog", { id: "thread-picker", "aria-label": "Choose a thread" }, search, grid.element);
const button = element("button", { id: "thread", "aria-haspopup": "dialog" });

function showMatches() {
  const wanted = search.value.trim().toLowerCase();
  grid.setRows(rows.filter((row) => cellsOf(row).join(" ").toLowerCase().includes(wanted)));
  const current = grid.rows.findIndex(({ thread }) => thread === filter.thread);
  grid.select(wanted ? Math.min(0, grid.rows.length - 1) : current, "center");
}

function open() {
  rows = rankThreads();
  search.value = "";
  dialog.showModal();
  showMatches();
}

button.addEventListener("click", open);
search.addEventListener("input", showMatches);
dialog.addEventListener("click", ({ target }) => target === dialog && dialog.close());
dialog.addEventListener("keydown", (event) => {
  if (event.defaultPrevented || grid.rows.length === 0) return;
  const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (step) grid.select(Math.max(0, Math.min(grid.rows.length - 1, grid.current + step)));
  else if (event.key === "Enter") choose(grid.rows[Math.max(0, grid.current)]);
  else return;
  event.preventDefault();
});
bindKey("t", open);
listKeys("Anywhere", [["t", "Choose a thread"]]);

export const threadPicker = {
  element: element("span", {}, element("label", {}, "Thread ", button), dialog),
  /** @param {{ filter: Filter }} scene */
  draw(scene) {
    filter = scene.filter;
    const { thread } = filter;
    button.textContent = button.title = thread < 0 ? ALL : `${threads[thread].name} (${threadKeys[thread]})`;
    button.setAttribute("aria-label", `Thread: ${button.textContent}`);
    button.classList.toggle("is-set", thread >= 0);
  },
};
