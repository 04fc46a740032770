// A flame graph of any tree, drawn from the root down. A click or Enter zooms to a frame, and the zoom is the view's key
// "zoom". Only the rows in sight are elements.
import { element } from "ui/dom.js";
import { boxAt, pathOf, rootBox, rowsOf } from "ui/flame_boxes.js";
import { listKeys } from "ui/keys.js";
import { changeView, viewOf } from "ui/view.js";

const ROW_PIXELS = 18;
const SPARE_ROWS = 6;
const NARROWEST_PIXELS = 2;
const CALLERS_IN_SIGHT = 2;
const LABEL_MARGIN_PIXELS = 5;
const FEWEST_LETTERS = 3;
const TIP_GAP_PIXELS = 12;

/** @type {[string, string][]} */
const KEYS = [
  ["↑ ↓", "Go to the caller, or to the first callee"],
  ["← →", "Go along the row"],
  ["Home End", "Go to the root, or down as far as frames are drawn"],
  ["Enter", "Zoom to the frame"],
  ["Esc", "Zoom out"],
];

/**
 * @import { Box, Tree } from "ui/flame_boxes.js"
 * @typedef {"" | "found" | "chosen" | "found chosen"} Marks whether the search finds a frame, and whether it is a frame
 *   of what the reader has chosen
 */

/**
 * @template Node
 * @typedef {object} Looks
 * @property {string} label the graph's name for a screen reader
 * @property {(node: Node) => string} nameOf the whole name
 * @property {(node: Node, letters: number) => string} labelOf the name in so many letters
 * @property {(node: Node) => string} colourOf a CSS colour on which --ink can be read
 * @property {(node: Node) => string[]} describe the lines below the name in a frame's tooltip
 * @property {[colour: string, meaning: string, marks?: Marks][]} legend
 * @property {(node: Node) => Marks} [marksOf]
 * @property {(node: Node) => Record<string, string>} [choiceOf] the change of the view that chooses a frame
 */

/** @param {string} colour @param {string} meaning @param {Marks} marks */
function legendEntry(colour, meaning, marks = "") {
  const swatch = element("span", { class: `flame-swatch ${marks}` });
  swatch.style.setProperty("--colour", colour);
  return element("li", {}, swatch, meaning);
}

/** The width of a letter of the labels, whose font is monospaced. @param {HTMLElement} within */
function measureLetter(within) {
  const probe = within.appendChild(element("div", { class: "flame-frame" }, "0".repeat(100)));
  const pixels = probe.getBoundingClientRect().width / 100;
  probe.remove();
  return pixels;
}

/** @template Node */
export class FlameGraph {
  #options;
  #frames = element("div", { class: "flame-frames" });
  #tip = element("div", { class: "flame-tip", role: "tooltip", hidden: "" });
  #note = element("span", { class: "flame-note", role: "status" });
  #zoomOut = element("button", { type: "button" }, "Zoom out");
  #scroller;
  /** @type {Box<Node> | undefined} */
  #root;
  /** @type {Box<Node> | undefined} */
  #zoomed;
  /** The frame that the keys move from. @type {Box<Node> | undefined} */
  #current;
  /** The frame that the tooltip was last made for. @type {Box<Node> | undefined} */
  #described;
  /** @type {Box<Node>[][]} */
  #rows = [];
  /** @type {Map<Box<Node>, HTMLElement>} */
  #made = new Map();
  /** @type {WeakMap<EventTarget, Box<Node>>} */
  #boxOf = new WeakMap();
  #width = 0;
  #letterPixels = 0;

  /** @param {Tree<Node> & Looks<Node>} options */
  constructor(options) {
    this.#options = options;
    const attributes = { class: "flame-graph", role: "tree", tabindex: "0", "aria-label": options.label };
    this.#scroller = element("div", attributes, this.#frames);
    const legend = options.legend.map((entry) => legendEntry(...entry));
    const bar = [this.#zoomOut, this.#note, element("ul", { "aria-label": "Colours" }, ...legend)];
    this.element = element(
      "div",
      { class: "flame" },
      element("div", { class: "flame-bar" }, ...bar),
      this.#scroller,
      this.#tip,
    );
    this.#listen();
    listKeys(options.label, KEYS);
  }

  #listen() {
    const scroller = this.#scroller;
    const boxUnder = (/** @type {MouseEvent} */ event) => this.#boxOf.get(event.target ?? scroller);
    scroller.onscroll = () => this.#drawRowsInSight();
    scroller.onkeydown = (event) => this.#press(event);
    scroller.onclick = (event) => this.#zoomTo(boxUnder(event));
    scroller.onmousemove = (event) => this.#showTip(boxUnder(event), event.clientX, event.clientY);
    scroller.onmouseleave = scroller.onblur = () => (this.#tip.hidden = true);
    this.#zoomOut.onclick = () => {
      changeView({ zoom: "" });
      scroller.focus();
    };
    new ResizeObserver(() => {
      if (this.#frames.clientWidth !== this.#width) this.#layOut();
      this.#drawRowsInSight();
    }).observe(scroller);
  }

  /**
   * Call it after each change of the view. Another root than last time is another tree.
   * @param {Node} root
   */
  draw(root) {
    if (!this.#root || this.#root.node !== root) this.#root = rootBox(this.#options, root);
    const zoomed = boxAt(this.#options, this.#root, viewOf("zoom"));
    if (zoomed !== this.#zoomed) {
      this.#zoomed = this.#current = zoomed;
      this.#tip.hidden = true;
      this.#layOut();
      this.#scroller.scrollTop = (zoomed.depth - CALLERS_IN_SIGHT) * ROW_PIXELS;
    }
    const isLost = pathOf(this.#options, zoomed) !== viewOf("zoom");
    this.#note.textContent = isLost ? "The zoomed frame has no samples here, so this is its nearest caller." : "";
    this.#zoomOut.setAttribute("aria-disabled", String(viewOf("zoom") === ""));
    this.#drawRowsInSight();
  }

  /**
   * Scrolls to the widest frame that has a mark, unless one is in sight. Call it after `draw`.
   * @param {"found" | "chosen"} mark
   * @returns {boolean} whether any such frame is drawn
   */
  reveal(mark) {
    const marked = this.#rows.flat().filter(({ node }) => this.#options.marksOf?.(node).includes(mark));
    if (marked.length === 0) return false;
    const { scrollTop, clientHeight } = this.#scroller;
    const isInSight = (/** @type {Box<Node>} */ { depth }) =>
      depth * ROW_PIXELS >= scrollTop && (depth + 1) * ROW_PIXELS <= scrollTop + clientHeight + 1;
    if (marked.some(isInSight)) return true;
    this.#current = marked.reduce((widest, box) => (box.weight > widest.weight ? box : widest));
    this.#scroller.scrollTop = (this.#current.depth - Math.floor(clientHeight / ROW_PIXELS / 2)) * ROW_PIXELS;
    this.#drawRowsInSight();
    return true;
  }

  /** Shows a remark above the graph until the next `draw`, unless there is one already. @param {string} text */
  remark(text) {
    this.#note.textContent ||= text;
  }

  #layOut() {
    this.#width = this.#frames.clientWidth;
    if (!this.#zoomed || this.#width === 0) return;
    this.#letterPixels ||= measureLetter(this.#frames);
    this.#rows = rowsOf(this.#options, this.#zoomed, (this.#zoomed.weight * NARROWEST_PIXELS) / this.#width);
    if (!this.#current || !this.#rows[this.#current.depth]?.includes(this.#current)) this.#current = this.#zoomed;
    this.#frames.style.height = `${this.#rows.length * ROW_PIXELS}px`;
    this.#frames.replaceChildren();
    this.#made.clear();
  }

  /** @param {Box<Node>} box @param {Box<Node>} zoomed */
  #makeFrame(box, zoomed) {
    const { nameOf, labelOf, colourOf } = this.#options;
    const [left, width] =
      box.depth <= zoomed.depth ? [0, 1] : [(box.start - zoomed.start) / zoomed.weight, box.weight / zoomed.weight];
    const letters = Math.floor((width * this.#width - LABEL_MARGIN_PIXELS) / this.#letterPixels);
    const attributes = { role: "treeitem", "aria-level": String(box.depth + 1), "aria-label": nameOf(box.node) };
    const made = element("div", attributes, letters < FEWEST_LETTERS ? "" : labelOf(box.node, letters));
    made.style.cssText = `top:${box.depth * ROW_PIXELS}px;left:${100 * left}%;width:${100 * width}%`;
    made.style.setProperty("--colour", colourOf(box.node));
    this.#boxOf.set(made, box);
    return made;
  }

  #drawRowsInSight() {
    const zoomed = this.#zoomed;
    if (!zoomed || this.#frames.clientWidth === 0) return;
    const { scrollTop, clientHeight } = this.#scroller;
    const first = Math.max(0, Math.floor(scrollTop / ROW_PIXELS) - SPARE_ROWS);
    const end = Math.ceil((scrollTop + clientHeight) / ROW_PIXELS) + SPARE_ROWS;
    for (const [box, made] of this.#made) {
      if (box.depth >= first && box.depth < end) continue;
      made.remove();
      this.#made.delete(box);
    }
    for (const box of this.#rows.slice(first, end).flat()) {
      const made = this.#made.get(box) ?? this.#frames.appendChild(this.#makeFrame(box, zoomed));
      this.#made.set(box, made);
      const marks = this.#options.marksOf?.(box.node) ?? "";
      const className = `flame-frame ${marks} ${box.depth < zoomed.depth ? "above" : ""}`;
      if (made.className !== className) made.className = className;
      if (box === this.#current) made.id = "flame-current";
      else made.removeAttribute("id");
    }
    if (this.#current && this.#made.has(this.#current))
      this.#scroller.setAttribute("aria-activedescendant", "flame-current");
    else this.#scroller.removeAttribute("aria-activedescendant");
  }

  /** @param {Box<Node> | undefined} box @param {number} x @param {number} y in the window */
  #showTip(box, x, y) {
    this.#tip.hidden = !box;
    if (!box) return;
    if (box !== this.#described) {
      const lines = this.#options.describe(box.node).map((line) => element("div", {}, line));
      this.#tip.replaceChildren(element("b", {}, this.#options.nameOf(box.node)), ...lines);
      this.#described = box;
    }
    const { offsetWidth, offsetHeight } = this.#tip;
    const left = Math.min(x + TIP_GAP_PIXELS, innerWidth - offsetWidth - TIP_GAP_PIXELS);
    const below = y + 1.5 * TIP_GAP_PIXELS;
    const top = below + offsetHeight < innerHeight ? below : y - offsetHeight - TIP_GAP_PIXELS;
    this.#tip.style.translate = `${Math.max(0, left)}px ${Math.max(0, top)}px`;
  }

  /** @param {Box<Node> | undefined} box */
  #zoomTo(box) {
    if (!box) return;
    this.#current = box;
    changeView({ ...this.#options.choiceOf?.(box.node), zoom: pathOf(this.#options, box) });
  }

  /** @param {Box<Node>} box */
  #moveTo(box) {
    this.#current = box;
    const top = box.depth * ROW_PIXELS;
    const room = this.#scroller.clientHeight - ROW_PIXELS;
    this.#scroller.scrollTop = Math.min(top, Math.max(top - room, this.#scroller.scrollTop));
    this.#drawRowsInSight();
    changeView(this.#options.choiceOf?.(box.node) ?? {}, { isMinor: true });
    const place = this.#made.get(box)?.getBoundingClientRect();
    if (place) this.#showTip(box, place.left, place.top + ROW_PIXELS / 2);
  }

  /**
   * The frame so many rows below a frame, by way of the first callees, or above it; or the last on the way.
   * @param {Box<Node>} box @param {number} rows
   */
  #descend(box, rows) {
    for (; rows < 0 && box.parent; rows++) box = box.parent;
    for (; rows > 0; rows--) {
      const child = this.#rows[box.depth + 1]?.find((other) => other.parent === box);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const box = this.#current;
    if (!box || event.altKey || event.ctrlKey || event.metaKey) return;
    const page = Math.max(1, Math.floor(this.#scroller.clientHeight / ROW_PIXELS) - 1);
    const down = { ArrowUp: -1, ArrowDown: 1, PageUp: -page, PageDown: page, Home: -Infinity, End: Infinity }[
      event.key
    ];
    const right = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const row = this.#rows[box.depth];
    if (down) this.#moveTo(this.#descend(box, down));
    else if (right) this.#moveTo(row[row.indexOf(box) + right] ?? box);
    else if (event.key === "Enter") this.#zoomTo(box);
    else if (event.key === "Escape") {
      this.#tip.hidden = true;
      changeView({ zoom: "" });
    } else return;
    event.preventDefault();
  }
}
