import assert from "node:assert/strict";
import { openReport, pageTest, readGrid, report, share } from "./browser.mjs";

pageTest("the methods' totals are the report's", async () => {
  await openReport("java");
  const expected = report("java");
  const rows = await readGrid("Methods");
  assert.ok(rows.length > 3);
  for (const row of rows)
    assert.equal(
      row.Total,
      share(
        expected.totals.find(({ method }) => method === row.name),
        expected,
      ),
    );
});
