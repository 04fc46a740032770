// The jobs of a build, as client/render/html/jobs_block.c writes them. All times are nanoseconds into the trial.
import { loadBlock } from "model/blocks.js";
import { lengthOf } from "model/phases.js";

/**
 * @typedef {object} Job
 * @property {number} id its process's number, which a thread has as its `job`
 * @property {number} pid
 * @property {number} [parent] an id. The parent may not be among the jobs
 * @property {number} [parentPid]
 * @property {number} lane jobs of one lane overlap only if one is an ancestor of the other
 * @property {number} start
 * @property {number} end
 * @property {boolean} hasEnded
 * @property {number} cpuNs in the whole trial
 * @property {string} title such as "cc1 main.c"
 * @property {string} command
 * @property {string} [note] why the command line is not whole
 *
 * @typedef {{ job: number[], start: number[], end: number[] }} Stretches
 *
 * @typedef {object} Build
 * @property {string} absence why there are no jobs to show, or ""
 * @property {Job[]} jobs by their starts, so a parent comes before its children
 * @property {Stretches} runs in which a job did more than wait for its children
 * @property {Stretches} alone in which one job ran and no other
 *
 * @typedef {{ start: number, end: number }} Span
 */

/** @returns {Promise<Build>} */
export const loadBuild = () => loadBlock("jobs");

/**
 * The parts of stretches that lie within some spans, by the id of their job.
 * @param {Stretches} stretches @param {Span[]} within
 */
function spansByJob(stretches, within) {
  /** @type {Map<number, Span[]>} */
  const spans = new Map();
  stretches.job.forEach((job, row) => {
    for (const span of within) {
      const start = Math.max(stretches.start[row], span.start);
      const end = Math.min(stretches.end[row], span.end);
      if (start >= end) continue;
      if (!spans.has(job)) spans.set(job, []);
      spans.get(job)?.push({ start, end });
    }
  });
  return spans;
}

/**
 * @typedef {object} SeenJob a job, and what it did within some spans
 * @property {Job} job
 * @property {Span[]} runs
 * @property {Span[]} alone
 * @property {number} ranNs
 * @property {number} aloneNs
 */

/**
 * The jobs that lived within some spans, by their starts.
 * @param {Build} build @param {Span[]} within @returns {SeenJob[]}
 */
export function jobsWithin(build, within) {
  const [runsByJob, aloneByJob] = [spansByJob(build.runs, within), spansByJob(build.alone, within)];
  return build.jobs
    .filter((job) => within.some((span) => job.end > span.start && job.start < span.end))
    .map((job) => {
      const [runs, alone] = [runsByJob.get(job.id) ?? [], aloneByJob.get(job.id) ?? []];
      return { job, runs, alone, ranNs: lengthOf(runs), aloneNs: lengthOf(alone) };
    });
}
