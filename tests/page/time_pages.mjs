// Times pages in Chromium, in turn, for the benchmark. For each name it prints a list of [milliseconds to open,
// milliseconds to filter], as JSON. Usage: time_pages.mjs ROUNDS '{"NAME": "URL"}'
import { execFileSync } from "node:child_process";
import puppeteer from "puppeteer-core";

const PAUSE_MS = 300;

/** Runs in the page before its scripts. Today's page says when it is busy; the released one draws without a pause. */
function watch() {
  const isBusy = () => !document.getElementById("data") && document.body.getAttribute("aria-busy") !== "false";
  window.painted = async () => {
    while (isBusy())
      await new Promise((resolve) => new MutationObserver(resolve).observe(document.body, { attributes: true }));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now();
  };
  window.opened = new Promise((resolve) => addEventListener("load", () => resolve(window.painted())));
}

/** Runs in the page. */
async function filterFrom(seconds) {
  const summary = () => document.querySelector("header").textContent;
  const [before, start] = [summary(), performance.now()];
  if (document.getElementById("data")) {
    document.getElementById("from").value = seconds;
    document.getElementById("from").dispatchEvent(new Event("change"));
  } else {
    (await import("ui/view.js")).changeView({ from: String(seconds) });
  }
  const end = await window.painted();
  if (summary() === before) throw new Error("the filter changed nothing");
  return end - start;
}

async function measure(browser, url) {
  const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
  const page = await browser.newPage();
  await page.setViewport({ width: 1920, height: 1080 });
  await page.evaluateOnNewDocument(watch);
  await pause();
  await page.goto(url);
  const open = await page.evaluate(() => window.opened);
  const filters = [];
  for (const seconds of [1, 2, 3]) {
    await pause();
    filters.push(await page.evaluate(filterFrom, seconds));
  }
  await page.close();
  return [open, filters.reduce((sum, time) => sum + time) / filters.length];
}

const urls = Object.entries(JSON.parse(process.argv[3]));
const times = Object.fromEntries(urls.map(([name]) => [name, []]));
const browser = await puppeteer.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: process.getuid() === 0 ? ["--no-sandbox"] : [],
});
try {
  for (let round = 0; round < Number(process.argv[2]); round++)
    for (const [name, url] of urls) times[name].push(await measure(browser, url));
} finally {
  await browser.close();
}
console.log(JSON.stringify(times));
