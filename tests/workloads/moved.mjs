// A named function and an anonymous one, for a diff to find again after they have moved.

function work(s) {
  for (let i = 0; i < 1e6; i++) s = (Math.imul(s, 1664525) + 1013904223) | 0;
  return s;
}

const steps = Array.of(work, (s) => {
  for (let i = 0; i < 1e6; i++) s = (Math.imul(s, 22695477) + 1) | 0;
  return s;
});

let value = 1;
for (let round = 0; performance.now() < 120000; round++) {
  for (const step of steps) value = step(value);
  if (round === 10) console.log("ready");
}
