// Two parts with a bar between them that can be dragged. They are side by side in a wide window, and else one is above
// the other. The view's "layout" overrides that, and its "split" is the percentage of the room that the first takes.
import { element } from "ui/dom.js";
import { bindKey, listKeys } from "ui/keys.js";
import { changeView, viewOf } from "ui/view.js";

const DEFAULT_PERCENT = 45;
const KEY_STEP_PERCENT = 5;
/** A part that would get less is hidden. */
const LEAST_PERCENT = 10;

const wideWindow = matchMedia("(min-width: 1700px)");
const isSideBySide = () => viewOf("layout") === "columns" || (viewOf("layout") !== "rows" && wideWindow.matches);

/** @param {number} percent */
function snap(percent) {
  if (Number.isNaN(percent)) return DEFAULT_PERCENT;
  if (percent < LEAST_PERCENT) return 0;
  return percent > 100 - LEAST_PERCENT ? 100 : Math.round(percent);
}

const percentInView = () => snap(parseFloat(viewOf("split")));

/** @param {number} percent */
const resize = (percent) =>
  changeView({ split: percent === DEFAULT_PERCENT ? "" : String(percent) }, { isMinor: true });

function turn() {
  const other = isSideBySide() ? "rows" : "columns";
  changeView({ layout: isSideBySide() === wideWindow.matches ? other : "" }, { isMinor: true });
}

/** @param {KeyboardEvent} event */
function press(event) {
  const step = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1, Home: -100, End: 100 }[event.key];
  if (step === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  const percent = percentInView();
  resize(snap(percent + step * (percent % 100 === 0 ? LEAST_PERCENT : KEY_STEP_PERCENT)));
}

/**
 * @template Scene
 * @typedef {{ element: HTMLElement, draw: (scene: Scene) => void | Promise<void> }} Part
 */

/**
 * @template Scene
 * @param {Part<Scene>} first @param {Part<Scene>} second
 * @param {() => boolean} isFirstAlone whether what the first shows has no use for the second
 */
export function makeSplit(first, second, isFirstAlone = () => false) {
  const label = "Drag to resize the panes. A double click resets them";
  const bar = element("div", { role: "separator", tabindex: "0", "aria-label": label, title: label });
  const sides = [first, second].map((part) => element("div", { class: "side" }, part.element));
  const split = element("div", { class: "split" }, sides[0], bar, sides[1]);
  const turnButton = element("button", { id: "layout", title: "Put the panes side by side, or one above the other" });

  /** @param {number} wanted */
  function arrange(wanted) {
    const percent = isFirstAlone() ? 100 : wanted;
    bar.hidden = turnButton.disabled = isFirstAlone();
    split.classList.toggle("columns", isSideBySide());
    turnButton.textContent = isSideBySide() ? "Stack panes" : "Side by side";
    bar.setAttribute("aria-orientation", isSideBySide() ? "vertical" : "horizontal");
    bar.setAttribute("aria-valuenow", String(percent));
    [percent, 100 - percent].forEach((room, i) => {
      sides[i].style.flexGrow = String(room);
      sides[i].hidden = room === 0;
    });
  }

  bar.onpointerdown = (down) => {
    if (down.button !== 0) return;
    bar.setPointerCapture(down.pointerId);
    bar.onpointermove = ({ clientX, clientY }) => {
      const { left, top, width, height } = split.getBoundingClientRect();
      arrange(snap(100 * (isSideBySide() ? (clientX - left) / width : (clientY - top) / height)));
    };
  };
  bar.onlostpointercapture = () => {
    bar.onpointermove = null;
    resize(Number(bar.getAttribute("aria-valuenow")));
  };
  bar.ondblclick = () => resize(DEFAULT_PERCENT);
  bar.onkeydown = press;
  turnButton.onclick = turn;
  wideWindow.addEventListener("change", () => arrange(percentInView()));
  bindKey("m", () => {
    if (isFirstAlone()) return;
    const whole = sides[1].contains(document.activeElement) ? 0 : 100;
    resize(percentInView() % 100 === 0 ? DEFAULT_PERCENT : whole);
  });
  listKeys("Anywhere", [["m", "Give the current pane all the room, or give it back"]]);

  return {
    element: split,
    turnButton,
    revealFirst() {
      if (percentInView() === 0) resize(DEFAULT_PERCENT);
    },
    /** @param {Scene} scene */
    async draw(scene) {
      arrange(percentInView());
      await Promise.all([first, second].map((part, i) => sides[i].hidden || part.draw(scene)));
    },
  };
}
