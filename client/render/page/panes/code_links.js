// Places in code, as the URL names them. The view's `at` is "CODE/ROW": the number of a code or "all", and then, if a row
// is chosen, the key of an instruction, a loop or a line.
import { calleeOf } from "model/code_listing.js";
import { choiceOf } from "model/scene.js";
import { changeView, linkTo, viewOf } from "ui/view.js";

/** @import { Listing, Row } from "model/code_listing.js" */

export const ALL_CODES = "all";

/** @param {number | string} code @param {string} key */
export const placeAt = (code, key = "") => ({ at: key ? `${code}/${key}` : String(code) });

export function placeInView() {
  const [code, ...key] = viewOf("at").split("/");
  return { code, key: key.join("/") };
}

/** @param {{ method: number, code: number }} callee its code is -1 for the hottest */
export const placeOfCallee = ({ method, code }) => ({ ...choiceOf(method), ...(code >= 0 && placeAt(code)) });

/**
 * Where a jump or a call leads, or null.
 * @param {Row} row @param {Listing} listing
 */
export function destinationOf(row, listing) {
  if (row.target) return placeAt(listing.number, row.target.key);
  const callee = calleeOf(row, listing);
  return callee && placeOfCallee(callee);
}

/**
 * Goes somewhere, so that Back returns to the row that led there.
 * @param {Record<string, string>} origin @param {Record<string, string>} destination
 */
export function follow(origin, destination) {
  changeView(origin, { isMinor: true });
  changeView(destination);
}

/** @param {Record<string, string>} origin @param {Record<string, string>} destination @param {string} text */
export function linkFrom(origin, destination, text) {
  const link = linkTo(destination, text);
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    follow(origin, destination);
  });
  return link;
}
