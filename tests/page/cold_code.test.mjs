// Windows of cold code in the pane with a method's instructions.
import assert from "node:assert/strict";
import { openReport, pageTest, readGrid, report, textOf } from "./browser.mjs";

pageTest("a window of cold code has the instructions of the report, and says that it is not whole", async () => {
  const { regions } = report("cold", "--method=cold_*");
  const cold = regions.find(({ detail }) => detail.includes("near its samples"));
  const all = regions.filter(({ method }) => method === cold.method).flatMap(({ instructions }) => instructions);
  const known = new Set(all.map(({ text }) => text.replace(/\s+/g, " ")));
  await openReport("cold", { method: cold.method });
  const rows = await readGrid("Instructions");
  assert.ok(rows.length > 5);
  for (const row of rows) {
    const shown = Object.values(row).join(" ").replace(/\s+/g, " ");
    assert.ok(
      [...known].some((text) => shown.includes(text)),
      shown,
    );
  }
  assert.match(await textOf("section.code"), /Only a window around some samples\..*--whole-code/);
});
