// The arrows that join jumps to their targets, in lanes to the left of the instructions. Each row draws its own slice.

/**
 * @import { Row } from "model/code_listing.js"
 * @typedef {{ from: number, to: number, top: number, bottom: number }} Arrow between the indexes of rows
 */

const MOST_LANES = 6;
const LANE_PIXELS = 5;
const HEAD_PIXELS = 6;
/** A row is this high in the drawing's units. */
const HEIGHT = 20;

/** @param {string} tag @param {Record<string, string>} attributes */
function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** @param {Row} row @returns {Arrow[]} */
function arrowsFrom({ index: from, target }) {
  if (!target || target.index === from) return [];
  return [{ from, to: target.index, top: Math.min(from, target.index), bottom: Math.max(from, target.index) }];
}

export class Arrows {
  /** @type {(Arrow | undefined)[][]} For each lane from the innermost, the arrow beside each row. */
  #lanes = [];

  /**
   * The shortest get the innermost lanes, so that nested loops look nested. Those that find no lane are left out.
   * @param {Row[]} rows
   */
  constructor(rows) {
    for (const arrow of rows.flatMap(arrowsFrom).sort((a, b) => a.bottom - a.top - (b.bottom - b.top))) {
      let lane = this.#lanes.find((taken) => isFree(taken, arrow));
      if (!lane && this.#lanes.length < MOST_LANES) this.#lanes.push((lane = new Array(rows.length).fill(undefined)));
      lane?.fill(arrow, arrow.top, arrow.bottom + 1);
    }
    /** The outermost lane is kept for the current row's jump, if that found none. */
    this.pixels = rows.some((row) => row.target) ? (this.#lanes.length + 1) * LANE_PIXELS + HEAD_PIXELS : 0;
  }

  /** @param {number} index @param {Row | undefined} current its arrows, out and in, stand out */
  draw(index, current) {
    const [own] = current ? arrowsFrom(current) : [];
    const isLeftOut = own && !this.#lanes.some((lane) => lane[own.from]?.from === own.from);
    const spare = isLeftOut && index >= own.top && index <= own.bottom ? own : undefined;
    const drawing = shape("svg", { width: String(this.pixels), height: String(HEIGHT), "aria-hidden": "true" });
    [...this.#lanes.map((lane) => lane[index]), spare].forEach((arrow, lane) => {
      if (!arrow) return;
      const [x, middle] = [this.pixels - HEAD_PIXELS - lane * LANE_PIXELS - 1.5, HEIGHT / 2 + 0.5];
      let path = `M${x} ${index === arrow.top ? middle : 0}V${index === arrow.bottom ? middle : HEIGHT}`;
      if (index === arrow.from || index === arrow.to) path += `M${x} ${middle}H${this.pixels}`;
      if (index === arrow.to) path += "m-4 -3l4 3l-4 3";
      const isCurrent = arrow.from === current?.index || arrow.to === current?.index;
      drawing.append(shape("path", { d: path, class: isCurrent ? "current" : "" }));
    });
    return drawing;
  }
}

/** @param {(Arrow | undefined)[]} lane @param {Arrow} arrow */
function isFree(lane, { top, bottom }) {
  for (let index = top; index <= bottom; index++) if (lane[index]) return false;
  return true;
}
