// The states of a wall trial's threads: their words, their order and their colours, which styles/threads.css has.
import { profile } from "model/profile.js";
import { element } from "ui/dom.js";

const { states } = profile;

/** @type {Record<string, string>} */
const MEANINGS = {
  running: "on a CPU, or waiting for one",
  sleeping: "asleep",
  disk: "in an uninterruptible sleep, as for a disk",
  stopped: "stopped by a signal or a debugger",
  BLOCKED: "waiting to enter a synchronized block or method",
  WAITING: "parked or in Object.wait, with no timeout",
  TIMED_WAITING: "parked, in Object.wait or in Thread.sleep, with a timeout",
  RUNNABLE: "runnable, which includes waiting in native code, as for a socket",
};

/** The kernel's state, and then Java's. @param {number} state */
export const stateLabel = (state) => [states[state].name, states[state].javaName].filter(Boolean).join(", ");

/** @param {number} state */
export function stateMeaning(state) {
  const { name, javaName } = states[state];
  return `To the kernel: ${MEANINGS[name]}.${javaName ? ` To Java: ${MEANINGS[javaName] ?? javaName}.` : ""}`;
}

/** Those that run come first. */
export const statesInOrder = states
  .map((_, state) => state)
  .sort(
    (a, b) => Number(states[a].isWaiting) - Number(states[b].isWaiting) || stateLabel(a).localeCompare(stateLabel(b)),
  );

/**
 * Gives an element the variable --state, which is the state's colour.
 * @template {Element} Target @param {Target} target @param {number} state
 */
export function colourByState(target, state) {
  target.setAttribute("data-kernel", states[state].name);
  target.setAttribute("data-java", states[state].javaName);
  return target;
}

/** @param {number} state */
export const stateSwatch = (state) => colourByState(element("span", { class: "state-swatch" }), state);
