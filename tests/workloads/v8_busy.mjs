// Spends its time in a regular expression, in WebAssembly and in short calls, about a third in each. With the argument
// "lines" it runs two loops, of which the first makes three times as many rounds.

// (func (export "count") (param i32) (loop (br_if 0 (local.tee 0 (i32.sub (local.get 0) (i32.const 1))))))
const body = [0, 3, 64, 32, 0, 65, 1, 107, 34, 0, 13, 0, 11, 11];
const sections = [
  [1, 5, 1, 96, 1, 127, 0],
  [3, 2, 1, 0],
  [7, 9, 1, 5, ...Buffer.from("count"), 0, 0],
  [10, body.length + 2, 1, body.length, ...body],
];
const binary = Uint8Array.from([...Buffer.from("\0asm\x01\0\0\0"), ...sections.flat()]);
const { count } = new WebAssembly.Instance(new WebAssembly.Module(binary)).exports;

const text = "ab".repeat(400);
const shapes = Array.from({ length: 8 }, (_, i) => ({ [`field${i}`]: i, next: new Function("n", `return n + ${i}`) }));

function inRegExp() {
  return /(a|b)*c/.test(text);
}

function inWasm() {
  count(100000);
}

// Neither the loads nor the calls can be inlined, so most samples fall in builtins, prologues and epilogues.
function inCalls() {
  let sum = 0;
  for (let i = 0; i < 9999; i++) sum = shapes[i & 7].next(sum);
  return sum;
}

function repeat(work) {
  for (const end = Date.now() + 7; Date.now() < end; ) work();
}

function inLines(n) {
  let sum = 0;
  for (let i = 3 * n; i > 0; i--) sum ^= i; // long
  for (let i = n; i > 0; i--) sum ^= i; // short
  return sum;
}

console.log("ready");
while (process.argv[2] === "lines") inLines(9999);
for (;;) [inRegExp, inWasm, inCalls].forEach(repeat);
