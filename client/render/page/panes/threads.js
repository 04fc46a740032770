// The Threads tab: a table of the threads, in which choosing one filters the page; and in a wall trial, their waits.
import { secondsOf, threadKeys } from "model/filter.js";
import { profile } from "model/profile.js";
import { addUpThreads, peakActivity } from "model/threads.js";
import { activityPicture } from "panes/threads_activity.js";
import { waitsPart } from "panes/threads_waits.js";
import { makeAxis } from "ui/axis.js";
import { element, percent } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { listKeys } from "ui/keys.js";
import { bytes, seconds } from "ui/quantities.js";
import { makeSorting } from "ui/sorting.js";
import { changeView, viewOf } from "ui/view.js";

/**
 * @import { Scene } from "model/scene.js"
 * @import { Filter } from "model/sums.js"
 * @import { ThreadSum } from "model/threads.js"
 * @import { Column } from "ui/grid.js"
 * @import { Pane } from "ui/tabs.js"
 * @typedef {ThreadSum & { cpuNs: number, allocated?: { bytes: number, isLowerBound: boolean } }} Row the first has
 *   the sums of the others, and -1 as its thread
 */

const { threads, hasStates } = profile;
const selected = threads.filter((thread) => thread.isSelected);
const hasAllocations = selected.some((thread) => thread.allocated);
const hasProcesses = selected.some((thread) => thread.job !== selected[0].job);
/** In a trial of the whole machine or of a cgroup, a process's name has its container's after it. */
const hasContainers = profile.trial.pid === 0;

/** @type {Filter} */
let drawnFilter;
let drawnSort = "";
let peak = 0;

/** @param {Row} row */
function threadCell({ thread }) {
  if (thread < 0) return element("b", {}, `All threads (${grid.rows.length - 1})`);
  const { name, pid, process } = threads[thread];
  return element("span", { title: `${name}, of ${process} (pid ${pid})` }, name);
}

/** @param {Row} row */
function processCell({ thread }) {
  if (thread < 0) return "";
  const text = `${threads[thread].pid} ${threads[thread].process}`;
  return element("span", { title: text }, text);
}

/** @param {string} title @param {string} width @param {(row: Row) => string} cell @returns {Column<Row>} */
const figure = (title, width, cell) => ({ title, width, className: "number", cell });

/** @type {(Column<Row> | false)[]} */
const columns = [
  figure("Share", "5.6em", (row) => percent(row.weight / (grid.rows[0].weight || 1))),
  figure("Samples", "6em", (row) => String(row.samples)),
  hasStates && figure("Running", "6.5em", (row) => (row.weight ? percent(row.running / row.weight) : "")),
  figure("CPU*", "6em", (row) => seconds(row.cpuNs)),
  hasAllocations &&
    figure("Allocated*", "7.6em", ({ allocated }) =>
      allocated ? `${allocated.isLowerBound ? "≥ " : ""}${bytes(allocated.bytes)}` : "",
    ),
  figure("Tid", "5.5em", ({ thread }) => (thread < 0 ? "" : String(threads[thread].tid))),
  { title: "Thread", width: "minmax(0, 15em)", cell: threadCell },
  hasProcesses && { title: "Process", width: hasContainers ? "minmax(0, 22em)" : "minmax(0, 10em)", cell: processCell },
  {
    title: "",
    width: "minmax(13em, 1fr)",
    className: "activity",
    cell: ({ thread }) => (thread < 0 ? "" : activityPicture(thread, drawnFilter, peak)),
  },
];

/** @type {Grid<Row>} */
const grid = new Grid({
  label: "Threads",
  columns: columns.filter((column) => column !== false),
  onChoose({ thread }, isByKey) {
    changeView({ thread: thread < 0 ? "" : threadKeys[thread] }, { isMinor: isByKey });
  },
  decorate: (row, made) => made.classList.toggle("dim", row.samples === 0),
});
listKeys("Threads", [
  ["↑ ↓", "Filter the page by the thread above or below"],
  ["Home", "Show all threads again"],
  ["s", "Sort the threads by another column"],
]);

// In a wall trial all threads have about the same share, so there those that ran come first.
const sort = makeSorting(grid, "threadSort", {
  Running: (row) => row.running / (row.weight || 1),
  Share: (row) => row.weight,
  "CPU*": (row) => row.cpuNs,
  "Allocated*": (row) => row.allocated?.bytes ?? -1,
  Thread: (row) => threads[row.thread].name,
});

const axis = makeAxis();
grid.headers.at(-1)?.append(axis.element);
grid.headers.at(-1)?.setAttribute("aria-label", hasStates ? "States over time" : "Samples over time");

/** @param {Row[]} rows @returns {Row} */
function sumOf(rows) {
  const add = (/** @type {(row: Row) => number} */ part) => rows.reduce((sum, row) => sum + part(row), 0);
  const isLowerBound = rows.some((row) => row.allocated?.isLowerBound);
  return {
    thread: -1,
    samples: add((row) => row.samples),
    weight: add((row) => row.weight),
    running: add((row) => row.running),
    cpuNs: add((row) => row.cpuNs),
    allocated: { bytes: add((row) => row.allocated?.bytes ?? 0), isLowerBound },
  };
}

/** @param {Filter} filter */
function drawRows(filter) {
  const rows = addUpThreads(filter)
    .filter(
      ({ thread }) => threads[thread].isSelected && (filter.process < 0 || threads[thread].pid === filter.process),
    )
    .map((sum) => ({ ...sum, cpuNs: threads[sum.thread].cpuNs, allocated: threads[sum.thread].allocated }));
  drawnFilter = filter;
  drawnSort = viewOf("threadSort");
  peak = hasStates ? 0 : peakActivity(filter);
  axis.draw(secondsOf(filter.from), secondsOf(filter.to));
  grid.setRows([sumOf(rows), ...sort(rows)]);
}

const footnote = element(
  "p",
  { class: "dim footnote" },
  `* Of the whole ${profile.time.start > 0 ? "profile" : "trial"}, whatever the filter. `,
  selected.some((thread) => thread.allocated?.isLowerBound) ? "≥ marks a lower bound. " : "",
  hasStates
    ? "Choose a thread to see where it waits."
    : "The bars show samples over time, all to one scale. To see states and waits, record with --event wall.",
);

/** @type {Pane<Scene>} */
export const threadsPane = {
  id: "threads",
  title: "Threads",
  element: element(
    "div",
    { class: "threads-pane" },
    ...(hasStates ? [waitsPart.legend, grid.element, footnote, waitsPart.element] : [grid.element, footnote]),
  ),
  draw(scene) {
    const forAllThreads = { ...scene.filter, thread: -1 };
    if (JSON.stringify(forAllThreads) !== JSON.stringify(drawnFilter) || viewOf("threadSort") !== drawnSort)
      drawRows(forAllThreads);
    grid.select(grid.rows.findIndex((row) => row.thread === scene.filter.thread));
    if (hasStates) waitsPart.draw(scene);
  },
};
