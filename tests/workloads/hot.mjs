// Spends its time in one optimised function.
function hotLoop(rounds) {
  let value = 1;
  for (let i = 0; i < rounds; i++) {
    value = (Math.imul(value, 31) + i) | 0; // the hot line
  }
  return value;
}

for (let i = 0; i < 3000; i++) hotLoop(10000);
console.log("ready");
for (const end = Date.now() + 120000; Date.now() < end; ) hotLoop(1000000);
