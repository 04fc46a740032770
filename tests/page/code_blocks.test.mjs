// What model/code.js decodes from the page's blocks, against the JSON report.
import assert from "node:assert/strict";
import { openReport, pageTest, report } from "./browser.mjs";

/** Runs in the page, and gives its listed codes in the terms of the JSON report. */
async function readCodes(pattern) {
  const { loadCode } = await import("model/code.js");
  const { profile } = await import("model/profile.js");
  const names = profile.methods.name;
  const chainOf = (frame) =>
    frame ? [[names[frame.method], frame.file.name, frame.line], ...chainOf(frame.parent)] : [];
  const codes = [];
  for (const [row, method] of profile.codes.method.entries()) {
    if (!names[method].includes(pattern)) continue;
    const { address, detail, instructions, loops } = await loadCode(row);
    const hex = (offset) => `0x${(address + BigInt(offset)).toString(16)}`;
    const isIn = (loop, inner) => inner !== null && (inner === loop || isIn(loop, inner.outer));
    if (instructions.length === 0) continue;
    codes.push({
      key: [names[method], profile.codes.source[row], detail, hex(0)].join(),
      rows: instructions.map(({ offset, length, text, frame }) => [hex(offset), length, text, chainOf(frame)]),
      notes: instructions.map(({ comment, annotation, symbol, callee, target }) => ({
        comment,
        annotation,
        symbol,
        callee: names[callee],
        target: target < 0 ? undefined : hex(target),
      })),
      loops: loops.map((loop) => ({
        facts: [
          hex(loop.header),
          loop.depth,
          loop.instructions,
          loop.loads,
          loop.stores,
          loop.vectorBits,
          chainOf(loop.frame),
        ],
        body: instructions.filter((instruction) => isIn(loop, instruction.loop)).map(({ offset }) => hex(offset)),
      })),
    });
  }
  return codes;
}

const chainOf = (frames = []) => frames.map(({ method, file, line }) => [method, file.split("/").at(-1), line]);

function checkNotes(note, { text, comment }) {
  assert.ok(comment.includes(note.annotation) && comment.includes(note.symbol));
  assert.doesNotMatch(note.comment, /from this call|from all callers/);
  if (note.target) assert.ok(text.endsWith(note.target));
  if (note.callee) assert.ok(comment.includes(note.callee.split("(")[0]));
}

function checkLoops(code, region, all) {
  const addresses = new Set(code.rows.map(([address]) => address));
  const loops = all.filter(
    (loop) => loop.method === region.method && loop.detail === region.detail && addresses.has(loop.header),
  );
  assert.equal(code.loops.length, loops.length);
  for (const loop of loops) {
    const { facts, body } = code.loops.find(({ facts }) => facts[0] === loop.header && facts[1] === loop.depth);
    assert.deepEqual(facts.slice(2), [
      loop.instructions,
      loop.loads,
      loop.stores,
      loop.vector_bits,
      chainOf(loop.frames),
    ]);
    const inside = region.instructions.filter(({ address }) => body.includes(address));
    assert.equal(
      inside.reduce((sum, { samples }) => sum + samples[0], 0),
      loop.samples[0],
    );
  }
}

for (const [name, pattern] of [
  ["java", "demo.Sum"],
  ["native", "("],
  ["javac", "Symbol"],
])
  pageTest(`the instructions and loops of ${name} are the report's`, async (page) => {
    await openReport(name, {}, "--method", pattern);
    const expected = report(name, "--method", pattern, "--top", "100000");
    const codes = await page.evaluate(readCodes, pattern);
    let wholeCodes = 0;
    for (const region of expected.regions) {
      if (!region.method.includes(pattern) || region.instructions.length === 0) continue;
      const key = [region.method, region.source, region.detail, region.instructions[0].address].join();
      const code = codes.find((code) => code.key === key);
      assert.deepEqual(
        code.rows,
        region.instructions.map(({ address, bytes, text, frames }) => [
          address,
          bytes.length / 2,
          text,
          chainOf(frames),
        ]),
      );
      code.notes.forEach((note, row) => checkNotes(note, region.instructions[row]));
      checkLoops(code, region, expected.loops);
      wholeCodes++;
    }
    assert.ok(wholeCodes > 0);
    if (name === "javac") assert.ok(codes.some(({ notes }) => notes.some(({ callee }) => callee)));
  });
