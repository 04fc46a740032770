// The verdict, and what it rests on: the cost of each run, and each total's ratio with its interval.
import { diff } from "diff/model.js";
import { element } from "ui/dom.js";

/** @import { Side, Total } from "diff/model.js" */

/** The ratios' axis reaches at least this far on each side of 1, so that a tiny change looks tiny. */
const LEAST_REACH = 1.1;
const GATE_MEANING = "The most that the gate allows";

const { advice, gate, failsGate, allowedRatio } = diff.verdict;

export const verdict = element(
  "span",
  {},
  ...[advice, gate && element(failsGate ? "strong" : "span", {}, gate)].filter(Boolean).flatMap((part) => [part, " "]),
);

/**
 * A mark on a strip, from one place to another.
 * @param {string} className @param {string} title @param {number} from from 0 to 1
 */
function mark(className, title, from, to = from) {
  const made = element("span", { class: className, title });
  made.style.left = `${100 * from}%`;
  if (to > from) made.style.width = `${100 * (to - from)}%`;
  return made;
}

/** @param {string} label @param {HTMLElement[]} marks */
const strip = (label, marks) =>
  element("td", { class: "plot" }, element("div", { role: "img", "aria-label": label }, ...marks));

/** @param {string} text */
const columnHeader = (text, className = "") => element("th", { scope: "col", class: className }, text);

/** @param {string} id @param {HTMLElement[]} headers @param {HTMLElement[]} rows */
const makeTable = (id, headers, rows) =>
  element("table", { id }, element("thead", {}, element("tr", {}, ...headers)), element("tbody", {}, ...rows));

function makeRuns() {
  const runs = diff.sides.flatMap((side) => side.runs).sort((a, b) => a.cost - b.cost);
  const [least, most] = [runs[0], runs[runs.length - 1]];
  const placeOf = (/** @type {number} */ cost) =>
    most.cost > least.cost ? (cost - least.cost) / (most.cost - least.cost) : 0.5;
  /** @param {Side} side */
  const plot = (side) =>
    strip(`Runs: ${side.runs.map((run) => run.costText).join(", ")}`, [
      mark("mean", "The mean", placeOf(side.mean)),
      ...side.runs.map(({ name, cost, costText, isDisturbed }) =>
        mark(
          isDisturbed ? "dot disturbed" : "dot",
          `${name}: ${costText}${isDisturbed ? ", left out" : ""}`,
          placeOf(cost),
        ),
      ),
    ]);
  const rows = diff.sides.map((side) => {
    const label = side.label || side.runs.map((run) => run.name).join(" ");
    return element(
      "tr",
      {},
      element("th", { scope: "row" }, side.name),
      element("td", { class: "label", title: label }, label),
      element("td", { class: "dim" }, side.size),
      ...(diff.basis ? [plot(side)] : []),
    );
  });
  const legend = `● run  | mean${runs.some((run) => run.isDisturbed) ? "  ○ left out" : ""}`;
  const axis = [least.costText, legend, most.costText].map((text) => element("span", {}, text));
  const headers = [columnHeader("Side"), columnHeader("What ran"), columnHeader("Recorded")];
  if (diff.basis) headers.push(element("th", { scope: "col", class: "plot" }, element("div", {}, ...axis)));
  return makeTable("runs", headers, rows);
}

function makeTotals() {
  const { title, headers, rows } = diff.totals;
  const ends = rows.filter((row) => row.low > 0).flatMap((row) => [row.low, row.high]);
  const logs = [1 / LEAST_REACH, LEAST_REACH, allowedRatio || 1, ...ends].map(Math.log);
  const [least, most] = [Math.min(...logs), Math.max(...logs)];
  const placeOf = (/** @type {number} */ ratio) => (Math.log(ratio) - least) / (most - least);
  /** @param {Total} row */
  function plot(row) {
    if (row.low <= 0) return element("td");
    // More of a counter, such as instructions per cycle, need not be worse, so only the cost has a colour.
    const isCost = row.word !== "";
    const tone = isCost ? diff.verdict.tone : "";
    const label = `Ratio ${row.figures[2]}${row.figures[3] && `, 95% interval ${row.figures[3]}`}`;
    return strip(label, [
      mark("one", "No change", placeOf(1)),
      ...(isCost && allowedRatio ? [mark("gate", GATE_MEANING, placeOf(allowedRatio))] : []),
      mark(`interval ${tone}`, label, placeOf(row.low), placeOf(row.high)),
      mark(`tick ${tone}`, label, placeOf(row.ratio)),
    ]);
  }
  const body = rows.map((row) =>
    element(
      "tr",
      {},
      element("th", { scope: "row", title: row.name }, row.name, row.word && ` (${row.word})`),
      ...headers.map((_, i) => element("td", { class: "number" }, row.figures[i])),
      plot(row),
    ),
  );
  const labels = [mark("same", "No change", placeOf(1)), mark("allowed", GATE_MEANING, placeOf(allowedRatio || 1))];
  labels[0].textContent = "1×";
  labels[1].textContent = allowedRatio ? "gate" : "";
  const legend = element("th", { scope: "col", class: "plot ratios" }, element("div", {}, ...labels));
  return makeTable(
    "totals",
    [columnHeader(title), ...headers.map((text) => columnHeader(text, "number")), legend],
    body,
  );
}

export const evidence = element(
  "div",
  { class: "evidence" },
  makeRuns(),
  ...(diff.totals.rows.length > 0 ? [makeTotals()] : []),
);
