// Panes that share one place. The view's key says which is shown, and only that one is drawn.
import { element } from "ui/dom.js";
import { bindKey, focusStops, listKeys } from "ui/keys.js";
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
  /** @param {number} index @param {boolean} [isMinor] */
  const show = (index, isMinor) => changeView({ [key]: index === 0 ? "" : panes[index].id }, { isMinor });
  const shownPane = () => panes.find((pane) => pane.id === viewOf(key)) ?? panes[0];
  const buttons = panes.map((pane, index) => {
    const button = element("button", { role: "tab", id: `tab-${pane.id}` }, pane.title);
    button.onclick = () => show(index);
    button.onkeydown = (event) => {
      const next = { ArrowLeft: index + panes.length - 1, ArrowRight: index + 1, Home: 0, End: panes.length - 1 }[
        event.key
      ];
      if (next === undefined || event.altKey || event.metaKey) return;
      event.preventDefault();
      show(next % panes.length, true);
      buttons[next % panes.length].focus();
    };
    return button;
  });
  const panels = panes.map((pane) =>
    element("div", { role: "tabpanel", "aria-labelledby": `tab-${pane.id}` }, pane.element),
  );
  /** @type {void | Promise<void>} */
  let drawing;
  return {
    element: element("section", { class: "tabs" }, element("div", { role: "tablist" }, ...buttons), ...panels),
    /** @param {Scene} scene */
    draw(scene) {
      const shown = shownPane();
      panes.forEach((pane, i) => {
        buttons[i].setAttribute("aria-selected", String(pane === shown));
        buttons[i].tabIndex = pane === shown ? 0 : -1;
        panels[i].hidden = pane !== shown;
      });
      return (drawing = shown.draw(scene));
    },
    /**
     * Makes the keys 1, 2 and so on show a pane and go into it.
     * @param {() => void} [reveal] brings the tabs into sight, if something can hide them
     */
    bindDigits(reveal) {
      panes.forEach((pane, index) => {
        buttons[index].title = `Press ${index + 1}`;
        listKeys("Anywhere", [[String(index + 1), `Go to “${pane.title}”`]]);
        bindKey(String(index + 1), async () => {
          show(index);
          reveal?.();
          await drawing;
          (focusStops(panels[index])[0] ?? buttons[index]).focus();
        });
      });
    },
  };
}
