// The chosen method's code: its source lines beside the instructions of one of its pieces, each pointing at the other.
import { loadCode, loadLines } from "model/code.js";
import { HEADING, LineTable } from "model/code_lines.js";
import { makeListing } from "model/code_listing.js";
import { hotterFirst, isInterpreter, piecesOf } from "model/code_sums.js";
import { profile } from "model/profile.js";
import { lineDetails, rowDetails } from "panes/code_details.js";
import { instructionsView } from "panes/code_instructions.js";
import { ALL_CODES, follow, linkFrom, placeAt, placeInView } from "panes/code_links.js";
import { makeSourceView } from "panes/code_source.js";
import { listingText, shareText } from "panes/code_words.js";
import { absence, element, nameLabel, percent } from "ui/dom.js";
import { bindKey, listKeys } from "ui/keys.js";
import { changeView } from "ui/view.js";

/**
 * @import { Line } from "model/code_lines.js"
 * @import { Listing, Row } from "model/code_listing.js"
 * @import { Piece } from "model/code_sums.js"
 * @import { Scene } from "model/scene.js"
 * @import { Sums } from "model/sums.js"
 *
 * @typedef {object} Shown
 * @property {number} method
 * @property {Sums} sums
 * @property {Piece[]} pieces
 * @property {Piece | null} piece null for the lines of all of them
 * @property {LineTable} table
 * @property {Listing | null} listing null if there are no instructions to list
 */

/** Each compile id costs the unpacking of a block, so colder compilations go without. */
const MOST_DETAILS = 12;

/** @type {Shown | undefined} */
let shown;
let latestDrawing = 0;

const sourceView = makeSourceView((line) => changeView(placeHere(line.key), { isMinor: true }), enterLine);
const title = element("h2");
const pieceChoice = element("select", { "aria-label": "Compilation" });
const hotterButton = element("button", { title: "Go to the instruction that is next hotter (H)" }, "Hotter");
const colderButton = element("button", { title: "Go to the next hottest instruction (h)" }, "Next hottest");
const copyButton = element("button", { title: "Copy the whole listing as text (c)", "aria-live": "polite" }, "Copy");
const sourceNote = element("p", { class: "note" });
const listingNote = element("p", { class: "note" });
const noListing = element("div", {
  class: "no-listing",
  tabindex: "0",
  role: "group",
  "aria-label": "No instructions",
});
const details = element("div", { class: "details", tabindex: "0", role: "group", "aria-label": "The current row" });
const sourceSide = element("div", {}, sourceView.grid.element, sourceNote);
const sides = element(
  "div",
  { class: "sides" },
  sourceSide,
  element("div", {}, instructionsView.grid.element, noListing, listingNote),
);
const bar = element("div", { class: "bar" }, title, pieceChoice, hotterButton, colderButton, copyButton);
const pane = element("section", { class: "code", "aria-label": "Code" }, bar, sides, details);

/** @param {string} key */
const placeHere = (key) => placeAt(shown?.piece?.code ?? ALL_CODES, key);

/** @param {Piece} piece @param {string} detail */
function pieceName({ code, isHost }, detail = "") {
  const name = [profile.codes.source[code], detail].filter(Boolean).join(", ");
  return isHost ? `inlined in ${profile.methods.shortName[profile.codes.method[code]]} (${name})` : name;
}

/** @param {Piece[]} pieces @param {Piece | null} chosen @param {number} method @param {Sums} sums */
async function pieceOptions(pieces, chosen, method, sums) {
  /** @param {number | string} value @param {number} self @param {number} total @param {string} name */
  const option = (value, self, total, name) => {
    const withCallees = profile.hasStacks ? `, ${percent(total / sums.weight)} total` : "";
    return element("option", { value: String(value) }, `${percent(self / sums.weight)} self${withCallees}: ${name}`);
  };
  const options = pieces.map(async (piece, i) => {
    const hasDetail = piece === chosen || (!piece.isHost && i < MOST_DETAILS);
    const name = pieceName(piece, hasDetail ? (await loadCode(piece.code)).detail : "");
    return option(piece.code, piece.share.self, piece.share.total, name);
  });
  const self = pieces.reduce((sum, { share }) => sum + share.self, 0);
  const all = option(ALL_CODES, self, sums.methodTotal[method], `the lines of all ${pieces.length} together`);
  return [...(await Promise.all(options)), ...(pieces.length > 1 ? [all] : [])];
}

/** @param {string} source a code's, as reports name it */
function whyNoLines(source) {
  if (["runtime stub", "interpreter", "v8 builtin", "regexp"].includes(source))
    return "The runtime generated this code, so it has no source lines.";
  if (["turbofan", "maglev", "sparkplug", "wasm", "python"].includes(source))
    return "hotasm found no source lines for this code.";
  if (/^\[(kernel|vdso|unknown)]$/.test(source)) return "hotasm has no source lines for this code.";
  if (/, level \d$/.test(source)) return "The JVM recorded no source lines for this code.";
  return (
    "This code has no source lines. If it is native, build it with -g and record again, or give its debug files to " +
    "--symbols. A JIT's lines need its jitdump."
  );
}

/** @param {Shown} shown @param {boolean} hasSource */
function sourceAdvice({ table, piece, pieces }, hasSource) {
  const lines = table.rows.filter(({ line }) => line > 0);
  if (lines.length === 0) return whyNoLines(profile.codes.source[(piece ?? pieces[0]).code]);
  const advice = [];
  if (!hasSource) advice.push("Write the page with --source to add the text.");
  else if (lines.every(({ text }) => text === undefined))
    advice.push("No text was found. Name the directory that has it with --source-root.");
  if (lines.some(({ isApproximate }) => isApproximate))
    advice.push("~ is the nearest line that the compiler recorded.");
  return advice.join(" ");
}

/** @param {Piece | null} piece @param {string} omission */
function whyNoListing(piece, omission) {
  if (!piece) return "These lines are added up over all of the method's code. For instructions, choose one piece:";
  if (isInterpreter(piece.code))
    return "This method was interpreted, so it has no instructions of its own. Its time is shown by line.";
  return omission;
}

/**
 * Works out and shows a piece, unless a later drawing has begun by the time that its code is unpacked.
 * @param {Scene} scene @param {Piece[]} pieces @param {Piece | null} piece
 */
async function show({ method, sums }, pieces, piece) {
  const drawing = latestDrawing;
  const [source, code, options] = await Promise.all([
    loadLines(),
    piece && loadCode(piece.code),
    pieceOptions(pieces, piece, method, sums),
  ]);
  if (drawing !== latestDrawing) return;
  const table = new LineTable(method, piece ? [piece] : pieces, code, source, sums);
  const listing = piece && code?.instructions.length ? makeListing(method, piece, code, sums) : null;
  shown = { method, sums, pieces, piece, table, listing };

  title.replaceChildren(nameLabel(profile.methods.shortName[method], profile.methods.name[method]));
  pieceChoice.replaceChildren(...options);
  pieceChoice.value = String(piece?.code ?? ALL_CODES);
  copyButton.textContent = "Copy";
  copyButton.disabled = instructionsView.grid.element.hidden = !listing;
  noListing.hidden = Boolean(listing);
  noListing.replaceChildren(absence(whyNoListing(piece, code?.omission ?? "")), element("ul"));
  const hasLines = table.rows.some(({ line }) => line > 0);
  const advice = sourceAdvice(shown, source.hasSource);
  const hostNote = piece?.isHost ? "The host's other instructions are in grey italics." : "";
  sourceSide.hidden = !hasLines;
  sourceNote.textContent = hasLines ? advice : "";
  listingNote.textContent = [listing && code?.omission, listing && hostNote, !hasLines && advice]
    .filter(Boolean)
    .join(" ");
  sides.classList.toggle(
    "has-text",
    table.rows.some(({ text }) => text !== undefined),
  );
  sides.classList.toggle("has-listing", Boolean(listing));
  sourceView.show(table.rows, sums);
  if (listing) instructionsView.show(listing);
}

/** The lines with samples, hottest first. @param {Shown} shown */
const hottestLines = ({ table }) =>
  table.rows
    .filter(({ line, share }) => line !== HEADING && share.total > 0)
    .sort((a, b) => hotterFirst(a.share, b.share));

/** The pieces that have samples of a line, with the most first. @param {Line} line */
const codesOf = (line) => [...line.codes].filter(([, weight]) => weight > 0).sort((a, b) => b[1] - a[1]);

/** @param {Shown} shown @param {Listing} listing @param {Row} row */
function pointAtRow({ table }, listing, row) {
  details.replaceChildren(...rowDetails(row, listing));
  const line = row.isOfMethod ? table.mainLineOf(row.frame) : undefined;
  sourceView.point(line, line ? table.linesOf(row.frame) : []);
  instructionsView.point(row, (other) => {
    if (row.instruction) return other.isOfMethod && other.frame !== null && table.mainLineOf(other.frame) === line;
    let loop = other.loop;
    while (loop && loop !== row.loop) loop = loop.outer;
    return loop !== null;
  });
}

/** @param {Shown} shown @param {Line} line */
function pointAtLine({ table, listing, piece, pieces, sums }, line) {
  /** @param {Row} row */
  const isOfLine = (row) => row.instruction !== null && row.isOfMethod && table.linesOf(row.frame).includes(line);
  const rows = listing?.rows.filter(isOfLine);
  const origin = placeHere(line.key);
  details.replaceChildren(...lineDetails(line, listing?.code.isWhole && rows ? rows.length : null, origin, sums));
  sourceView.point(line, []);
  if (listing) instructionsView.point(listing.hottest.find(isOfLine) ?? rows?.[0], isOfLine);
  if (piece) return;
  const byCode = new Map(pieces.map((other) => [other.code, other]));
  const items = codesOf(line).map(([code, weight]) => {
    const link = linkFrom(origin, placeAt(code, line.key), pieceName(/** @type {Piece} */ (byCode.get(code))));
    return element("li", {}, `${shareText(weight, sums)} of all samples are on this line in `, link);
  });
  noListing.lastElementChild?.replaceChildren(...items);
}

/** Points at the row that the URL names, or else at the hottest. @param {Shown} shown @param {string} key */
function point(shown, key) {
  const { listing, table } = shown;
  const line = table.rows.find((other) => other.key === key);
  const row = listing?.rows.find((other) => other.key === key) ?? listing?.hottest[0];
  if (listing && row && !line) pointAtRow(shown, listing, row);
  else pointAtLine(shown, line ?? hottestLines(shown)[0]);
  hotterButton.disabled = colderButton.disabled = ranking(shown).rows.length < 2;
}

/** What the keys for the hottest step through, and where they are now. @param {Shown} shown */
function ranking(shown) {
  /** @type {{ key: string }[]} */
  const rows = shown.listing?.hottest ?? hottestLines(shown);
  const { grid } = shown.listing ? instructionsView : sourceView;
  return { rows, current: rows.indexOf(grid.rows[grid.current]) };
}

/** From a row without samples, either step leads to the hottest. @param {1 | -1} step */
function goToHottest(step) {
  if (!shown) return;
  const { rows, current } = ranking(shown);
  const next = rows[current < 0 ? 0 : Math.max(0, current + step) % rows.length];
  if (next) changeView(placeHere(next.key), { isMinor: true });
}

/** Goes on to a line's instructions. @param {Line} line */
function enterLine(line) {
  const { grid } = instructionsView;
  const [hottest] = codesOf(line);
  if (!shown?.piece && hottest) follow(placeHere(line.key), placeAt(hottest[0], line.key));
  else if (shown?.listing && grid.current >= 0) {
    changeView(placeHere(grid.rows[grid.current].key), { isMinor: true });
    grid.element.focus();
  }
}

async function copy() {
  if (!shown?.listing) return;
  try {
    await navigator.clipboard.writeText(listingText(shown.listing));
    copyButton.textContent = "Copied";
  } catch {
    copyButton.textContent = "The browser refused to copy";
  }
}

pieceChoice.onchange = () => changeView(placeAt(pieceChoice.value));
hotterButton.onclick = () => goToHottest(-1);
colderButton.onclick = () => goToHottest(1);
copyButton.onclick = copy;
sides.addEventListener("keydown", (event) => {
  const side = { ArrowLeft: sourceView, ArrowRight: instructionsView }[event.key];
  if (!side || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  side.grid.element.focus();
});
bindKey("h", () => goToHottest(1));
bindKey("H", () => goToHottest(-1));
bindKey("c", copy);
listKeys("Code", [
  ["↑ ↓", "Choose a line or an instruction"],
  ["← →", "Go to the lines or to the instructions"],
  ["Enter", "Follow a jump or a call, or go to a line's instructions"],
  ["h H", "Go to the next hottest instruction, or back to a hotter one"],
  ["c", "Copy the listing as text"],
]);

export const codePane = {
  element: pane,

  /** @param {Scene} scene */
  async draw(scene) {
    const drawing = ++latestDrawing;
    const { method, sums } = scene;
    const pieces = shown?.method === method && shown.sums === sums ? shown.pieces : piecesOf(method, sums);
    pane.hidden = pieces.length === 0;
    if (pane.hidden) return;
    const { code, key } = placeInView();
    const named = code === ALL_CODES && pieces.length > 1 ? null : pieces.find((piece) => String(piece.code) === code);
    const piece = named === undefined ? pieces[0] : named;
    const isNew = shown?.pieces !== pieces || shown.piece !== piece;
    if (isNew) await show(scene, pieces, piece);
    if (!shown || drawing !== latestDrawing) return;
    point(shown, named === undefined ? "" : key);
    if (isNew) for (const { grid } of [sourceView, instructionsView]) grid.center();
  },
};
