// The page of a diff: the verdict at the top, and below it what accounts for the change and one method's instructions.
import { makeChangesPane } from "diff/changes.js";
import { flamePane } from "diff/flame.js";
import { listingPane } from "diff/listing.js";
import { diff, readChoice } from "diff/model.js";
import { evidence, verdict } from "diff/verdict.js";
import { runPage } from "ui/app.js";
import { element } from "ui/dom.js";
import { makeHeader } from "ui/header.js";
import { makeSplit } from "ui/split.js";
import { makeTabs } from "ui/tabs.js";

const NO_LINES = "Build with debug information (-g), or run a JVM with -XX:+DebugNonSafepoints.";

const methods = makeChangesPane("methods", diff.methods, "Method", "Neither side has samples.");
const sources = makeChangesPane("sources", diff.sources, "File or JIT tier", "Neither side has samples.");
const overviews = makeTabs("tab", [
  ...(diff.isDiffuse ? [sources, methods] : [methods, sources]),
  makeChangesPane(
    "own-lines",
    diff.ownLines,
    "Line",
    `No sample has an exact line in your own code. Name its folder with --source-root. ${NO_LINES}`,
  ),
  makeChangesPane("lines", diff.lines, "Line", `No sample has an exact line. ${NO_LINES}`),
  flamePane,
]);
overviews.bindDigits();
const split = makeSplit(overviews, listingPane);

const title = `${diff.verdict.headline}: ${diff.verdict.finding}`;
const warnings = diff.warnings.map(({ side, message }) => (side ? `(${side}) ${message}` : message));
const header = makeHeader(title, verdict, warnings, evidence);
header.classList.add("diff", diff.verdict.tone);
header.querySelector("#theme")?.before(split.turnButton);
// Those about the comparison qualify the verdict.
header.querySelector("#warnings")?.toggleAttribute(
  "open",
  diff.warnings.some(({ side }) => !side),
);

runPage(title, [header, element("main", {}, split.element)], () => split.draw(readChoice()));
