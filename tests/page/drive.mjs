// Uses page.html as a reader would, and holds it against hotasmctl's JSON. Usage: drive.mjs jvm|hostile|large
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const run = (...words) => execFileSync(words[0], words.slice(1), { encoding: "utf8", maxBuffer: 1 << 30 });
const report = (...flags) => JSON.parse(run("hotasmctl", "report", "saved.hotasm", "--format=json", ...flags));
const share = (row, whole) => `${((100 * row.weight[0]) / whole.events[0].count).toFixed(2)}%`;

async function showsTheNumbersOf(page, expected) {
  assert.match(await page.textContent("#summary"), new RegExp(`^${expected.events[0].samples} samples`));
  const cells = await page.locator("#methods tbody tr").first().locator("td").allTextContents();
  const method = expected.methods.find((row) => row.method === cells.at(-2) && row.source === cells.at(-1));
  assert.deepEqual([cells[0], Number(cells.at(-3))], [share(method, expected), expected.methods[0].samples[0]]);
}

async function jvm(page) {
  await showsTheNumbersOf(page, report());
  const frame = page.locator('#flame button[title^="demo.Sum::total(int[])"]').first();
  const wholeWidth = (await page.locator("#flame").boundingBox()).width;
  assert.ok((await frame.boundingBox()).width < 0.9 * wholeWidth);
  await frame.click();
  assert.ok((await frame.boundingBox()).width > 0.99 * wholeWidth);
  assert.match(await page.textContent("#listing h3"), /level 4, demo.Sum::total\(int\[\]\)/);
  await page.keyboard.press("ArrowUp");
  await page.keyboard.press("Enter");
  assert.match(await page.getAttribute("#flame :focus", "title"), /^demo.Sum::main/);
  await page.keyboard.press("Escape");

  const box = await page.locator("#timeline").boundingBox();
  await page.mouse.move(box.x + 0.25 * box.width, box.y + 20);
  await page.mouse.down();
  await page.mouse.move(box.x + 0.6 * box.width, box.y + 20, { steps: 4 });
  await page.mouse.up();
  const range = [`--from=${await page.inputValue("#from")}`, `--to=${await page.inputValue("#to")}`];
  const part = report(...range);
  assert.ok(part.events[0].samples < 0.6 * report().events[0].samples);
  await showsTheNumbersOf(page, part);

  await page.locator("#methods td button", { hasText: part.regions[0].method }).first().click();
  const hottest = part.regions[0].instructions.reduce((a, b) => (b.weight[0] > a.weight[0] ? b : a));
  const cells = await page.locator("#listing tr", { hasText: hottest.address }).locator("td").allTextContents();
  assert.deepEqual([cells[0], cells[3].split("  ; ")[0]], [share(hottest, part), hottest.text]);
  assert.match(await page.textContent("#listing"), /↗[^]*inlined in demo.Sum::total|inlined in demo.Sum::total[^]*↗/);
  for (const colorScheme of process.env.SCREENSHOTS ? ["light", "dark"] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({ path: `${process.env.SCREENSHOTS}/${colorScheme}.png` });
  }

  await page.selectOption("#thread", { index: 1 });
  await showsTheNumbersOf(page, report(...range, `--thread=${report().threads[0].tid}`));
  await page.fill("#search", "long[]");
  assert.ok((await page.locator("#flame .found").count()) > 0);
  await page.fill("#search", "");
  await page.locator("#methods th button", { hasText: "Method" }).click();
  const names = await page.locator("#methods td button").allTextContents();
  assert.deepEqual(names, [...names].sort());
}

async function hostile(page) {
  assert.ok((await page.textContent("#methods")).includes(report().methods[0].method));
  assert.ok((await page.textContent("#thread")).includes("</script><img"));
  assert.equal(await page.locator("img").count(), 0);
}

async function large(page) {
  await showsTheNumbersOf(page, report());
  const loaded = await page.evaluate(() => performance.getEntriesByType("navigation")[0].loadEventEnd);
  const redrawn = await page.evaluate(() => {
    const start = performance.now();
    document.getElementById("reset").click();
    document.body.getBoundingClientRect();
    return performance.now() - start;
  });
  console.log(`opened in ${loaded.toFixed(0)} ms, and filtered in ${redrawn.toFixed(0)} ms`);
}

const browser = await chromium.launch({ executablePath: run("sh", "-c", "command -v chromium").trim() });
try {
  const page = await browser.newPage({ viewport: { width: 1360, height: 900 } });
  const complaints = [];
  const url = `file://${process.cwd()}/page.html`;
  page.on("console", (message) => complaints.push(message.text()));
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("request", (request) => request.url() === url || complaints.push(request.url()));
  await page.goto(url);
  assert.deepEqual(complaints, []);
  await { jvm, hostile, large }[process.argv[2]](page);
  assert.deepEqual(complaints, []);
} finally {
  await browser.close();
}
