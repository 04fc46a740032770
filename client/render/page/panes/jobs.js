// The Jobs tab: a build's jobs on a timeline, the chosen one's command line, and a table of them, longest first.
import { rangeOf, spanOf } from "model/filter.js";
import { jobsWithin, loadBuild } from "model/jobs.js";
import { lengthOf, spansOfPhase } from "model/phases.js";
import { bucketAtTime, bucketCount, firstBucket, profile } from "model/profile.js";
import { addUpThreads } from "model/threads.js";
import { JobsChart } from "panes/jobs_chart.js";
import { absence, element } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { listKeys } from "ui/keys.js";
import { seconds } from "ui/quantities.js";
import { makeSorting } from "ui/sorting.js";
import { changeView, linkTo, viewOf } from "ui/view.js";

/**
 * @import { Build, Job, SeenJob } from "model/jobs.js"
 * @import { Scene } from "model/scene.js"
 * @import { Filter } from "model/sums.js"
 * @import { Column } from "ui/grid.js"
 * @import { Pane } from "ui/tabs.js"
 * @typedef {SeenJob & { samples: number }} Row
 */

/** @type {Promise<Build> | undefined} */
let loading;
/** @type {Row[]} the jobs in the range, by their starts */
let rows = [];
/** @type {Row | undefined} */
let chosen;
/** @type {Scene["sums"] | undefined} */
let drawnSums;
let drawnSort = "";

/** @param {Job} job */
const wayToJob = (job) => ({ job: String(job.id) });

/** @param {Job} job */
function wayToRange({ start, end }) {
  const from = Math.max(firstBucket, Math.min(bucketCount - 1, Math.floor(bucketAtTime(start / 1e9))));
  return rangeOf(from, Math.max(from + 1, Math.ceil(bucketAtTime(end / 1e9))));
}

/** A long build uses a pid more than once, and then only the time tells its jobs apart. @param {Job} job */
function wayToSamples(job) {
  const isPidShared = profile.threads.some((thread) => thread.pid === job.pid && thread.job !== job.id);
  const range = isPidShared ? wayToRange(job) : {};
  return { ...wayToJob(job), ...range, process: String(job.pid), thread: "", method: "", at: "", tab: "" };
}

/** @param {Job} job */
const parentOf = ({ parent }) => rows.find(({ job }) => job.id === parent)?.job;

/** @param {Job} job @param {boolean} isByKey */
const choose = (job, isByKey) => changeView(wayToJob(job), { isMinor: isByKey });

/** @param {KeyboardEvent} event @returns {boolean} whether it used the key */
function press({ key }) {
  if (!chosen) return false;
  const parent = parentOf(chosen.job);
  if (key === "Enter" && chosen.samples > 0) changeView(wayToSamples(chosen.job));
  else if (key === "p" && parent) choose(parent, true);
  else if (key === "z") changeView({ ...wayToJob(chosen.job), ...wayToRange(chosen.job) });
  else return false;
  return true;
}
listKeys("Jobs", [
  ["← → ↑ ↓", "Go to a neighbour, on the timeline or in the table"],
  ["Enter", "Show the job's samples"],
  ["p", "Go to its parent"],
  ["z", "Narrow the range to its time"],
  ["s", "Sort the table by another column"],
]);

/** @param {string} title @param {string} width @param {(row: Row) => Node | string} cell @returns {Column<Row>} */
const figure = (title, width, cell) => ({ title, width, className: "number", cell });

/** @param {Row} row */
function samplesCell({ job, samples }) {
  if (samples === 0) return "0";
  const link = linkTo(wayToSamples(job), String(samples));
  link.tabIndex = -1;
  return link;
}

/** @type {Grid<Row>} */
const grid = new Grid({
  label: "Jobs",
  columns: [
    figure("Ran", "6em", (row) => seconds(row.ranNs)),
    figure("Alone", "6em", (row) => (row.aloneNs ? seconds(row.aloneNs) : "")),
    figure("CPU*", "6em", ({ job }) => seconds(job.cpuNs)),
    figure("Start", "6em", ({ job }) => seconds(job.start)),
    figure("Samples", "6.6em", samplesCell),
    figure("Pid", "5.5em", ({ job }) => String(job.pid)),
    figure("Parent", "5.5em", ({ job }) => String(job.parentPid ?? "")),
    { title: "Job", width: "minmax(0, 1fr)", cell: ({ job }) => element("span", { title: job.command }, job.title) },
  ],
  onChoose: ({ job }, isByKey) => choose(job, isByKey),
  onKey: (_, event) => press(event),
});

const sort = makeSorting(grid, "jobSort", {
  Ran: (row) => row.ranNs,
  Alone: (row) => row.aloneNs,
  "CPU*": (row) => row.job.cpuNs,
  Samples: (row) => row.samples,
  Job: (row) => row.job.title,
});

const chart = new JobsChart(choose, press);
const summary = element("span", { class: "jobs-summary" });
const details = element("div", { class: "job-details", role: "status" });
const legend = Object.entries({ running: "ran", alone: "ran alone", waiting: "waited for its children" }).map(
  ([kind, text]) => element("span", {}, element("span", { class: `state-swatch job-${kind}` }), text),
);
const parts = [
  element("div", { class: "jobs-legend" }, summary, ...legend),
  chart.element,
  details,
  grid.element,
  element(
    "p",
    { class: "dim footnote" },
    "* Of the whole trial, whatever the filter. “Ran” leaves out waiting for children.",
  ),
];
const pane = element("div", { class: "jobs-pane" });

/** @param {Row} row */
function describe({ job, samples }) {
  const parent = parentOf(job);
  const end = job.hasEnded ? `to ${seconds(job.end)}` : "until after the trial";
  const facts = [
    `Pid ${job.pid}, from ${seconds(job.start)} ${end}`,
    ...(parent ? [linkTo(wayToJob(parent), `Parent: ${parent.pid} ${parent.title}`)] : []),
    linkTo({ ...wayToJob(job), ...wayToRange(job) }, "Zoom to it"),
    samples > 0 ? linkTo(wayToSamples(job), "Show its samples") : "No samples",
  ];
  return [
    element("div", { class: "facts" }, ...facts.map((fact) => element("span", {}, fact))),
    element(
      "div",
      { class: "command", tabindex: "0", role: "group", "aria-label": "Command line" },
      job.command,
      ...(job.note ? [element("span", { class: "dim" }, `  Command line ${job.note}`)] : []),
    ),
  ];
}

/** @param {Build} build @param {Filter} filter */
function drawRows(build, filter) {
  /** @type {number[]} */
  const samples = [];
  for (const sum of addUpThreads(filter)) {
    const { job } = profile.threads[sum.thread];
    samples[job] = (samples[job] ?? 0) + sum.samples;
  }
  const spans = spansOfPhase(filter.phase, spanOf(filter));
  rows = jobsWithin(build, spans).map((seen) => ({ ...seen, samples: samples[seen.job.id] ?? 0 }));
  const aloneNs = rows.reduce((sum, row) => sum + row.aloneNs, 0);
  const spanNs = lengthOf(spans);
  summary.textContent =
    `${rows.length} ${rows.length === 1 ? "job" : "jobs"}. Some job ran alone for ${seconds(aloneNs)}, ` +
    `${Math.round((100 * aloneNs) / (spanNs || 1))}% of ${seconds(spanNs)}.`;
  grid.setRows(sort(rows));
}

/** @type {Pane<Scene>} */
export const jobsPane = {
  id: "jobs",
  title: "Jobs",
  element: pane,
  async draw({ filter, sums }) {
    const build = await (loading ??= loadBuild());
    if (pane.childElementCount === 0) pane.append(...(build.absence ? [absence(build.absence)] : parts));
    if (build.absence) return;
    if (sums !== drawnSums || viewOf("jobSort") !== drawnSort) drawRows(build, filter);
    [drawnSums, drawnSort] = [sums, viewOf("jobSort")];
    const filtered = profile.threads[filter.thread] ?? profile.threads.find(({ pid }) => pid === filter.process);
    const wanted = viewOf("job") || String(filtered?.job);
    const index = Math.max(
      0,
      grid.rows.findIndex(({ job }) => String(job.id) === wanted),
    );
    chosen = grid.rows.at(index);
    const hadFocus = details.contains(document.activeElement);
    details.replaceChildren(...(chosen ? describe(chosen) : ["No job ran in this range."]));
    if (hadFocus) grid.element.focus();
    chart.draw(rows, spanOf(filter), chosen?.job);
    grid.select(chosen ? index : -1);
  },
};
