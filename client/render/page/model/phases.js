// The trial's phases and pauses, within the time that the page was made of. All times are nanoseconds of running time.
import { profile } from "model/profile.js";

/**
 * @import { Span } from "model/jobs.js"
 * @typedef {Span & { phase: number }} PhaseSpan
 */

const { time, selection } = profile;
const whole = { start: selection.from * 1e9, end: selection.to * 1e9 };

/**
 * The parts of the page's epochs that lie within a span, joined where one goes on in the next.
 * @param {Span} within @param {(phase: number) => number} groupOf epochs of one group are joined; -1 leaves one out
 */
function joinEpochs(within, groupOf) {
  /** @type {PhaseSpan[]} */
  const spans = [];
  for (const epoch of time.epochs) {
    const [start, end] = [Math.max(epoch.start, within.start), Math.min(epoch.end, within.end)];
    const [phase, last] = [groupOf(epoch.phase), spans.at(-1)];
    if (!epoch.isSelected || phase < 0 || start >= end) continue;
    if (last?.phase === phase && last.end === start) last.end = end;
    else spans.push({ phase, start, end });
  }
  return spans;
}

/** Each stretch of a named phase, in the order of time. */
export const phaseSpans = joinEpochs(whole, (phase) => (phase > 0 ? phase : -1));

/** The phases that the page has, in the order in which they first began. */
export const phases = [...new Set(phaseSpans.map(({ phase }) => phase))];

/** A pause takes no running time, so it is a point. */
export const pauses = time.epochs
  .filter(({ start, pauseBefore }) => pauseBefore > 0 && start > whole.start && start < whole.end)
  .map(({ start, pauseBefore }) => ({ at: start, length: pauseBefore }));

/** The time of a phase within a span. @param {number} chosen or -1 for all @param {Span} within */
export const spansOfPhase = (chosen, within) =>
  joinEpochs(within, (phase) => (chosen < 0 || phase === chosen ? 0 : -1));

/** @param {Span[]} spans */
export const lengthOf = (spans) => spans.reduce((sum, { start, end }) => sum + end - start, 0);
