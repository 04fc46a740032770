// A loop that V8 compiles, for Deno.
function work(s) {
  for (let i = 0; i < 100000; i++) s = (s * 31 + i) & 0xffff;
  return s;
}

let s = work(1);
console.log("ready");
while (s >= 0) s = work(s);
