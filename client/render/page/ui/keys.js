// The keys that work anywhere on the page, and the help that lists them with those of each pane.
import { element } from "ui/dom.js";

/** @type {Map<string, () => void>} */
const actions = new Map();
/** @type {Map<string, [string, string][]>} */
const sections = new Map([["Anywhere", []]]);

/**
 * Adds keys to the help.
 * @param {string} section such as a pane's title
 * @param {[string, string][]} keys each the names of keys, with spaces between them, and what they do
 */
export function listKeys(section, keys) {
  sections.set(section, [...(sections.get(section) ?? []), ...keys]);
}

/**
 * Makes a key work anywhere, except in a field and in a pane that uses it and so calls preventDefault().
 * @param {string} key as KeyboardEvent names it @param {() => void} action
 */
export function bindKey(key, action) {
  actions.set(key, action);
}

const help = element("dialog", { id: "help", "aria-label": "Keys" });

function showHelp() {
  const close = element("button", {}, "Close");
  close.onclick = () => help.close();
  const lists = [...sections].map(([title, keys]) => {
    const rows = keys.flatMap(([names, effect]) => [
      element("dt", {}, ...names.split(" ").map((name) => element("kbd", {}, name))),
      element("dd", {}, effect),
    ]);
    return element("section", {}, element("h3", {}, title), element("dl", {}, ...rows));
  });
  help.replaceChildren(element("h2", {}, "Keys"), close, element("div", {}, ...lists));
  document.body.append(help);
  help.showModal();
}

help.addEventListener("click", ({ target, clientX, clientY }) => {
  const { left, right, top, bottom } = help.getBoundingClientRect();
  if (target === help && (clientX < left || clientX > right || clientY < top || clientY > bottom)) help.close();
});

export const helpButton = element("button", { id: "show-help", title: "Press ? for the list of keys" }, "Keys ?");
helpButton.addEventListener("click", showHelp);

/**
 * The tables, graphs and listings in sight, which are one stop of the Tab key each.
 * @param {ParentNode} within
 */
export const focusStops = (within) =>
  [.../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll('[tabindex="0"]'))].filter(
    (stop) => stop.offsetParent && !stop.matches('a, [role="tab"], [role="separator"]'),
  );

/** @param {1 | -1} step */
function focusNeighbour(step) {
  const stops = focusStops(document.querySelector("main") ?? document);
  const current = stops.map((stop) => stop.contains(document.activeElement)).lastIndexOf(true);
  stops.at(current < 0 ? Math.min(0, step) : (current + step) % stops.length)?.focus();
}

bindKey("?", showHelp);
bindKey(".", () => focusNeighbour(1));
bindKey(",", () => focusNeighbour(-1));
listKeys("Anywhere", [
  ["?", "Show or hide this list"],
  [". ,", "Go to the next or the previous pane"],
  ["Alt+← Alt+→", "Go back or forward, as on any page"],
]);

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || event.repeat || event.altKey || event.ctrlKey || event.metaKey) return;
  if (help.open) return void (event.key === "?" && help.close());
  const isLost = event.target === document.body && event.key.startsWith("Arrow");
  const action = actions.get(isLost ? "." : event.key);
  const fields = 'input:not([type="checkbox"], [type="radio"]), select, textarea';
  // A field in a dialog that has just closed keeps the focus for a moment.
  const isTyping = event.target instanceof HTMLElement && event.target.matches(fields) && event.target.offsetParent;
  if (!action || isTyping || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  action();
});
