// The page of one profile: filters at the top, and below them a choice of overviews and the chosen method's code.
import { profile } from "model/profile.js";
import { readScene } from "model/scene.js";
import { callTreePane } from "panes/call_tree.js";
import { codePane } from "panes/code.js";
import { filters } from "panes/filters.js";
import { flamePane } from "panes/flame.js";
import { jobsPane } from "panes/jobs.js";
import { methodsPane } from "panes/methods.js";
import { searchBox } from "panes/search.js";
import { notes, summary } from "panes/summary.js";
import { threadsPane } from "panes/threads.js";
import { timeline } from "panes/timeline.js";
import { runPage } from "ui/app.js";
import { element } from "ui/dom.js";
import { makeHeader } from "ui/header.js";
import { makeSplit } from "ui/split.js";
import { makeTabs } from "ui/tabs.js";
import { viewOf } from "ui/view.js";

const { id, name } = profile.trial;
const title = `${profile.target}, trial ${name || id}`;

const overviews = makeTabs("tab", [methodsPane, callTreePane, flamePane, threadsPane, jobsPane]);

const split = makeSplit(overviews, codePane, () => [threadsPane.id, jobsPane.id].includes(viewOf("tab")));
overviews.bindDigits(split.revealFirst);

const tools = [filters, searchBox];

const header = makeHeader(
  title,
  summary.element,
  profile.warnings,
  element("div", { class: "tools" }, ...tools.map((tool) => tool.element)),
  element("div", { class: "annotated" }, timeline.element, notes.element),
);
header.querySelector("#theme")?.before(split.turnButton);
// With no samples, the reason is all that the page has to tell.
header.querySelector("#warnings")?.toggleAttribute("open", profile.counts.bucket.length === 0);

let scene = readScene();
runPage(title, [header, element("main", {}, split.element)], () => {
  scene = readScene(scene);
  return Promise.all([summary, notes, ...tools, timeline, split].map((part) => part.draw(scene)));
});
