// The filter in the URL: how each of its parts is written there, and what is made of values that do not fit the profile.
import { phases } from "model/phases.js";
import { bucketAtTime, bucketCount, firstBucket, profile } from "model/profile.js";
import { viewOf } from "ui/view.js";

/** @import { Filter } from "model/sums.js" */

const { events, threads, states, bucketSeconds, selection, time } = profile;

/** The change of the view that takes every filter away. */
export const NO_FILTER = { event: "", process: "", thread: "", state: "", phase: "", from: "", to: "" };

/** @type {Map<number, number>} */
const usesOfTid = new Map();

/** Each thread's name in the URL: its tid, or such as "4121.2" for the second thread that the kernel gave that tid. */
export const threadKeys = threads.map(({ tid }) => {
  const use = (usesOfTid.get(tid) ?? 0) + 1;
  usesOfTid.set(tid, use);
  return use === 1 ? String(tid) : `${tid}.${use}`;
});

const pids = threads.map(({ pid }) => String(pid));

/** The name of each of the page's phases. */
export const phaseNames = phases.map((phase) => time.phases[phase]);

/** Each state's name in the URL. */
export const stateKeys = states.map(({ name, javaName }) => (javaName ? `${name}/${javaName}` : name));

/** @param {number} bucket */
const startOf = (bucket) => Math.max(time.start, time.firstBucket + bucket * bucketSeconds);

/**
 * When a bucket begins, in seconds. The first and the last are cut to the profile, so they may be shorter than others.
 * @param {number} bucket up to bucketCount
 */
export const secondsOf = (bucket) =>
  Number((bucket < bucketCount ? startOf(bucket) : Math.max(selection.to, startOf(bucketCount - 1))).toFixed(6));

/**
 * The change of the view that chooses a range of buckets.
 * @param {number} from @param {number} to the bucket after the last
 */
export const rangeOf = (from, to) => ({
  from: from > firstBucket ? String(secondsOf(from)) : "",
  to: to < bucketCount ? String(secondsOf(to)) : "",
});

/** A filter's range in nanoseconds. @param {Filter} filter */
export const spanOf = (filter) => ({ start: secondsOf(filter.from) * 1e9, end: secondsOf(filter.to) * 1e9 });

/** @param {string} key @param {string[]} notes @returns {number | undefined} */
function readSeconds(key, notes) {
  const text = viewOf(key).trim();
  if (text === "") return undefined;
  if (Number.isFinite(Number(text))) return Number(text);
  notes.push(`“${text}” is not a number of seconds, so it is ignored.`);
  return undefined;
}

/** Rounds to the nearest edge of a bucket, as --from and --to do. @param {number} seconds */
function edgeAt(seconds) {
  if (seconds >= selection.to) return bucketCount;
  return seconds <= selection.from ? firstBucket : Math.max(firstBucket, Math.round(bucketAtTime(seconds) + 1e-9));
}

/** The range always has a bucket or more. @param {string[]} notes */
function readRange(notes) {
  const whole = { from: firstBucket, to: bucketCount };
  let [start, end] = [readSeconds("from", notes), readSeconds("to", notes)];
  if (start !== undefined && end !== undefined && start > end) {
    notes.push("The range ended before it began, so its ends are swapped.");
    [start, end] = [end, start];
  }
  if ((start ?? -Infinity) >= selection.to || (end ?? Infinity) <= selection.from) {
    notes.push(
      `The range lies outside ${secondsOf(firstBucket)} to ${secondsOf(bucketCount)} s, so all of that is shown.`,
    );
    return whole;
  }
  start = Math.max(start ?? 0, selection.from);
  end = Math.min(end ?? Infinity, selection.to);
  if (edgeAt(start) < edgeAt(end)) return { from: edgeAt(start), to: edgeAt(end) };
  if (bucketCount - firstBucket === 1) return whole;
  const from = Math.min(bucketCount - 1, Math.floor(bucketAtTime((start + end) / 2) + 1e-9));
  notes.push(`Samples are counted in steps of ${bucketSeconds} s, so the range is widened to one step.`);
  return { from, to: from + 1 };
}

/** @param {"event" | "process" | "thread" | "state" | "phase"} key @param {string[]} names @param {string[]} notes */
function readChoice(key, names, notes) {
  if (viewOf(key) === "") return -1;
  const index = names.indexOf(viewOf(key));
  if (index < 0) notes.push(`This page has no ${key} “${viewOf(key)}”, so that filter is ignored.`);
  return index;
}

/** @returns {{ filter: Filter, notes: string[] }} the notes say where the filter is not what the URL asks for */
export function readFilter() {
  /** @type {string[]} */
  const notes = [];
  const event = readChoice(
    "event",
    events.map(({ name }) => name),
    notes,
  );
  const filter = {
    event: event < 0 ? profile.mainEvent : event,
    process: threads[readChoice("process", pids, notes)]?.pid ?? -1,
    thread: readChoice("thread", threadKeys, notes),
    state: readChoice("state", profile.hasStates ? stateKeys : [], notes),
    phase: phases[readChoice("phase", phaseNames, notes)] ?? -1,
    ...readRange(notes),
  };
  return { filter, notes };
}
