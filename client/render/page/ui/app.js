// What the page of a profile and that of a diff share: it shows their parts, and draws them whenever the view changes.
import { element } from "ui/dom.js";
import { onThemeChange } from "ui/theme.js";
import { onViewChange } from "ui/view.js";

/**
 * The body is busy until all has been drawn.
 * @param {string} title @param {HTMLElement[]} parts @param {() => Promise<unknown>} draw
 */
export function runPage(title, parts, draw) {
  const failure = element("p", { id: "failure", role: "alert", hidden: "" });
  document.title = title;
  document.body.prepend(failure, ...parts);
  document.getElementById("loading")?.remove();
  let drawings = 0;
  const redraw = async () => {
    drawings++;
    document.body.setAttribute("aria-busy", "true");
    failure.hidden = true;
    try {
      await draw();
    } catch (error) {
      failure.textContent = `This view could not be drawn, so its figures may be those of the one before: ${error}`;
      failure.hidden = false;
      reportError(error);
    }
    document.body.setAttribute("aria-busy", String(--drawings > 0));
  };
  onViewChange(redraw);
  onThemeChange(redraw);
  return redraw();
}
