// Comes to rest under frames of every kind, on the main thread and on a worker. Each prints its Error.stack as JSON,
// and then waits, from the same line. Usage: v8_rest.mjs ADDON
import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import { Worker, isMainThread } from "node:worker_threads";

const throughAddon = createRequire(import.meta.url)(process.argv[2]);
const cell = new Int32Array(new SharedArrayBuffer(4));

Error.stackTraceLimit = Infinity;
Error.prepareStackTrace = (_, sites) =>
  sites
    .filter((site) => site.getFileName() && !site.isAsync())
    .map((site) => ({ file: site.getFileName(), line: site.getLineNumber() }));

function rest() {
  Atomics.wait(cell, 0, writeSync(1, `ready ${JSON.stringify(new Error().stack)}\n`) & 0);
}

function inlined(callback) {
  return callback() + 1;
}

function optimized(callback) {
  return inlined(callback) * 2;
}

function warm(callback) {
  let sum = 0;
  for (let i = 0; i < 20; i++) sum += i;
  return sum + callback();
}

class Constructed {
  constructor() {
    JSON.stringify({ toJSON: () => throughAddon(rest) });
  }
}

function* generator() {
  yield [1].map(() => new Constructed());
}

const accessor = {
  get value() {
    return generator().next();
  },
};

function main() {
  const callbacks = [() => 1, () => 2];
  for (let i = 0; i < 40; i++) warm(callbacks[i & 1]);
  for (const end = Date.now() + 50; Date.now() < end; ) for (let i = 0; i < 9999; i++) optimized(callbacks[i & 1]);
  optimized(() => warm(() => accessor.value));
}

if (isMainThread) new Worker(new URL(import.meta.url), { argv: [process.argv[2]] }).on("online", main);
else setImmediate(main);
