// A worker spends its time in one function that is inlined in another, while the main thread rests.
import { writeSync } from "node:fs";
import { Worker, isMainThread } from "node:worker_threads";

function mixé(value, i) {
  return (Math.imul(value, 31) / (i | 1)) | 0; // the inlined line
}

const hot = {};
hot.loop = function (rounds) {
  let value = 1;
  for (let i = 0; i < rounds; i++) {
    value = mixé(value + i, i); // the calling line
  }
  return value;
};

if (isMainThread) {
  new Worker(new URL(import.meta.url));
} else {
  for (let i = 0; i < 1000; i++) hot.loop(5000);
  writeSync(1, "ready\n");
  for (;;) hot.loop(100000);
}
