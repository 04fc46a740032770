// The top of a page: its title, a summary, the buttons that every page has, and the warnings.
import { element } from "ui/dom.js";
import { helpButton } from "ui/keys.js";
import { themeButton } from "ui/theme.js";

/**
 * The warnings take one line, which shows as much of them as fits, until it is opened.
 * @param {string[]} warnings
 */
function makeWarnings(warnings) {
  const count = element("b", {}, warnings.length === 1 ? "1 warning" : `${warnings.length} warnings`);
  return element(
    "details",
    { id: "warnings" },
    element("summary", {}, count, " ", element("span", {}, warnings.join(" • "))),
    element("ul", {}, ...warnings.map((text) => element("li", {}, text))),
  );
}

/**
 * @param {string} title @param {Node | string} summary goes beside the title @param {string[]} warnings
 * @param {...HTMLElement} rows go below the rest
 */
export const makeHeader = (title, summary, warnings, ...rows) =>
  element(
    "header",
    {},
    element(
      "div",
      { class: "title" },
      element("div", {}, element("h1", { title }, title), element("p", { id: "summary" }, summary)),
      themeButton,
      helpButton,
    ),
    ...(warnings.length > 0 ? [makeWarnings(warnings)] : []),
    ...rows,
  );
