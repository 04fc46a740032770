// The page of one profile: filters at the top, a choice of overviews below them, and then the chosen method's code.
import { profile } from "model/profile.js";
import { readScene } from "model/scene.js";
import { methodsPane } from "panes/methods.js";
import { runPage } from "ui/app.js";
import { element } from "ui/dom.js";
import { makeTabs } from "ui/tabs.js";

const { id, name, command, pid } = profile.trial;
const title = `${command} (pid ${pid}), trial ${name || id}`;

const overviews = makeTabs("tab", [methodsPane]);
const parts = [overviews];

let scene = readScene();
runPage(
  title,
  [element("header", {}, element("h1", {}, title)), element("main", {}, ...parts.map((part) => part.element))],
  () => {
    scene = readScene(scene);
    return Promise.all(parts.map((part) => part.draw(scene)));
  },
);
