// The profile's weights, added up again for the counts that a filter selects.
import { codeOfFrame, frameOfStack, frames } from "model/call_frames.js";
import { bucketCount, methodCount, profile } from "model/profile.js";

/**
 * @typedef {object} Filter
 * @property {number} event
 * @property {number} process a pid, or -1 for all
 * @property {number} thread or -1 for all
 * @property {number} state or -1 for all
 * @property {number} phase or -1 for all
 * @property {number} from the first bucket
 * @property {number} to the bucket after the last
 *
 * @typedef {object} Sums every figure is a weight, unless it is named for samples
 * @property {number} samples
 * @property {number} weight
 * @property {Float64Array} timeline by bucket. It ignores the filter's range, since it is what shows the range
 * @property {Float64Array} stackSamples of the samples that end in each stack
 * @property {Float64Array} stackSelf
 * @property {Float64Array} frameTotal
 * @property {Float64Array} methodSelf by the innermost method, inlined or not: the JSON report's "inlined_methods"
 * @property {Float64Array} methodCompiled by the method whose code ran, with all that is inlined in it: its "methods"
 * @property {Float64Array} methodTotal with callees: its "totals"
 */

/** From a stack that ends in an interpreter to the method that its time belongs to. */
export const interpretedMethods = new Map(
  profile.interpreted.stack.map((stack, row) => [stack, profile.interpreted.method[row]]),
);

/**
 * Whether a row of the counts passes a filter, leaving its range aside.
 * @param {Filter} filter @param {number} row
 */
export function selects(filter, row) {
  const { thread, event, state, phase } = profile.counts;
  return (
    event[row] === filter.event &&
    (filter.thread < 0 || thread[row] === filter.thread) &&
    (filter.state < 0 || state[row] === filter.state) &&
    (filter.phase < 0 || phase[row] === filter.phase) &&
    (filter.process < 0 || profile.threads[thread[row]].pid === filter.process)
  );
}

/** @param {Sums} sums @param {Filter} filter */
function addCounts(sums, filter) {
  const { bucket, stack, samples, weight } = profile.counts;
  for (let row = 0; row < bucket.length; row++) {
    if (!selects(filter, row)) continue;
    sums.timeline[bucket[row]] += weight[row];
    if (bucket[row] < filter.from || bucket[row] >= filter.to) continue;
    sums.samples += samples[row];
    sums.weight += weight[row];
    sums.stackSamples[stack[row]] += samples[row];
    sums.stackSelf[stack[row]] += weight[row];
  }
}

/** @param {Sums} sums */
function addMethods(sums) {
  sums.stackSelf.forEach((weight, stack) => {
    if (weight === 0) return;
    const frame = frameOfStack[stack];
    const interpreted = interpretedMethods.get(stack);
    sums.frameTotal[frame] = weight;
    sums.methodSelf[interpreted ?? frames.method[frame]] += weight;
    sums.methodCompiled[interpreted ?? profile.codes.method[codeOfFrame(frame)]] += weight;
  });
  for (let frame = frames.count - 1; frame > 0; frame--) {
    sums.frameTotal[frames.parent[frame]] += sums.frameTotal[frame];
    if (!frames.isRepeat[frame]) sums.methodTotal[frames.method[frame]] += sums.frameTotal[frame];
  }
}

/** @param {Filter} filter @returns {Sums} */
export function addUp(filter) {
  const sums = {
    samples: 0,
    weight: 0,
    timeline: new Float64Array(bucketCount),
    stackSamples: new Float64Array(frameOfStack.length),
    stackSelf: new Float64Array(frameOfStack.length),
    frameTotal: new Float64Array(frames.count),
    methodSelf: new Float64Array(methodCount),
    methodCompiled: new Float64Array(methodCount),
    methodTotal: new Float64Array(methodCount),
  };
  addCounts(sums, filter);
  addMethods(sums);
  return sums;
}
