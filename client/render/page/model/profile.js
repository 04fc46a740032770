// The profile, as client/render/html/profile_block.c writes it. A table is an object of columns, and a method, a code,
// a thread, an event, a state, a site or a stack is the number of its row.
import { loadBlock } from "model/blocks.js";
import { unpack, unpackRows } from "model/packed.js";

/**
 * @typedef {{ phase: number, start: number, end: number, pauseBefore: number, isSelected: boolean }} Epoch in
 *   nanoseconds. One that --phase did not select has no counts
 *
 * @typedef {object} Profile
 * @property {{ id: number, name: string, command: string, pid: number, seconds: number, end: string,
 *   frequency?: number, period?: number }} trial as in the JSON report
 * @property {string} target such as "java (pid 42)"
 * @property {{ from: number, to: number, thread?: string, process?: string, container?: string, phase?: string }}
 *   selection the part of the trial that the page was made of, by the flags of these names. The times are seconds, and
 *   are there without the flags too
 * @property {{ start: number, end: number, firstBucket: number, paused: number, phases: string[], epochs: Epoch[] }} time
 *   in seconds of running time, which leaves out pauses. The start is 0 unless the trial has dropped samples, and bucket
 *   0 may begin before it. Phase 0 is the time before the first mark
 * @property {{ name: string, isTime: boolean }[]} events the weights of a time are nanoseconds
 * @property {number} mainEvent
 * @property {string[]} warnings
 * @property {number} bucketSeconds
 * @property {boolean} hasStacks
 * @property {boolean} hasStates as only a wall trial has
 * @property {{ name: string[], shortName: string[] }} methods
 * @property {{ method: number[], source: string[] }} codes each a function, or one compilation of a method
 * @property {{ tid: number, name: string, pid: number, process: string, job: number, isSelected: boolean,
 *   cpuNs: number, allocated?: { bytes: number, isLowerBound: boolean } }[]} threads those that --thread or --process
 *   did not select have no counts. Their CPU time and bytes are of the whole trial
 * @property {{ name: string, javaName: string, isWaiting: boolean }[]} states
 * @property {{ method: number, source: string, callee: number }[]} waitPlaces a source is "" or such as " (a.c:12)";
 *   a callee is a method or -1
 * @property {{ stack: number[], place: number[] }} waits the stacks in which a thread waited
 * @property {{ code: number[], offset: number[], isApproximate: number[], runLength: number[] }} sites the instructions
 *   that stacks are made of. A caller's offset lies inside its call instruction
 * @property {number[]} runMethods for each site in turn, its code's method and then those inlined there
 * @property {{ site: number[], climb: number[] }} stacks the call tree, depth first. A stack's caller is the stack
 *   before it, or that one's caller `climb` levels up
 * @property {{ stack: number[], method: number[] }} interpreted the stacks that end in a JVM's
 *   interpreter, with the method that it was running
 * @property {Record<"bucket" | "thread" | "event" | "state" | "stack" | "samples" | "weight" | "phase", number[]>}
 *   counts the last column is there only if the trial has phases
 */

/** @param {Record<string, string>} table */
const unpackTable = (table) =>
  Object.fromEntries(Object.entries(table).map(([name, column]) => [name, unpack(column)]));

const block = await loadBlock("profile");

/** @type {Profile} */
export const profile = {
  ...block,
  sites: unpackTable(block.sites),
  runMethods: unpack(block.runMethods),
  stacks: { site: unpackRows(block.stacks.site), climb: unpack(block.stacks.climb) },
  counts: unpackTable(block.counts),
};

export const methodCount = profile.methods.name.length;

/** The bucket at a time, with the fraction of it that has passed. @param {number} seconds */
export const bucketAtTime = (seconds) =>
  profile.bucketSeconds > 0 ? Math.min(256, (seconds - profile.time.firstBucket) / profile.bucketSeconds) : 0;

/** The page has the buckets from this one up to bucketCount. It is 0 unless the page was made with --from. */
export const firstBucket =
  profile.selection.from > profile.time.start ? Math.round(bucketAtTime(profile.selection.from)) : 0;

export const bucketCount = profile.counts.bucket.reduce(
  (count, bucket) => Math.max(count, bucket + 1),
  Math.max(firstBucket + 1, Math.ceil(bucketAtTime(profile.selection.to) - 1e-9)),
);
