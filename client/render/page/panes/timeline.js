// The weight of the selected samples over time. Dragging across it chooses a range.
import { rangeOf, secondsOf } from "model/filter.js";
import { bucketAtTime, bucketCount, firstBucket, profile } from "model/profile.js";
import { phaseBand } from "panes/timeline_phases.js";
import { makeAxis } from "ui/axis.js";
import { element } from "ui/dom.js";
import { listKeys } from "ui/keys.js";
import { changeView } from "ui/view.js";

/** @import { Scene } from "model/scene.js" */

/** A press that moves less than this is a click. One that is as near to an end of the range takes hold of that end. */
const SLACK_PIXELS = 5;

const [start, end] = [secondsOf(firstBucket), secondsOf(bucketCount)];
/** @param {number} bucket @returns {number} where it begins, from 0 to 1 */
const placeOf = (bucket) => (end > start ? (secondsOf(bucket) - start) / (end - start) : Number(bucket > firstBucket));
/** The first and the last may be only a part of a bucket, whose bar is narrower and so must not also be lower. */
const partOf = (/** @type {number} */ bucket) =>
  (secondsOf(bucket + 1) - secondsOf(bucket)) / Math.min(profile.bucketSeconds, end - start) || 1;

const bars = Array.from({ length: bucketCount - firstBucket }, (_, i) => {
  const bar = element("div");
  bar.style.width = `${100 * (placeOf(firstBucket + i + 1) - placeOf(firstBucket + i))}%`;
  return bar;
});
const chosen = element("span", { class: "range" });
const peak = element("span", { class: "peak" });
const hint = "Samples over time. Drag to choose a range, and double-click for the whole";
const chart = element(
  "div",
  { id: "timeline", role: "img", tabindex: "0", "aria-label": hint, title: hint },
  ...bars,
  chosen,
  peak,
);
const axis = makeAxis();

/** @type {Scene} */
let scene;
/** @type {{ pressX: number, anchorX: number, range?: { from: number, to: number } } | undefined} */
let drag;

/** @param {{ from: number, to: number }} range */
function showRange({ from, to }) {
  bars.forEach((bar, i) => bar.classList.toggle("outside", firstBucket + i < from || firstBucket + i >= to));
  chosen.hidden = from === firstBucket && to === bucketCount;
  chosen.style.left = `${100 * placeOf(from)}%`;
  chosen.style.right = `${100 * (1 - placeOf(to))}%`;
}

/** @param {number} x in the window */
function bucketAt(x) {
  const { left, width } = chart.getBoundingClientRect();
  const bucket = Math.floor(bucketAtTime(start + ((x - left) / width) * (end - start))) || 0;
  return Math.max(firstBucket, Math.min(bucketCount - 1, bucket));
}

/** If x is at one end of the range, a point just inside its other end. @param {number} x */
function otherEnd(x) {
  const { left, right } = chosen.getBoundingClientRect();
  if (chosen.hidden) return undefined;
  if (Math.abs(x - right) < SLACK_PIXELS) return left + 1;
  return Math.abs(x - left) < SLACK_PIXELS ? right - 1 : undefined;
}

function cancelDrag() {
  drag = undefined;
  showRange(scene.filter);
}

const showAll = () => changeView(rangeOf(firstBucket, bucketCount));

chart.addEventListener("pointerdown", ({ button, ctrlKey, clientX, pointerId }) => {
  if (button !== 0 || ctrlKey) return;
  drag = { pressX: clientX, anchorX: otherEnd(clientX) ?? clientX };
  chart.setPointerCapture(pointerId);
});
chart.addEventListener("pointermove", ({ clientX }) => {
  if (!drag) return chart.classList.toggle("at-end", otherEnd(clientX) !== undefined);
  if (!drag.range && Math.abs(clientX - drag.pressX) < SLACK_PIXELS) return;
  const ends = [bucketAt(drag.anchorX), bucketAt(clientX)];
  drag.range = { from: Math.min(...ends), to: Math.max(...ends) + 1 };
  showRange(drag.range);
});
chart.addEventListener("pointerup", () => {
  if (drag?.range) changeView(rangeOf(drag.range.from, drag.range.to));
  cancelDrag();
});
chart.addEventListener("pointercancel", cancelDrag);
chart.addEventListener("dblclick", showAll);
chart.addEventListener("keydown", (event) => {
  if (event.key === "Escape") {
    event.preventDefault();
    return drag ? cancelDrag() : showAll();
  }
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step || event.altKey || event.metaKey) return;
  event.preventDefault();
  const from = scene.filter.from + (event.shiftKey ? 0 : step);
  const to = scene.filter.to + step;
  if (from >= firstBucket && from < to && to <= bucketCount) changeView(rangeOf(from, to), { isMinor: true });
});
listKeys("Timeline", [
  ["← →", "Move the range"],
  ["Shift+← Shift+→", "Move its end"],
  ["Esc", "Show the whole trial"],
]);

/** What the highest bar stands for. @param {number} weight of one bucket */
function describePeak(weight) {
  const { name, isTime } = profile.events[scene.filter.event];
  const rate = weight / Math.min(profile.bucketSeconds, end - start);
  if (!(rate > 0 && Number.isFinite(rate))) return "";
  const amount = (isTime ? rate / 1e9 : rate).toLocaleString("en", {
    notation: "compact",
    maximumSignificantDigits: 2,
  });
  if (!isTime) return `peak ${amount} ${name}/s`;
  return `peak ${amount} ${profile.hasStates ? "thread" : "CPU"}${amount === "1" ? "" : "s"}`;
}

export const timeline = {
  element: element("div", { class: "timeline" }, chart, ...phaseBand.elements, axis.element),
  /** @param {Scene} next */
  draw(next) {
    const isSame = scene?.sums === next.sums;
    scene = next;
    if (isSame) return;
    const weights = scene.sums.timeline;
    const most = Math.max(...weights);
    bars.forEach((bar, i) => {
      const weight = weights[firstBucket + i];
      // A sliver of a bucket has too few samples to set the scale, so its bar stops at the top.
      const height = Math.min(1, weight / partOf(firstBucket + i) / most);
      bar.style.height = weight > 0 ? `max(1px, ${100 * height}%)` : "0";
    });
    peak.textContent = describePeak(most);
    showRange(scene.filter);
    phaseBand.draw(scene.filter.phase);
    axis.draw(start, end);
  },
};
