// A build's jobs on a timeline, in lanes. A job is drawn over its parent, which only waits for it.
import { makeAxis } from "ui/axis.js";
import { element } from "ui/dom.js";
import { fitName } from "ui/names.js";
import { seconds } from "ui/quantities.js";

/** @import { Job, SeenJob, Span } from "model/jobs.js" */

const MOST_LANE_PIXELS = 22;
/** A thinner lane has no labels, and no gap below it. */
const LABELLED_LANE_PIXELS = 13;
const LABEL_MARGIN = 4;

/** A path keeps its end, where its file's name is. @param {string} title */
const withoutFolders = (title) => title.replace(/ \S*\/(?=[^\s/]+$)/, " ");

export class JobsChart {
  /** @type {SeenJob[]} */
  #jobs = [];
  /** @type {Span} */
  #span = { start: 0, end: 1 };
  /** @type {Job | undefined} */
  #chosen;
  /** @type {Map<number, number>} from a lane to its row, since a range may leave lanes empty */
  #rows = new Map();
  #axis = makeAxis();
  #canvas = element("canvas");
  #lanes = element(
    "div",
    { class: "lanes", tabindex: "0", role: "application", "aria-label": "Jobs over time" },
    this.#canvas,
  );
  element = element("div", { class: "jobs-chart" }, this.#axis.element, this.#lanes);

  /** @param {(job: Job, isByKey: boolean) => void} onChoose @param {(event: KeyboardEvent) => boolean} onKey */
  constructor(onChoose, onKey) {
    new ResizeObserver(() => this.#paint()).observe(this.#lanes);
    this.#canvas.onclick = (event) => {
      const job = this.#jobAt(event);
      if (job) onChoose(job, false);
    };
    this.#canvas.onpointermove = (event) => {
      const job = this.#jobAt(event);
      this.#canvas.title = job ? `${job.title}\n${seconds(job.start)} to ${seconds(job.end)}` : "";
      this.#canvas.style.cursor = job ? "pointer" : "";
    };
    this.#lanes.onkeydown = (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (onKey(event)) return event.preventDefault();
      if (!event.key.startsWith("Arrow")) return;
      event.preventDefault();
      const job = this.#neighbour(event.key);
      if (job) onChoose(job, true);
    };
  }

  /** @param {SeenJob[]} jobs by their starts @param {Span} span @param {Job | undefined} chosen */
  draw(jobs, span, chosen) {
    [this.#jobs, this.#span, this.#chosen] = [jobs, span, chosen];
    const lanes = [...new Set(jobs.map(({ job }) => job.lane))].sort((a, b) => a - b);
    this.#rows = new Map(lanes.map((lane, row) => [lane, row]));
    this.#lanes.style.height = `${lanes.length * MOST_LANE_PIXELS}px`;
    this.#axis.draw(span.start / 1e9, span.end / 1e9);
    this.#paint();
  }

  /** @param {Job} job */
  #rowOf = (job) => this.#rows.get(job.lane) ?? 0;

  /** Of the jobs there, the last to start is on top. One too short to see is hit from a pixel away. @param {MouseEvent} event */
  #jobAt({ offsetX, offsetY }) {
    const pixelNs = (this.#span.end - this.#span.start) / this.#lanes.clientWidth;
    const time = this.#span.start + offsetX * pixelNs;
    const row = Math.floor((offsetY * this.#rows.size) / this.#lanes.clientHeight);
    const hits = this.#jobs.filter(
      ({ job }) => this.#rowOf(job) === row && job.start <= time && time < job.end + pixelNs,
    );
    return hits.at(-1)?.job;
  }

  /** The next job in the chosen one's lane, or the one that runs nearest to its middle in the next lane. @param {string} key */
  #neighbour(key) {
    const chosen = this.#chosen;
    if (!chosen) return undefined;
    const row = this.#rowOf(chosen) + (key === "ArrowUp" ? -1 : key === "ArrowDown" ? 1 : 0);
    const lane = this.#jobs.map(({ job }) => job).filter((job) => this.#rowOf(job) === row);
    if (row === this.#rowOf(chosen)) return lane[lane.indexOf(chosen) + (key === "ArrowLeft" ? -1 : 1)];
    const middle = (Math.max(chosen.start, this.#span.start) + Math.min(chosen.end, this.#span.end)) / 2;
    const distance = (/** @type {Job} */ job) => Math.max(0, job.start - middle, middle - job.end);
    return lane.reduce((best, job) => (distance(job) <= distance(best) ? job : best), lane[0]);
  }

  /** A job's box, or that of a part of it. @param {Job} job @param {Span} span @returns {[number, number, number, number]} */
  #boxOf(job, { start, end }) {
    const { width, height } = this.#size;
    const scale = width / (this.#span.end - this.#span.start);
    const left = Math.max(0, (start - this.#span.start) * scale);
    const right = Math.min(width, (end - this.#span.start) * scale);
    const laneHeight = height / this.#rows.size;
    const gap = laneHeight >= LABELLED_LANE_PIXELS ? 2 : Number(laneHeight >= 4);
    return [left, this.#rowOf(job) * laneHeight, Math.max(right - left, 0.5), laneHeight - gap];
  }

  #size = { width: 0, height: 0 };

  /** @param {CanvasRenderingContext2D} context @param {SeenJob} seen @param {Record<string, string>} colours */
  #paintJob(context, { job, runs, alone }, colours) {
    /** @param {Span[]} spans @param {string} colour */
    const fill = (spans, colour) => {
      context.fillStyle = colour;
      for (const span of spans) context.fillRect(...this.#boxOf(job, span));
    };
    fill([job], colours.waiting);
    fill(runs, colours.running);
    fill(alone, colours.alone);
    const [left, top, width, height] = this.#boxOf(job, job);
    context.fillStyle = colours.edge;
    if (width > 3) for (const x of [left, left + width]) context.fillRect(Math.round(x), top, 1, height);

    const longest = runs.reduce((best, run) => (run.end - run.start > best.end - best.start ? run : best), runs[0]);
    if (!longest || height < LABELLED_LANE_PIXELS - 2) return;
    const [runLeft, , runWidth] = this.#boxOf(job, longest);
    const room = runWidth - 2 * LABEL_MARGIN;
    if (room < 20) return;
    const measure = (/** @type {string} */ text) => context.measureText(text).width;
    const label = measure(job.title) <= room ? job.title : fitName(withoutFolders(job.title), room, measure);
    context.fillStyle = colours.label;
    context.fillText(label, runLeft + LABEL_MARGIN, top + height / 2 + 1);
  }

  #paint() {
    this.#size = { width: this.#lanes.clientWidth, height: this.#lanes.clientHeight };
    this.#canvas.width = this.#size.width * devicePixelRatio;
    this.#canvas.height = this.#size.height * devicePixelRatio;
    const context = this.#canvas.getContext("2d");
    if (!context || this.#size.width === 0) return;
    const style = getComputedStyle(this.#lanes);
    const names = ["waiting", "running", "alone", "edge", "label"];
    const colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--job-${name}`)]));
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${style.fontFamily}`;
    context.textBaseline = "middle";
    for (const seen of this.#jobs) this.#paintJob(context, seen, colours);
    if (!this.#chosen) return;
    const [left, top, width, height] = this.#boxOf(this.#chosen, this.#chosen);
    context.strokeStyle = colours.label;
    context.lineWidth = 2;
    context.strokeRect(left + 1, top + 1, Math.max(width - 2, 1), Math.max(height - 2, 1));
  }
}
