// The source lines of a method, each with its share. Without their text, it lists their places.
import { HEADING } from "model/code_lines.js";
import { profile } from "model/profile.js";
import { loopText, placeLabel, placeText, shareText } from "panes/code_words.js";
import { element, heat, nameLabel } from "ui/dom.js";
import { Grid } from "ui/grid.js";

/**
 * @import { Line } from "model/code_lines.js"
 * @import { Sums } from "model/sums.js"
 */

/** @param {Line} line */
function textCell(line) {
  const { name, shortName } = profile.methods;
  if (line.line === HEADING) return nameLabel(shortName[line.method], `${name[line.method]} ${line.file.name}`.trim());
  const loops = element("span", { class: "loop-mark", title: line.loops.map(loopText).join("\n") });
  loops.append(line.loops.length > 0 ? "↻" : "");
  if (line.text === undefined)
    return element("span", { class: "line" }, loops, placeLabel(placeText(line), placeText(line)));
  const number = element("span", { class: "line-number" }, String(line.line));
  const text = element("span", { class: "line-text", title: `${placeText(line)}: ${line.text.trim()}` }, line.text);
  return element("span", { class: "line" }, loops, number, " ", text);
}

/**
 * @param {(line: Line) => void} onChoose
 * @param {(line: Line) => void} onEnter
 */
export function makeSourceView(onChoose, onEnter) {
  /** @type {Sums} */
  let sums;
  let most = 0;
  /** @type {Line[]} */
  let linked = [];

  /** @param {"self" | "total"} figure @returns {(line: Line) => string} */
  const shareCell = (figure) => (line) =>
    (line.isApproximate && line.share[figure] > 0 ? "~" : "") + shareText(line.share[figure], sums);

  /** @type {Grid<Line>} */
  const grid = new Grid({
    label: "Source lines",
    columns: [
      { title: "Self", width: "58px", className: "number", cell: shareCell("self") },
      { title: "Total", width: "58px", className: "number", cell: shareCell("total") },
      { title: "Source", width: "minmax(0, 1fr)", className: "text", cell: textCell },
    ],
    decorate(line, made) {
      const [self, total] = /** @type {HTMLElement[]} */ ([...made.children]);
      made.classList.toggle("heading", line.line === HEADING);
      if (line.line !== HEADING && line.share.total > 0) {
        heat(self, line.share.self / most);
        heat(total, line.share.total / most);
      }
    },
    onSight: (made) => made.forEach((row, index) => row.classList.toggle("linked", linked.includes(grid.rows[index]))),
    onChoose,
    onKey(line, { key }) {
      if (key === "Enter") onEnter(line);
      return key === "Enter";
    },
  });
  grid.element.classList.add("source");
  grid.headers[0].title =
    "In the line's own instructions. A line of yours also has the library code that is inlined at it";
  grid.headers[1].title = `With all that is inlined at the line${profile.hasStacks ? ", and all that it calls" : ""}`;

  return {
    grid,

    /** @param {Line[]} lines @param {Sums} shownSums */
    show(lines, shownSums) {
      sums = shownSums;
      most = lines.reduce((most, { line, share }) => (line === HEADING ? most : Math.max(most, share.total)), 0);
      const digits = lines.reduce((most, { line }) => Math.max(most, String(line).length), 0);
      grid.element.style.setProperty("--digits", String(digits));
      grid.setRows(lines);
    },

    /** @param {Line | undefined} current @param {Line[]} others they are highlighted too */
    point(current, others) {
      linked = others.filter(({ line }) => line !== HEADING);
      grid.select(current ? grid.rows.indexOf(current) : -1, "center");
    },
  };
}
