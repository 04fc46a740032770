// What the collapsed stacks of a profile say, as a second opinion on the page's call tree, callers and search.
import assert from "node:assert/strict";
import { hotasmctl, report } from "./browser.mjs";

/** Each stack's methods, outermost first, and its share of the samples. */
export function stacksOf(name, ...flags) {
  const lines = hotasmctl("report", `${name}.hotasm`, "--format=collapsed", ...flags)
    .trimEnd()
    .split("\n")
    .map((line) => /^(.*) (\d+)$/.exec(line));
  const whole = lines.reduce((sum, line) => sum + Number(line[2]), 0);
  const methodOf = (frame) => frame.replace(/^~/, "").replaceAll("\\x3b", ";");
  return lines.map(([, stack, count]) => ({ methods: stack.split(";").map(methodOf), share: count / whole }));
}

/** The share of the stacks for which a condition holds. */
export const shareWhere = (stacks, holds) =>
  stacks.reduce((sum, { methods, share }) => sum + share * holds(methods), 0);

/** Checks a share as the page prints it. A blank is 0. */
export function assertShare(text, expected, what) {
  const shown = Number(text.replace(/[~%]/g, ""));
  assert.ok(Math.abs(shown - 100 * expected) < 0.00501, `${what}: "${text}" is not ${100 * expected}%`);
}

/** A filter by thread and time, as a view of the page and as flags. */
export function filterOf(name) {
  const { threads, trial } = report(name);
  const view = { thread: threads.find(({ name }) => !/Compiler/.test(name)).tid, from: (trial.seconds / 4).toFixed(3) };
  return [view, [`--thread=${view.thread}`, `--from=${view.from}s`]];
}
