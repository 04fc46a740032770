// The profile's weights by thread, by state and by the place of a wait, added up again under a filter.
import { bucketCount, profile } from "model/profile.js";
import { selects } from "model/sums.js";

/**
 * @import { Filter } from "model/sums.js"
 * @typedef {{ samples: number, weight: number }} Amount
 * @typedef {Amount & { thread: number, running: number }} ThreadSum `running` is the weight in which it did not wait
 * @typedef {Amount & { state: number, place: number, threads: Set<number> }} Wait
 */

const { counts, states, threads, waits } = profile;

const placeOfStack = new Map(waits.stack.map((stack, row) => [stack, waits.place[row]]));

/** Whether a count passes a filter, with its range. @param {number} row @param {Filter} filter */
const passes = (row, filter) =>
  counts.bucket[row] >= filter.from && counts.bucket[row] < filter.to && selects(filter, row);

/**
 * A sum for every thread. It ignores the filter's thread and process, since it is what they are chosen from.
 * @param {Filter} filter @returns {ThreadSum[]}
 */
export function addUpThreads(filter) {
  const sums = threads.map((_, thread) => ({ thread, samples: 0, weight: 0, running: 0 }));
  const anyThread = { ...filter, thread: -1, process: -1 };
  counts.thread.forEach((thread, row) => {
    if (!passes(row, anyThread)) return;
    sums[thread].samples += counts.samples[row];
    sums[thread].weight += counts.weight[row];
    if (!states[counts.state[row]].isWaiting) sums[thread].running += counts.weight[row];
  });
  return sums;
}

/** The weight of each state. It ignores the filter's state. @param {Filter} filter */
export function addUpStates(filter) {
  const weights = states.map(() => 0);
  const anyState = { ...filter, state: -1 };
  counts.state.forEach((state, row) => {
    if (passes(row, anyState)) weights[state] += counts.weight[row];
  });
  return weights;
}

/** Where the threads wait in each state, in no order. @param {Filter} filter */
export function addUpWaits(filter) {
  /** @type {Map<number, Wait>} */
  const found = new Map();
  counts.state.forEach((state, row) => {
    if (!states[state].isWaiting || !passes(row, filter)) return;
    const place = placeOfStack.get(counts.stack[row]) ?? 0;
    const key = place * states.length + state;
    const wait = found.get(key) ?? { state, place, samples: 0, weight: 0, threads: new Set() };
    wait.samples += counts.samples[row];
    wait.weight += counts.weight[row];
    wait.threads.add(counts.thread[row]);
    found.set(key, wait);
  });
  return [...found.values()];
}

/** So many buckets make one step of a thread's activity. A step with less than two ticks would often be empty. */
export const bucketsPerStep = Math.min(
  bucketCount,
  Math.ceil(2 / ((profile.trial.frequency || Infinity) * profile.bucketSeconds)) || 1,
);

/** @type {number[][]} for each thread, the rows of its counts. It is made when it is first needed */
let rowsOfThread;

/**
 * A thread's weight in each step of a filter's range, by state, whatever the filter's state is.
 * @param {number} thread @param {Filter} filter
 */
export function activityOf(thread, filter) {
  if (!rowsOfThread) {
    rowsOfThread = threads.map(() => []);
    counts.thread.forEach((thread, row) => rowsOfThread[thread].push(row));
  }
  const steps = Array.from({ length: Math.ceil((filter.to - filter.from) / bucketsPerStep) }, () =>
    states.map(() => 0),
  );
  const anyState = { ...filter, thread, state: -1 };
  for (const row of rowsOfThread[thread])
    if (passes(row, anyState))
      steps[Math.floor((counts.bucket[row] - filter.from) / bucketsPerStep)][counts.state[row]] += counts.weight[row];
  return steps;
}

/** The most weight that one thread has in one step. @param {Filter} filter */
export function peakActivity(filter) {
  const stepCount = Math.ceil((filter.to - filter.from) / bucketsPerStep);
  const weights = new Float32Array(threads.length * stepCount);
  let peak = 0;
  counts.thread.forEach((thread, row) => {
    if (!passes(row, filter)) return;
    const cell = thread * stepCount + Math.floor((counts.bucket[row] - filter.from) / bucketsPerStep);
    peak = Math.max(peak, (weights[cell] += counts.weight[row]));
  });
  return peak;
}
