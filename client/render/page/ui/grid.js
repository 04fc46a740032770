// A table or a tree of any length, with one current row that the arrow keys move. Only the rows in sight are elements.
import { element } from "ui/dom.js";

const ROW_PIXELS = 20;
const SPARE_ROWS = 8;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width a track of a CSS grid, such as "5em" or "minmax(12em, 1fr)"
 * @property {(row: Row) => Node | string} cell
 * @property {string} [className]
 */

/**
 * @template Row
 * @typedef {object} GridOptions
 * @property {string} label
 * @property {Column<Row>[]} columns
 * @property {(row: Row, isByKey: boolean) => void} [onChoose] the reader has made a row the current one
 * @property {(row: Row, event: KeyboardEvent) => boolean} [onKey] returns whether it used the key
 * @property {(row: Row, made: HTMLElement) => void} [decorate] adds classes or attributes to a row's element
 * @property {(made: Map<number, HTMLElement>, first: number, end: number) => void} [onSight] other rows have come in
 *   sight, from `first` to before `end`. `made` has their elements and a few more, by index
 * @property {"grid" | "treegrid"} [role]
 */

let gridCount = 0;

/** @template Row */
export class Grid {
  /** @type {Row[]} */
  rows = [];
  current = -1;
  #id = `grid-${++gridCount}`;
  #options;
  #body = element("div", { role: "rowgroup", class: "rows" });
  /** @type {Map<number, HTMLElement>} */
  #made = new Map();

  /** @param {GridOptions<Row>} options */
  constructor(options) {
    this.#options = options;
    this.headers = options.columns.map(({ title, className = "" }) =>
      element("div", { role: "columnheader", class: className }, title),
    );
    this.element = element(
      "div",
      { role: options.role ?? "grid", class: "grid", tabindex: "0", "aria-label": options.label },
      element("div", { role: "row", class: "row head", "aria-rowindex": "1" }, ...this.headers),
      this.#body,
    );
    this.element.style.setProperty("--columns", options.columns.map(({ width }) => width).join(" "));
    this.element.addEventListener("scroll", () => this.#drawRowsInSight());
    this.element.addEventListener("keydown", (event) => this.#press(event));
    new ResizeObserver(() => this.#drawRowsInSight()).observe(this.element);
  }

  /** @param {Row[]} rows */
  setRows(rows) {
    this.rows = rows;
    this.current = Math.min(this.current, rows.length - 1);
    this.element.setAttribute("aria-rowcount", String(rows.length + 1));
    this.#body.style.height = `${rows.length * ROW_PIXELS}px`;
    this.redraw();
  }

  /** Makes the cells again, for rows whose contents have changed. */
  redraw() {
    // A link that was clicked has the focus, which would be lost with it.
    if (this.#body.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.#made.clear();
    this.#body.replaceChildren();
    this.#drawRowsInSight();
  }

  /**
   * Makes a row the current one, with no call of `onChoose`.
   * @param {number} index or -1 for none
   * @param {"nearest" | "center"} place where it goes if it is out of sight
   */
  select(index, place = "nearest") {
    this.current = index;
    const top = index * ROW_PIXELS;
    const room = this.element.clientHeight - 2 * ROW_PIXELS;
    const nearest = Math.min(top, Math.max(top - room, this.element.scrollTop));
    if (index >= 0 && nearest !== this.element.scrollTop)
      this.element.scrollTop = place === "center" ? top - room / 2 : nearest;
    this.#drawRowsInSight();
  }

  /** Scrolls the current row to the middle. */
  center() {
    this.element.scrollTop = (this.current + 1) * ROW_PIXELS - this.element.clientHeight / 2;
    this.#drawRowsInSight();
  }

  /** @param {number} index @param {boolean} isByKey */
  #choose(index, isByKey) {
    this.select(index);
    this.#options.onChoose?.(this.rows[index], isByKey);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey || this.rows.length === 0) return;
    if (this.current >= 0 && this.#options.onKey?.(this.rows[this.current], event)) return event.preventDefault();
    const page = Math.max(1, Math.floor(this.element.clientHeight / ROW_PIXELS) - 2);
    const step = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[
      event.key
    ];
    if (step === undefined) return;
    event.preventDefault();
    this.#choose(Math.max(0, Math.min(this.rows.length - 1, this.current + step)), true);
  }

  /** @param {number} index */
  #makeRow(index) {
    const row = this.rows[index];
    const cells = this.#options.columns.map(({ cell, className = "" }) =>
      element("div", { role: "gridcell", class: className }, cell(row)),
    );
    const attributes = { role: "row", class: "row", id: `${this.#id}-${index}`, "aria-rowindex": String(index + 2) };
    const made = element("div", attributes, ...cells);
    made.addEventListener("click", (event) => {
      if (!(event.target instanceof Element && event.target.closest("a, button"))) this.#choose(index, false);
    });
    this.#options.decorate?.(row, made);
    return made;
  }

  #drawRowsInSight() {
    const { scrollTop, clientHeight } = this.element;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const end = Math.min(this.rows.length, Math.ceil((scrollTop + clientHeight) / ROW_PIXELS) + SPARE_ROWS);
    for (const [index, made] of this.#made) {
      if (index >= first && index < end) continue;
      made.remove();
      this.#made.delete(index);
    }
    // From the last to the first, so that each new row goes before its neighbour.
    for (let index = end - 1; index >= first; index--) {
      const made = this.#made.get(index) ?? this.#makeRow(index);
      if (!this.#made.has(index)) this.#body.insertBefore(made, this.#made.get(index + 1) ?? null);
      made.setAttribute("aria-selected", String(index === this.current));
      this.#made.set(index, made);
    }
    this.#body.style.paddingTop = `${first * ROW_PIXELS}px`;
    const firstSeen = Math.floor(scrollTop / ROW_PIXELS);
    this.#options.onSight?.(this.#made, firstSeen, Math.min(end, firstSeen + Math.ceil(clientHeight / ROW_PIXELS)));
    if (this.#made.has(this.current)) this.element.setAttribute("aria-activedescendant", `${this.#id}-${this.current}`);
    else this.element.removeAttribute("aria-activedescendant");
  }
}
