// Panes that share one place. The view's key says which is shown, and only that one is drawn.
import { element } from "ui/dom.js";
import { changeView, viewOf } from "ui/view.js";

/**
 * @template Scene
 * @typedef {object} Pane
 * @property {string} id its name in the URL
 * @property {string} title
 * @property {HTMLElement} element
 * @property {(scene: Scene) => void | Promise<void>} draw called after each change of the view, while it is shown
 */

/**
 * @template Scene
 * @param {string} key @param {Pane<Scene>[]} panes the first is the default
 */
export function makeTabs(key, panes) {
  const buttons = panes.map((pane) => {
    const button = element("button", { role: "tab", id: `tab-${pane.id}` }, pane.title);
    button.onclick = () => changeView({ [key]: pane === panes[0] ? "" : pane.id });
    return button;
  });
  const panels = panes.map((pane) =>
    element("div", { role: "tabpanel", "aria-labelledby": `tab-${pane.id}` }, pane.element),
  );
  return {
    element: element("section", { class: "tabs" }, element("div", { role: "tablist" }, ...buttons), ...panels),
    /** @param {Scene} scene */
    draw(scene) {
      const shown = panes.find((pane) => pane.id === viewOf(key)) ?? panes[0];
      panes.forEach((pane, i) => {
        buttons[i].setAttribute("aria-selected", String(pane === shown));
        panels[i].hidden = pane !== shown;
      });
      return shown.draw(scene);
    },
  };
}
