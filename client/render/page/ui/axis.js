// The labelled ticks along a timeline.
import { element } from "ui/dom.js";

const LEAST_TICK_PIXELS = 70;
const LETTER_PIXELS = 7;

/**
 * Round times between two, at least `leastStep` apart: 1, 2 or 5 times a power of ten. All are in seconds.
 * @param {number} from @param {number} to @param {number} leastStep
 */
function ticksOf(from, to, leastStep) {
  const power = 10 ** Math.floor(Math.log10(leastStep));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= leastStep) ?? 10);
  const digits = Math.max(0, Math.ceil(-Math.log10(step) - 1e-9));
  const ticks = [];
  for (let count = Math.ceil(from / step - 1e-9); count * step < to; count++)
    ticks.push({ seconds: count * step, label: `${Math.abs(count * step).toFixed(digits)} s` });
  return ticks;
}

/** An axis that is as wide as its parent. It chooses its ticks again when that width changes. */
export function makeAxis() {
  const axis = element("div", { class: "axis" });
  let [from, to] = [0, 0];
  function drawTicks() {
    const width = axis.clientWidth;
    if (!(width > 0 && to > from)) return axis.replaceChildren();
    const ticks = ticksOf(from, to, ((to - from) * LEAST_TICK_PIXELS) / width).flatMap(({ seconds, label }) => {
      const left = (seconds - from) / (to - from);
      if ((1 - left) * width < LETTER_PIXELS * label.length) return [];
      const tick = element("span", {}, label);
      tick.style.left = `${100 * left}%`;
      return tick;
    });
    axis.replaceChildren(...ticks);
  }
  new ResizeObserver(drawTicks).observe(axis);
  return {
    element: axis,
    /** @param {number} left the time at the left edge, in seconds @param {number} right */
    draw(left, right) {
      if (left === from && right === to) return;
      [from, to] = [left, right];
      drawTicks();
    },
  };
}
