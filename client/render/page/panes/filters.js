// The controls that choose which samples count. Each shows the filter that is in force, whatever was typed in it.
import { NO_FILTER, phaseNames, secondsOf, stateKeys } from "model/filter.js";
import { bucketCount, firstBucket, profile } from "model/profile.js";
import { threadPicker } from "panes/thread_picker.js";
import { element } from "ui/dom.js";
import { bindKey, listKeys } from "ui/keys.js";
import { changeView, viewOf } from "ui/view.js";

/** @import { Scene } from "model/scene.js" */

const { events, mainEvent, selection, states, threads, time } = profile;
const RESET = { ...NO_FILTER, search: "", zoom: "" };
const LEAST_CHARACTERS = 4;

/** @param {string} key @param {[string, string][]} options each a value of the key, and its label */
function makeSelect(key, options) {
  const select = element("select", { id: key, autocomplete: "off" });
  select.append(...options.map(([value, label]) => element("option", { value }, label)));
  select.onchange = () => changeView({ [key]: select.value });
  return select;
}

/** @param {"from" | "to"} key */
function makeTimeField(key) {
  const step = String(profile.bucketSeconds || "any");
  const field = element("input", { id: key, type: "number", min: "0", step, autocomplete: "off" });
  // Only the ends of the profile can lie between two steps, and so have more digits. Every other step may have fewer.
  const longest = [firstBucket, bucketCount - 2, bucketCount - 1, ...(key === "to" ? [bucketCount] : [])];
  const lengths = longest.map((bucket) => String(secondsOf(bucket)).length);
  field.style.setProperty("--characters", String(Math.max(LEAST_CHARACTERS, ...lengths)));
  field.onchange = () => {
    changeView({ [key]: field.value });
    showRange();
  };
  return field;
}

const event = makeSelect(
  "event",
  events.map(({ name }, i) => [i === mainEvent ? "" : name, name]),
);
const state = makeSelect("state", [
  ["", "All"],
  ...states
    .map(
      ({ name, javaName }, i) =>
        /** @type {[string, string]} */ ([stateKeys[i], javaName ? `${name}, ${javaName}` : name]),
    )
    .sort(),
]);
const phase = makeSelect("phase", [
  ["", selection.phase === undefined ? "All" : "All in this page"],
  ...phaseNames.map((name) => /** @type {[string, string]} */ ([name, name])),
]);
const [from, to] = [makeTimeField("from"), makeTimeField("to")];
const process = element("button", { id: "process", class: "is-set" });
const reset = element(
  "button",
  { id: "reset", title: "Take away the filters, the search and the zoom. Press x" },
  "Reset",
);

let range = { from: firstBucket, to: bucketCount };

function showRange() {
  from.value = String(secondsOf(range.from));
  to.value = String(secondsOf(range.to));
  from.classList.toggle("is-set", range.from > firstBucket);
  to.classList.toggle("is-set", range.to < bucketCount);
}

process.onclick = () => changeView({ process: "" });
reset.onclick = () => changeView(RESET);
bindKey("x", () => changeView(RESET));
listKeys("Anywhere", [["x", "Take away the filters, the search and the zoom"]]);

export const filters = {
  element: element(
    "div",
    { id: "filters", role: "group", "aria-label": "Filters" },
    ...(events.length > 1 ? [element("label", {}, "Event ", event)] : []),
    process,
    threadPicker.element,
    ...(profile.hasStates ? [element("label", {}, "State ", state)] : []),
    ...(phaseNames.length > 0 ? [element("label", {}, "Phase ", phase)] : []),
    element("span", {}, element("label", {}, "From ", from), element("label", {}, " to ", to, " s")),
    reset,
  ),
  /** @param {Scene} scene */
  draw(scene) {
    const { filter } = scene;
    event.selectedIndex = filter.event;
    state.value = stateKeys[filter.state] ?? "";
    state.classList.toggle("is-set", filter.state >= 0);
    phase.value = time.phases[filter.phase] ?? "";
    phase.classList.toggle("is-set", filter.phase >= 0);
    process.hidden = filter.process < 0;
    process.textContent = `Process ${threads.find(({ pid }) => pid === filter.process)?.process} (${filter.process}) ×`;
    process.title = "Show all processes again";
    threadPicker.draw(scene);
    range = filter;
    showRange();
    reset.setAttribute("aria-disabled", String(Object.keys(RESET).every((key) => viewOf(key) === "")));
  },
};
