// All that is known of the current instruction, loop or line. It wraps, so it holds what the columns above it cut off.
import { calleesOfLine, chainOf, HEADING } from "model/code_lines.js";
import { profile } from "model/profile.js";
import { linkFrom, placeAt, placeOfCallee } from "panes/code_links.js";
import { addressText, belowText, doubtOf, loopText, notesOf, placeText, shareText } from "panes/code_words.js";
import { element } from "ui/dom.js";

/**
 * @import { Line } from "model/code_lines.js"
 * @import { Listing, Row } from "model/code_listing.js"
 * @import { Sums } from "model/sums.js"
 */

const MOST_CALLEES = 6;

/** @param {(Node | string)[][]} items @param {string} separator */
const joined = (items, separator) => items.flatMap((item, i) => (i > 0 ? [separator, ...item] : item));

/**
 * A method's name, which is a link if it has samples to show.
 * @param {number} method @param {number} code @param {Record<string, string>} origin @param {Sums} sums
 */
function methodLink(method, code, origin, sums) {
  const { name, shortName } = profile.methods;
  const made =
    sums.methodTotal[method] > 0
      ? linkFrom(origin, placeOfCallee({ method, code }), shortName[method])
      : element("span", {}, shortName[method]);
  made.title = name[method];
  return made;
}

/**
 * @param {string} lead what goes before the list, unless it is empty
 * @param {{ code: number, weight: number }[]} callees @param {Record<string, string>} origin @param {Sums} sums
 */
function calleeParts(lead, callees, origin, sums) {
  const { method, source } = profile.codes;
  const shown = callees.slice(0, MOST_CALLEES);
  const items = shown.map(({ code, weight }) => {
    const hasTwin = shown.some((other) => other.code !== code && method[other.code] === method[code]);
    return [
      methodLink(method[code], code, origin, sums),
      hasTwin ? ` (${source[code]}) ` : " ",
      shareText(weight, sums),
    ];
  });
  if (callees.length > shown.length) items.push([`and ${callees.length - shown.length} more`]);
  return items.length > 0 ? [lead, ...joined(items, ", ")] : [];
}

/** @param {Row} row @param {Listing} listing */
export function rowDetails(row, listing) {
  const { code, number, sums } = listing;
  const { instruction, loop } = row;
  const origin = placeAt(number, row.key);
  const head = instruction ? `${addressText(instruction.offset, code)}: ${instruction.text}` : loop && loopText(loop);
  const comments = [instruction?.comment, ...notesOf(row, listing), belowText(row, sums)].filter(Boolean);
  const chain = chainOf(row.frame).map((frame) => [
    methodLink(frame.method, number, origin, sums),
    ` (${placeText(frame)})`,
  ]);
  return [
    element(
      "p",
      {},
      element("code", {}, head ?? ""),
      ...comments.map((comment) => ` ; ${comment}`),
      ...calleeParts(": ", row.callees, origin, sums),
    ),
    element("p", { class: "inline-chain" }, doubtOf(row, code), ...joined(chain, ", inlined in ")),
  ];
}

/**
 * @param {Line} line @param {number | null} count of its instructions, if they are listed
 * @param {Record<string, string>} origin @param {Sums} sums
 */
export function lineDetails(line, count, origin, sums) {
  const place = line.line === HEADING ? line.file.name : placeText(line);
  const instructions = count === null ? "" : `: ${count || "no"} instruction${count === 1 ? "" : "s"} here`;
  const facts = [instructions, ...line.loops.map(loopText)].join("; ");
  return [
    element(
      "p",
      {},
      methodLink(line.method, -1, origin, sums),
      place && ` (${place})`,
      facts,
      ...calleeParts("; calls ", calleesOfLine(line, sums), origin, sums),
    ),
    element("p", {}, element("code", {}, line.text?.trim() ?? "")),
  ];
}
