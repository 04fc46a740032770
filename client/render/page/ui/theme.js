// Light or dark. The choice is the reader's and not part of a view, so the browser keeps it, and links do not carry it.
import { element } from "ui/dom.js";

const STORAGE_KEY = "hotasm-theme";
const preference = matchMedia("(prefers-color-scheme: dark)");

/** @type {(() => void)[]} */
const listeners = [];

/**
 * A browser that blocks cookies throws at any use of its storage. The choice then lasts only until a reload.
 * @template Result @param {() => Result} use
 */
function tryStorage(use) {
  try {
    return use();
  } catch {
    return null;
  }
}

let choice = tryStorage(() => localStorage.getItem(STORAGE_KEY));
const isDark = () => (choice ? choice === "dark" : preference.matches);

export const themeButton = element("button", { id: "theme", title: "Change the theme" });

function apply() {
  document.documentElement.dataset.theme = isDark() ? "dark" : "light";
  themeButton.textContent = isDark() ? "Light" : "Dark";
  for (const listener of listeners) listener();
}

/** For what is painted on a canvas, which no style sheet reaches. @param {() => void} listener */
export function onThemeChange(listener) {
  listeners.push(listener);
}

themeButton.onclick = () => {
  const wanted = isDark() ? "light" : "dark";
  choice = wanted;
  // Choosing the system's theme goes back to following the system.
  if (isDark() === preference.matches) choice = null;
  tryStorage(() => (choice ? localStorage.setItem(STORAGE_KEY, wanted) : localStorage.removeItem(STORAGE_KEY)));
  apply();
};
preference.onchange = apply;
apply();
