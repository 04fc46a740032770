// What the page's tests share. They run in the browser that $BROWSER names, on the profiles that record-profiles has
// left in $PROFILES, and make their pages with the hotasmctl on the PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { after, test } from "node:test";
import puppeteer from "puppeteer-core";

const PATIENCE_MS = 120_000;
const pages = mkdtempSync(`${tmpdir()}/hotasm-pages.`);
const outputs = new Map();
const urls = new Map();

/** What hotasmctl prints when it is run beside the profiles. */
export function hotasmctl(...words) {
  const key = words.join("\0");
  const options = { cwd: process.env.PROFILES, encoding: "utf8", maxBuffer: 1 << 30, stdio: "pipe" };
  if (!outputs.has(key)) outputs.set(key, execFileSync("hotasmctl", words, options));
  return outputs.get(key);
}

/** The JSON report of a profile, such as "java". */
export const report = (name, ...flags) => JSON.parse(hotasmctl("report", `${name}.hotasm`, "--format=json", ...flags));

/** The share of a row of a JSON report, as the page prints it. */
export const share = (row, whole, event = 0) =>
  `${(100 * (row.weight[event] / whole.events[event].count)).toFixed(2)}%`;

/** The URL of the page that a command of hotasmctl writes. */
export function pageOf(...words) {
  const key = words.join("\0");
  if (!urls.has(key)) {
    const path = `${pages}/${urls.size}.html`;
    writeFileSync(path, hotasmctl(...words, "--format=html"));
    urls.set(key, `file://${path}`);
  }
  return urls.get(key);
}

function launch() {
  const isFirefox = process.env.BROWSER === "firefox";
  const names = isFirefox ? "command -v firefox-esr || command -v firefox" : "command -v chromium";
  return puppeteer.launch({
    browser: isFirefox ? "firefox" : "chrome",
    executablePath: execFileSync("sh", ["-c", names], { encoding: "utf8" }).trim(),
    args: isFirefox ? [] : ["--disable-gpu", ...(process.getuid() === 0 ? ["--no-sandbox"] : [])],
    // Firefox is slow to report each module as a request, so only Chromium watches for requests.
    networkEnabled: !isFirefox,
    timeout: PATIENCE_MS,
    protocolTimeout: PATIENCE_MS,
  });
}

const browser = await launch();
// One tab serves all tests, since a new one costs more than most of them.
const page = await browser.newPage();
const complaints = [];
page.setDefaultTimeout(PATIENCE_MS);
page.on("console", (message) => complaints.push(message.text()));
page.on("pageerror", (error) => complaints.push(error.message));
page.on(
  "request",
  (request) => /^(data:|about:|blob:)/.test(request.url()) || isOurs(request) || complaints.push(request.url()),
);
const isOurs = (request) => [...urls.values()].includes(request.url().split("#")[0]);

after(async () => {
  await browser.close();
  rmSync(pages, { recursive: true });
});

/** Waits until the page has drawn its view. */
export const settled = () => page.waitForSelector('body[aria-busy="false"]');

/** Opens a page afresh, with a view such as { tab: "flame" } in its URL. */
export async function open(url, view = {}) {
  await page.goto("about:blank");
  await page.goto(`${url}#${new URLSearchParams(view)}`);
  await settled();
}

/** Opens the page of a profile, such as "java". */
export const openReport = (name, view, ...flags) => open(pageOf("report", `${name}.hotasm`, ...flags), view);

/** Gives the open page another view, as a link would, but with no limit on how often. */
export async function go(view) {
  const show = (hash) => (history.replaceState(null, "", hash), dispatchEvent(new Event("popstate")));
  await page.evaluate(show, `#${new URLSearchParams(view)}`);
  await settled();
}

/** Like openReport, but cheaper: it keeps the page if that is open already. For tests that only read. */
export function showReport(name, view = {}) {
  return page.url().split("#")[0] === pageOf("report", `${name}.hotasm`) ? go(view) : openReport(name, view);
}

/** The view in the URL. */
export const viewOf = async () =>
  Object.fromEntries(new URLSearchParams((await page.evaluate(() => location.hash)).slice(1)));

export const textOf = (selector) => page.$eval(selector, (found) => found.textContent);

/** The first rows of a grid, each an object from a column's title to its text, with the whole name as `name`. */
export function readGrid(label, most = 100) {
  const read = (grid, most) => {
    const titles = [...grid.querySelectorAll('[role="columnheader"]')].map((header) => header.textContent);
    const count = Math.min(most, grid.getAttribute("aria-rowcount") - 1);
    const rows = [];
    const scroll = (top) => ((grid.scrollTop = top), grid.dispatchEvent(new Event("scroll")));
    const before = grid.scrollTop;
    for (let top = 0; top < 20 * count; top += Math.max(grid.clientHeight, 20)) {
      scroll(top);
      for (const row of grid.querySelectorAll(".rows .row"))
        rows[row.getAttribute("aria-rowindex") - 2] = {
          ...Object.fromEntries([...row.children].map((cell, i) => [titles[i], cell.textContent])),
          name: row.querySelector(".name")?.title,
          isCurrent: row.getAttribute("aria-selected") === "true",
        };
    }
    scroll(before);
    return rows.slice(0, count);
  };
  return page.$eval(`.grid[aria-label="${label}"]`, read, most);
}

/** A test, which also fails if the page logs anything or makes a request. `body` gets Puppeteer's page. */
export function pageTest(name, body) {
  test(name, async () => {
    complaints.length = 0;
    await page.setViewport({ width: 1280, height: 900 });
    try {
      await body(page);
    } finally {
      assert.deepEqual(complaints, []);
    }
  });
}
