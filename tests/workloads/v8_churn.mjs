// Keeps making functions, runs each batch for a moment, and drops it. A function is named after the builtin that calls
// it, so a stack shows whether it got another's name. Needs --expose-gc. With "workers", each batch has a new worker.
import { Worker, isMainThread, workerData } from "node:worker_threads";

const callers = ["map", "filter", "some", "find", "findIndex", "forEach", "reduce"];
const items = new Array(200).fill(1);
let made = 0;

function runBatch(caller, milliseconds) {
  const body = "let v = 1; for (let i = 0; i < 300; i++) v = (Math.imul(v, 31) + i) | 0; return v === 0.5;";
  const functions = Array.from({ length: 8 }, () => (0, eval)(`(function by_${caller}_${made++}() { ${body} })`));
  const call = (0, eval)(`(items, f) => Reflect.apply(items.${caller}, items, [f]) // ${made}`);
  for (const end = Date.now() + milliseconds; Date.now() < end; ) for (const f of functions) call(items, f);
}

if (!isMainThread) {
  runBatch(workerData, 60);
} else {
  console.log("ready");
  for (let round = 0, collected = 0; ; round++) {
    const caller = callers[round % callers.length];
    if (process.argv[2] === "workers") {
      await new Promise((resolve) => new Worker(new URL(import.meta.url), { workerData: caller }).on("exit", resolve));
      continue;
    }
    runBatch(caller, 20);
    if (Date.now() - collected < 190) continue;
    collected = Date.now();
    globalThis.gc();
  }
}
