// The two versions of the chosen method, side by side and aligned. The view's "at" is the current row.
import { choiceOf, diff } from "diff/model.js";
import { loadBlock } from "model/blocks.js";
import { absence, element, heat } from "ui/dom.js";
import { Grid } from "ui/grid.js";
import { bindKey, listKeys } from "ui/keys.js";
import { changeView, viewOf } from "ui/view.js";

/**
 * @import { AlignedRow, Choice, Instruction, Listing } from "diff/model.js"
 * @import { Column } from "ui/grid.js"
 */

/** Of those above a change that the reader has come to. */
const ROWS_OF_CONTEXT = 2;

/** @type {Promise<Listing>[]} */
const blocks = [];
const listingAt = (/** @type {number} */ index) => (blocks[index] ??= loadBlock(`listing-${index}`));

/** The largest size of an instruction of the listing, on either side. */
let hottest = 0;
/** The first row of each run of rows that differ. @type {number[]} */
let changes = [];

/** @param {Instruction} instruction */
const wholeText = ({ text, comment, place }) => [text, comment, place].filter(Boolean).join("  ; ");

/** @param {number} side @returns {Column<AlignedRow>[]} */
function columnsOf(side) {
  /** @param {(instruction: Instruction) => Node | string} make */
  const cellOf = (make) => (/** @type {AlignedRow} */ row) => (row.sides[side] ? make(row.sides[side]) : "");
  const { name } = diff.sides[side];
  return [
    {
      title: name,
      width: "6em",
      className: `number cost ${name}`,
      cell: cellOf(({ cost, size }) => heat(element("span", {}, cost), size / (hottest || 1))),
    },
    {
      title: "offset",
      width: "6em",
      className: `offset ${name}`,
      cell: cellOf(({ offset, isInLoop }) =>
        element("span", isInLoop ? { class: "in-loop", title: "In the loop" } : {}, `+0x${offset.toString(16)}`),
      ),
    },
    {
      title: `instruction ${name}`,
      width: "minmax(12em, 1fr)",
      className: `instruction ${name}`,
      cell: cellOf((instruction) =>
        element(
          "span",
          { title: wholeText(instruction) },
          element("span", { class: "assembly" }, `${instruction.mark} ${instruction.text}`),
          element("span", { class: "dim" }, wholeText(instruction).slice(instruction.text.length)),
        ),
      ),
    },
  ];
}

/** @type {Grid<AlignedRow>} */
const grid = new Grid({
  label: "Aligned instructions",
  columns: [...columnsOf(0), ...columnsOf(1)],
  decorate(row, made) {
    made.classList.toggle("lost", row.differs && row.sides[0] !== null);
    made.classList.toggle("gained", row.differs && row.sides[1] !== null);
  },
  onChoose: () => changeView({ at: String(grid.current) }, { isMinor: true }),
});

const chooser = element("select", { "aria-label": "Method to list" });
const noListing = element("option", { value: "-1", hidden: "" }, "Choose a method");
chooser.append(
  noListing,
  ...diff.listed.map((method, i) => element("option", { value: String(i) }, diff.names[method].short)),
);
chooser.onchange = () => changeView(choiceOf(diff.listed[Number(chooser.value)]));
chooser.disabled = diff.listed.length === 0;

const previous = element("button", { title: "Press p" }, "Previous change");
const next = element("button", { title: "Press n" }, "Next change");
const position = element("span", { role: "status", class: "dim" });
const loopLegend = element("span", { class: "in-loop dim" }, "in the loop");
const findings = element("p", { class: "findings" });
const versions = element("div", { class: "by-side dim" });
const details = element("div", { class: "by-side details" });
const reason = absence("");

const limit = `The page has the listings of ${diff.listed.length} of ${diff.listableCount} methods that changed or are hot.`;
const isLimited = diff.listableCount > diff.listed.length;

/** @param {1 | -1} step */
function goToChange(step) {
  if (grid.element.hidden || changes.length === 0) return;
  const later = changes.find((row) => row > grid.current) ?? changes[0];
  const earlier = changes.filter((row) => row < grid.current).pop() ?? changes[changes.length - 1];
  changeView({ at: String(step > 0 ? later : earlier) }, { isMinor: true });
  grid.element.focus();
}

next.onclick = () => goToChange(1);
previous.onclick = () => goToChange(-1);
bindKey("n", () => goToChange(1));
bindKey("p", () => goToChange(-1));
listKeys("Instructions", [
  ["n p", "Go to the next or the previous change"],
  ["↑ ↓", "Go to another row"],
]);

/** @param {number} method */
function whyUnlisted(method) {
  if (method < 0) return "Neither side has a method with samples.";
  const name = diff.names[method].short;
  const row = diff.methods.rows.find((other) => other.name === method);
  const side = row?.sizes?.indexOf(0) ?? -1;
  if (side >= 0)
    return `${name} has no samples of its own ${diff.sides[side].name}, so there is nothing to align.${row?.note ? ` Note: ${row.note}.` : ""}`;
  const which = diff.hasMethodPattern ? "that --method names" : "that changed or have 1% of the samples";
  return (
    `${name} has no listing. The page has those of up to ${diff.maxListings} methods ${which}, if they have sampled ` +
    "instructions of their own on both sides. To ask for another, make the page again with --method NAME. " +
    "A large profile may lack the instructions of cold code, unless it was recorded with --whole-code."
  );
}

/**
 * The row that has the hottest instruction of a line, or else its first, or -1.
 * @param {Listing} listing @param {string} line
 */
function findLine({ rows }, line) {
  const sizes = rows.map((row) => {
    const instruction = row.sides[1] ?? row.sides[0];
    return line && instruction?.place === line ? instruction.size : -1;
  });
  const size = sizes.reduce((a, b) => Math.max(a, b), -1);
  return { row: size < 0 ? -1 : sizes.indexOf(size), size };
}

/**
 * The listing to show, or -1. A line of a method that is only ever inlined is in the listing of some caller.
 * @param {Choice} choice
 */
async function findListing({ method, line }) {
  if (diff.listed.includes(method) || !line) return diff.listed.indexOf(method);
  const listings = await Promise.all(diff.listed.map((_, index) => listingAt(index)));
  const sizes = listings.map((listing) => findLine(listing, line).size);
  return Math.max(...sizes) < 0 ? -1 : sizes.indexOf(Math.max(...sizes));
}

/** @param {AlignedRow} row */
const sizeOf = ({ sides }) => Math.max(sides[0]?.size ?? 0, sides[1]?.size ?? 0);

/** @param {AlignedRow} row */
const isInLoop = ({ sides }) => sides.some((instruction) => instruction?.isInLoop);

/** @param {Listing} listing */
function show({ rows, findings: sentences }) {
  hottest = rows.reduce((most, row) => Math.max(most, sizeOf(row)), 0);
  changes = rows.flatMap((row, i) => (row.differs && !rows[i - 1]?.differs ? [i] : []));
  versions.replaceChildren(...sentences.slice(0, 2).map((text) => element("div", {}, text)));
  findings.textContent = sentences.slice(2).join(" ");
  grid.setRows(rows);
}

/**
 * Without a row in the view, that of the chosen line; or the first change, in the loop if it has one; or the hottest.
 * @param {Listing} listing @param {string} line
 */
function currentRow(listing, line) {
  const { rows } = listing;
  const candidates = [
    /^\d+$/.test(viewOf("at")) ? Number(viewOf("at")) : -1,
    findLine(listing, line).row,
    rows.findIndex((row) => row.differs && isInLoop(row)),
    changes[0] ?? -1,
    rows.findIndex((row) => sizeOf(row) === hottest),
  ];
  return candidates.find((row) => row >= 0 && row < rows.length) ?? -1;
}

/** A change goes on below its first row, so that is where the room is wanted. @param {number} row */
function bringToTop(row) {
  for (const passed of [grid.rows.length - 1, Math.max(0, row - ROWS_OF_CONTEXT), row]) grid.select(passed);
}

function describeCurrent() {
  const row = grid.rows[grid.current];
  const passed = changes.filter((first) => first <= grid.current).length;
  const count = changes.length === 1 ? "1 change" : `${changes.length || "No"} changes`;
  position.textContent = row?.differs ? `Change ${passed} of ${changes.length}` : count;
  details.replaceChildren(
    ...diff.sides.map((_, side) => element("div", {}, row?.sides[side] ? wholeText(row.sides[side]) : "")),
  );
}

let latestDrawing = 0;

export const listingPane = {
  element: element(
    "section",
    { class: "aligned", "aria-label": "Instructions" },
    element(
      "div",
      { class: "bar" },
      element("h2", {}, "Instructions of"),
      chooser,
      previous,
      next,
      position,
      loopLegend,
      ...(isLimited ? [element("span", { class: "dim" }, limit)] : []),
    ),
    reason,
    findings,
    versions,
    grid.element,
    details,
  ),
  /** @param {Choice} choice */
  async draw(choice) {
    const drawing = ++latestDrawing;
    const index = await findListing(choice);
    const listing = index < 0 ? undefined : await listingAt(index);
    if (drawing !== latestDrawing) return;
    chooser.value = String(index);
    for (const part of [findings, versions, grid.element, details, position]) part.hidden = !listing;
    loopLegend.hidden = !listing?.rows.some(isInLoop);
    reason.hidden = Boolean(listing);
    if (listing) {
      const isNew = grid.rows !== listing.rows;
      if (isNew) show(listing);
      const row = currentRow(listing, choice.line);
      if (isNew || row !== grid.current) bringToTop(row);
      describeCurrent();
    } else {
      reason.textContent = whyUnlisted(choice.method);
    }
    next.disabled = previous.disabled = !listing || changes.length === 0;
  },
};
