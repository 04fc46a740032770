// All that the reader has chosen lives in the URL's fragment, so that Back, Forward, reload and a link restore it.
// Controls change the view, and draw themselves from it. Anyone can write a URL, so its values are untrusted.

let values = new URLSearchParams(location.hash.slice(1));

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

function announce() {
  values = new URLSearchParams(location.hash.slice(1));
  for (const listener of listeners) listener();
}

/**
 * @param {Record<string, string>} changes
 * @param {{ isMinor?: boolean }} options Back skips a minor change, such as one by an arrow key or a letter typed
 */
export function changeView(changes, { isMinor = false } = {}) {
  const link = viewLink(changes);
  if (link === `#${values}`) return;
  if (isMinor) history.replaceState(null, "", link);
  else history.pushState(null, "", link);
  announce();
}

/** @param {() => void} listener */
export function onViewChange(listener) {
  listeners.push(listener);
}

addEventListener("popstate", announce);
