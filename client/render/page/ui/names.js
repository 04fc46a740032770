// How a name gives way when it lacks room: first its package, then its arguments, then the start of its class.
// client/analysis/names has already left out whatever does not tell it from the profile's other names.

/**
 * @typedef {object} Piece
 * @property {"package" | "class" | "method" | "detail"} kind a detail is a list of parameters or template arguments
 * @property {string} text
 */

const TOKENS = /\boperator ?(?:\(\)|\[\]|<=>|->\*?|<<?=?|>>?=?)|->|::|[\w$]+|[^]/gu;
/** Where JavaScript's and Python's names go on with their file. */
const FILE_AFTER_NAME = /(?<=.)( (file:|node:|\/)|:\/(?!\/))/;
/** @type {Record<string, string>} */
const ELIDED = { "(": "(…)", "<": "<…>", "[": "[…]" };

/**
 * Splits a name into words, separators and whole bracketed groups; or not at all, if its brackets do not pair up.
 * @param {string} text
 */
function partsOf(text) {
  /** @type {string[]} */
  const parts = [];
  let depth = 0;
  for (const token of text.match(TOKENS) ?? []) {
    if (depth === 0) parts.push(token);
    else parts[parts.length - 1] += token;
    if ("<([{".includes(token)) depth++;
    else if (">)]}".includes(token) && --depth < 0) break;
  }
  return depth === 0 ? parts : [text];
}

/**
 * The pieces of a name, which add up to it.
 * @param {string} text
 */
export function splitName(text) {
  const file = FILE_AFTER_NAME.exec(text)?.index ?? text.length;
  const parts = partsOf(text.slice(0, file));
  const method = parts.lastIndexOf("::") + 1;
  // Without "::", a dot is not a package's end: it may be Go's "type.method" or C's "function.cold".
  // A name with a space, such as "I2C/C2I adapters", has no package then.
  const scopeEnds = method > 0 ? ["::", ".", "/", " "] : parts.includes(" ") ? [] : ["/"];
  let owner = method > 0 ? method - 1 : parts.length;
  while (owner > 0 && !scopeEnds.includes(parts[owner - 1])) owner--;

  /** @type {Piece[]} */
  const pieces = [];
  parts.forEach((part, i) => {
    // A group that starts a word is a name itself, as in "Map::<init>", "http.(*conn).serve" and "[kernel]".
    const isDetail = i > 0 && /^(\(|[<[][^]{3})/.test(part) && !["::", ".", " "].includes(parts[i - 1]);
    const isQualifier = i > method && pieces.at(-1)?.kind === "detail" && /^( |&|const$|volatile$)/.test(part);
    const kind = i < owner ? "package" : isDetail || isQualifier ? "detail" : i < method - 1 ? "class" : "method";
    if (pieces.at(-1)?.kind === kind) pieces[pieces.length - 1].text += part;
    else pieces.push({ kind, text: part });
  });
  if (file < text.length) pieces.push({ kind: "detail", text: text.slice(file) });
  return pieces;
}

/**
 * The longest of cut(1) to cut(most) that fits, or "".
 * @param {number} most @param {(length: number) => string} cut @param {(text: string) => boolean} fits
 */
function longestThatFits(most, cut, fits) {
  let least = 0;
  while (least < most) {
    const middle = Math.ceil((least + most) / 2);
    if (fits(cut(middle))) least = middle;
    else most = middle - 1;
  }
  return least > 0 ? cut(least) : "";
}

/**
 * As much of a name as fits, as plain text; "" if not even a letter does.
 * @param {string} text @param {number} room
 * @param {(text: string) => number} measure in the unit of `room`, which is characters by default
 */
export function fitName(text, room, measure = (text) => text.length) {
  const fits = (/** @type {string} */ form) => measure(form) <= room;
  if (fits(text)) return text;
  const pieces = splitName(text).filter(({ kind }) => kind !== "package");
  const join = (/** @type {(piece: Piece) => string} */ form) => pieces.map(form).join("");
  const only = (/** @type {Piece["kind"]} */ kind) => join((piece) => (piece.kind === kind ? piece.text : ""));
  const [owner, method] = [[...only("class")], only("method")];
  const whole = [
    join((piece) => piece.text),
    join(({ kind, text }) => (kind === "detail" ? (ELIDED[text[0]] ?? "") : text)),
    owner.join("") + method,
  ].find(fits);
  const letters = [...method.replace(/^::/, "")];
  return (
    whole ||
    longestThatFits(owner.length - 3, (length) => `…${owner.slice(-length - 2).join("")}${method}`, fits) ||
    longestThatFits(
      letters.length,
      (length) => letters.slice(0, length).join("") + (length < letters.length ? "…" : ""),
      fits,
    )
  );
}
