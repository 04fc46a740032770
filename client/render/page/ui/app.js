// What the page of a profile and that of a diff share: it shows their parts, and draws them whenever the view changes.
import { onViewChange } from "ui/view.js";

/**
 * The body is busy until all has been drawn.
 * @param {string} title @param {HTMLElement[]} parts @param {() => Promise<unknown>} draw
 */
export function runPage(title, parts, draw) {
  document.title = title;
  document.body.prepend(...parts);
  document.getElementById("loading")?.remove();
  let drawings = 0;
  const redraw = async () => {
    drawings++;
    document.body.setAttribute("aria-busy", "true");
    await draw();
    document.body.setAttribute("aria-busy", String(--drawings > 0));
  };
  onViewChange(redraw);
  redraw();
}
