// Makes elements. A target's text enters the page only through here, and only as text.
import { splitName } from "ui/names.js";

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string>} attributes
 * @param {...(Node | string)} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** @param {number} share from 0 to 1 */
export const percent = (share) => `${(100 * share).toFixed(2)}%`;

/**
 * Tints an element, the more the hotter.
 * @template {HTMLElement} Target
 * @param {Target} target @param {number} strength from 0 to 1
 */
export function heat(target, strength) {
  target.classList.add("hot");
  target.style.setProperty("--strength", (0.45 * Math.sqrt(strength)).toFixed(3));
  return target;
}

/**
 * A name that gives way from its package's end if it does not fit, with the whole name as its tooltip.
 * @param {string} text @param {string} whole
 */
export const nameLabel = (text, whole) =>
  element(
    "span",
    { class: "name", title: whole },
    ...splitName(text).map((piece) =>
      element("span", { class: `name-${piece.kind}` }, element("bdi", { dir: "ltr" }, piece.text)),
    ),
  );

/**
 * What stands in place of a view that has nothing to show.
 * @param {string} text why, and what to do about it
 */
export const absence = (text) => element("p", { class: "absence" }, text);
