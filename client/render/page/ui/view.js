// All that the reader has chosen lives in the URL's fragment, so that Back, Forward, reload and a link restore it.
// Controls change the view, and draw themselves from it. Anyone can write a URL, so its values are untrusted.
import { element } from "ui/dom.js";

// Browsers refuse a page that rewrites its URL too often: Safari after 100 times in 30 s, which an arrow key that is
// held down soon reaches. So after a burst, minor changes are drawn at once but reach the URL at a slower pace.
const BURST_WRITES = 35;
const WRITE_PACE_MS = 500;

const readUrl = () => new URLSearchParams(location.hash.slice(1));

let values = readUrl();
/** When the writes so far would have ended, had they all kept the pace. */
let pacedUntil = 0;
/** The timer that will bring the URL up to date, or 0. */
let lateWrite = 0;
/** A key is being held down. Whatever it changes is minor, also through a field of the browser's own. */
let isKeyHeld = false;

/** @type {(() => void)[]} */
const listeners = [];

/** @param {string} key @returns {string} "" if it is not set */
export const viewOf = (key) => values.get(key) ?? "";

/**
 * The URL of the view with some changes. An empty value removes its key.
 * @param {Record<string, string>} changes
 */
export function viewLink(changes) {
  const changed = new URLSearchParams(values);
  for (const [key, value] of Object.entries(changes)) {
    if (value === "") changed.delete(key);
    else changed.set(key, value);
  }
  return `#${changed}`;
}

/**
 * A link to the view with some changes. It stays right when the rest of the view changes after it was made.
 * @param {Record<string, string>} changes @param {...(Node | string)} children
 */
export function linkTo(changes, ...children) {
  const link = element("a", { href: viewLink(changes) }, ...children);
  link.onpointerenter = link.onfocus = link.onclick = () => link.setAttribute("href", viewLink(changes));
  return link;
}

function cancelLateWrite() {
  clearTimeout(lateWrite);
  lateWrite = 0;
}

/** @param {"pushState" | "replaceState"} how */
function writeUrl(how) {
  cancelLateWrite();
  pacedUntil = Math.max(pacedUntil, performance.now()) + WRITE_PACE_MS;
  try {
    history[how](null, "", `#${values}`);
  } catch {
    // Some browsers refuse with an exception and some in silence, so the URL itself is checked below.
  }
  if (`${readUrl()}` !== `${values}`) lateWrite = setTimeout(catchUp, WRITE_PACE_MS);
}

function catchUp() {
  if (lateWrite) writeUrl("replaceState");
}

function announce() {
  for (const listener of listeners) listener();
}

/**
 * @param {Record<string, string>} changes
 * @param {{ isMinor?: boolean }} options Back skips a minor change, such as one by an arrow key or a letter typed
 */
export function changeView(changes, { isMinor = false } = {}) {
  const link = viewLink(changes);
  if (link === `#${values}`) return;
  isMinor ||= isKeyHeld;
  if (!isMinor) catchUp();
  values = new URLSearchParams(link.slice(1));
  if (!isMinor) writeUrl("pushState");
  else if (pacedUntil - performance.now() < BURST_WRITES * WRITE_PACE_MS) writeUrl("replaceState");
  else lateWrite ||= setTimeout(catchUp, WRITE_PACE_MS);
  announce();
}

/** @param {() => void} listener */
export function onViewChange(listener) {
  listeners.push(listener);
}

addEventListener("popstate", () => {
  cancelLateWrite();
  values = readUrl();
  announce();
});
for (const type of ["keydown", "keyup", "pointerdown"])
  addEventListener(type, (event) => (isKeyHeld = event instanceof KeyboardEvent && event.repeat), { capture: true });
// Before a link or a reload leaves this entry of the history.
addEventListener("click", catchUp, { capture: true });
addEventListener("beforeunload", catchUp);
