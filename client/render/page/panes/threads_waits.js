// The part of the Threads tab that only a wall trial has: the legend of states, and where the threads wait in each.
import { stateKeys } from "model/filter.js";
import { profile } from "model/profile.js";
import { choiceOf } from "model/scene.js";
import { addUpStates, addUpWaits } from "model/threads.js";
import { absence, element, nameLabel, percent } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { listKeys } from "ui/keys.js";
import { stateLabel, stateMeaning, stateSwatch, statesInOrder } from "ui/states.js";
import { changeView, linkTo, viewLink } from "ui/view.js";

/**
 * @import { Scene } from "model/scene.js"
 * @import { Filter } from "model/sums.js"
 * @import { Wait } from "model/threads.js"
 * @typedef {Wait & { share: number }} Row
 */

const MOST_NAMES = 3;

const { methods, threads, waitPlaces } = profile;
const hasJavaStates = profile.states.some(({ javaName }) => javaName);

/** The Methods tab has the method's callers. @param {number} method */
const wayTo = (method) => ({ ...choiceOf(method), tab: "" });

/** @param {number} method */
function methodLink(method) {
  const link = linkTo(wayTo(method), nameLabel(methods.shortName[method], methods.name[method]));
  link.tabIndex = -1;
  return link;
}

/** @param {Row} row */
function placeCell({ place }) {
  const { method, source } = waitPlaces[place];
  return element(
    "span",
    { class: "wait-place" },
    methodLink(method),
    element("span", { class: "dim", title: source.trim() }, source),
  );
}

/** @param {Row} row */
function threadNames(row) {
  const names = [...row.threads].slice(0, MOST_NAMES).map((thread) => threads[thread].name);
  return names.join(", ") + (row.threads.size > MOST_NAMES ? ` and ${row.threads.size - MOST_NAMES} more` : "");
}

/** @param {Row} row */
const threadsCell = (row) =>
  element(
    "span",
    { title: threadNames(row) },
    row.threads.size === 1 ? threadNames(row) : `${row.threads.size} threads`,
  );

const explanation = element("p", { class: "wait-explanation", role: "status" });

/** Tells the current wait in full, and what its state means. @param {Row | undefined} row */
function explain(row) {
  if (!row) return explanation.replaceChildren();
  const { method, source, callee } = waitPlaces[row.place];
  const call = callee < 0 ? "" : `, by calling ${methods.shortName[callee]}`;
  explanation.replaceChildren(
    element("b", {}, threadNames(row)),
    ` waited in ${methods.shortName[method]}${source}${call}. `,
    element("span", { class: "dim" }, stateMeaning(row.state)),
  );
}

/** @param {Row} row */
const stateCell = ({ state }) => element("span", { title: stateMeaning(state) }, stateSwatch(state), stateLabel(state));

/** @type {Grid<Row>} */
const grid = new Grid({
  label: "Waits",
  columns: [
    { title: "Share", width: "5.6em", className: "number", cell: (row) => percent(row.share) },
    { title: "State", width: hasJavaStates ? "15.5em" : "7.5em", cell: stateCell },
    { title: "Waits in", width: "minmax(0, 3fr)", cell: placeCell },
    {
      title: "By calling",
      width: "var(--callee-width)",
      className: "callee",
      cell: ({ place }) => (waitPlaces[place].callee < 0 ? "" : methodLink(waitPlaces[place].callee)),
    },
    { title: "Thread", width: "minmax(0, 15em)", cell: threadsCell },
  ],
  onChoose: explain,
  onKey({ place }, { key, shiftKey }) {
    const method = shiftKey ? waitPlaces[place].callee : waitPlaces[place].method;
    if (key === "Enter" && method >= 0) changeView(wayTo(method));
    return key === "Enter";
  },
});
listKeys("Threads", [
  ["Enter", "Among the waits: go to the method that waits"],
  ["Shift+Enter", "Go to the method that it calls"],
]);

const noWaits = absence("No thread waited in these samples. Choose another thread, state or range.");
const legend = element("div", { class: "state-legend", role: "group", "aria-label": "States" });
const legendLinks = statesInOrder.map((state) => element("a", { title: stateMeaning(state) }));
legend.append(...legendLinks);

/** The links stay the same elements, so that one keeps the focus when it is followed. @param {Filter} filter */
function drawLegend(filter) {
  const weights = addUpStates(filter);
  const whole = weights.reduce((sum, weight) => sum + weight, 0);
  statesInOrder.forEach((state, i) => {
    const link = legendLinks[i];
    const isChosen = state === filter.state;
    link.replaceChildren(
      stateSwatch(state),
      stateLabel(state),
      " ",
      element("b", {}, percent(weights[state] / (whole || 1))),
    );
    link.setAttribute("aria-current", String(isChosen));
    // A state that the chosen thread never had leads nowhere, but other threads' pictures still show its colour.
    if (weights[state] > 0 || isChosen) link.href = viewLink({ state: isChosen ? "" : stateKeys[state] });
    else link.removeAttribute("href");
  });
}

/** Waits that never end are equally long. Those that Java calls waits are then the likelier to be the reader's. */
const isJavaWait = (/** @type {Row} */ row) => Number(!["", "RUNNABLE"].includes(profile.states[row.state].javaName));

/** @type {Scene["sums"] | undefined} */
let drawnSums;

export const waitsPart = {
  legend,
  element: element("div", { class: "waits" }, grid.element, noWaits, explanation),
  /** @param {Scene} scene */
  draw({ filter, sums }) {
    drawLegend(filter);
    if (sums === drawnSums) return;
    drawnSums = sums;
    const rows = addUpWaits(filter).map((wait) => ({ ...wait, share: wait.weight / sums.weight }));
    rows.sort((a, b) => b.weight - a.weight || isJavaWait(b) - isJavaWait(a) || a.place - b.place);
    grid.element.hidden = rows.length === 0;
    noWaits.hidden = rows.length > 0;
    grid.setRows(rows);
    grid.select(Math.min(0, rows.length - 1));
    explain(rows.at(0));
  },
};
