// The instructions of a piece of code.
import { calleeOf } from "model/code_listing.js";
import { profile } from "model/profile.js";
import { Arrows } from "panes/code_arrows.js";
import { destinationOf, follow, linkFrom, placeAt } from "panes/code_links.js";
import {
  addressText,
  chainText,
  doubtOf,
  loopText,
  notesOf,
  placeLabel,
  placeText,
  shareText,
} from "panes/code_words.js";
import { element, heat } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { changeView } from "ui/view.js";

/**
 * @import { Instruction } from "model/code.js"
 * @import { Listing, Row } from "model/code_listing.js"
 */

const MOST_LOOP_BARS = 4;

/** @type {Listing} */
let listing;
let arrows = new Arrows([]);
/** @type {(row: Row) => boolean} */
let isLinked = () => false;
let mostSelf = 0;
let mostBelow = 0;

/** @param {Row} row */
const placeOf = (row) => placeAt(listing.number, row.key);

/**
 * An instruction's text. The address that it jumps to or calls gives way to a link, with an offset or a name.
 * @param {Row} row @param {Instruction} instruction
 */
function instructionParts(row, { text, comment, offset, symbol, isCall }) {
  const callee = row.target ? null : calleeOf(row, listing);
  const destination = destinationOf(row, listing);
  const [, mnemonic, address] = /^(.*\s#?)(0x[0-9a-f]+)$/.exec(text) ?? [];
  /** @param {string} label */
  const link = (label) => {
    if (!destination) return element("span", { title: `${symbol || label}: no samples in this selection` }, label);
    const made = linkFrom(placeOf(row), destination, label);
    made.tabIndex = -1;
    if (callee) made.title = profile.methods.name[callee.method];
    return made;
  };
  if (row.target) {
    const label = `${row.target.key} ${(row.target.instruction?.offset ?? 0) > offset ? "↓" : "↑"}`;
    return { parts: [mnemonic ?? `${text} `, link(label)], comment };
  }
  const isNamed = symbol !== "" && (!callee || profile.methods.name[callee.method] === symbol);
  if (address && isNamed && (isCall || callee)) return { parts: [mnemonic, link(comment)], comment: "" };
  if (!callee) return { parts: [text], comment };
  const others = row.callees.length > 1 ? ", …" : "";
  return { parts: [`${text} → `, link(profile.methods.shortName[callee.method]), others], comment };
}

/** @param {Row} row */
function textCell(row) {
  if (!row.instruction)
    return row.loop ? element("span", { title: loopText(row.loop) }, `↻ ${loopText(row.loop)}`) : "";
  const { parts, comment } = instructionParts(row, row.instruction);
  const comments = [comment, ...notesOf(row, listing)].filter(Boolean).map((text) => ` ; ${text}`);
  const title = `${addressText(row.instruction.offset, listing.code)}: ${row.instruction.text}${comments.join("")}`;
  return element("span", { title }, ...parts, element("span", { class: "dim" }, comments.join("")));
}

/** The user's own line, or else the innermost. @param {Row} row */
function placeCell(row) {
  const shown = row.frame?.own ?? row.frame;
  if (!shown) return "";
  return placeLabel(doubtOf(row, listing.code) + placeText(shown), chainText(row, listing.code));
}

/** The rest of the inline chain: the library's line inside the user's, or else the calls that lead here. @param {Row} row */
function chainCell(row) {
  const { frame } = row;
  if (!frame?.parent) return "";
  const places = [];
  for (let at = frame.own?.parent ?? (frame.own ? null : frame.parent); at; at = at.parent) places.push(placeText(at));
  const inner = frame.own && frame.own !== frame ? `› ${placeText(frame)} ` : "";
  return element("span", { title: chainText(row, listing.code) }, inner, ...places.map((place) => `‹ ${place} `));
}

/** @param {HTMLElement} made @param {number} index */
function mark(made, index) {
  made.classList.toggle("linked", isLinked(grid.rows[index]));
  made.querySelector(".arrows")?.replaceChildren(arrows.draw(index, grid.rows[grid.current]));
}

/** @type {Grid<Row>} */
const grid = new Grid({
  label: "Instructions",
  columns: [
    { title: "Self", width: "58px", className: "number", cell: (row) => shareText(row.self, listing.sums) },
    {
      title: "Callees",
      width: "var(--calls-width)",
      className: "number below",
      cell: (row) => shareText(row.below, listing.sums),
    },
    {
      title: "At",
      width: "var(--offset-width)",
      className: "number offset",
      cell: (row) => (row.instruction ? row.key : ""),
    },
    { title: "Jumps", width: "var(--arrows-width)", className: "arrows", cell: () => "" },
    { title: "Instruction", width: "minmax(0, 1fr)", className: "text", cell: textCell },
    { title: "Line", width: "var(--place-width)", className: "place", cell: placeCell },
    { title: "Inlined at", width: "var(--chain-width)", className: "chain", cell: chainCell },
  ],
  decorate(row, made) {
    const [self, below] = /** @type {HTMLElement[]} */ ([...made.children]);
    made.classList.toggle("loop", !row.instruction);
    made.classList.toggle("host", !row.isOfMethod);
    made.style.setProperty("--loops", String(Math.min(MOST_LOOP_BARS, row.loop?.depth ?? 0)));
    if (row.instruction && row.self > 0) heat(self, row.self / mostSelf);
    if (row.instruction && row.below > 0) heat(below, row.below / mostBelow);
  },
  onSight: (made) => made.forEach(mark),
  onChoose: (row) => changeView(placeOf(row), { isMinor: true }),
  onKey(row, { key }) {
    const destination = key === "Enter" && destinationOf(row, listing);
    if (destination) follow(placeOf(row), destination);
    return Boolean(destination);
  },
});

export const instructionsView = {
  grid,

  /** @param {Listing} shown */
  show(shown) {
    listing = shown;
    const { rows } = shown;
    arrows = new Arrows(rows);
    mostSelf = rows.reduce((most, row) => (row.instruction ? Math.max(most, row.self) : most), 0);
    mostBelow = rows.reduce((most, row) => (row.instruction ? Math.max(most, row.below) : most), mostSelf);
    const { classList, style } = grid.element;
    const frames = new Set(rows.map(({ frame }) => frame?.own ?? frame));
    const longest = [...frames].reduce((most, frame) => Math.max(most, frame ? placeText(frame).length : 0), 0);
    style.setProperty("--offset-width", `${8 + 7.5 * rows[rows.length - 1].key.length}px`);
    style.setProperty("--arrows-width", `${arrows.pixels}px`);
    style.setProperty("--place-characters", String(longest + 1));
    style.setProperty(
      "--most-loops",
      String(Math.min(MOST_LOOP_BARS, Math.max(0, ...shown.code.loops.map(({ depth }) => depth)))),
    );
    classList.toggle("no-calls", !rows.some((row) => row.below > 0));
    classList.toggle("no-places", longest === 0);
    classList.toggle("no-chains", !rows.some((row) => row.frame?.parent));
    grid.setRows(rows);
  },

  /** @param {Row | undefined} current @param {(row: Row) => boolean} test which rows are highlighted */
  point(current, test) {
    isLinked = test;
    grid.select(current?.index ?? -1, "center");
  },
};
grid.element.classList.add("instructions");
grid.headers[1].title =
  "In what a call leads to. At any other instruction, in the kernel: a system call, fault or interrupt";
grid.headers[4].title =
  "A bar beside an instruction is a loop that it is in. Those of the current line are tinted blue";
