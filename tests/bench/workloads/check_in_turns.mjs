// Takes turns at having TypeScript check a few declarations, and prints the ns of each. A line "N" asks for N turns,
// and "profiled" for one under V8's own profiler, with the settings of "node --cpu-prof".
import { Session } from "node:inspector";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const ts = createRequire(import.meta.url)("typescript");
const library = ts.getDefaultLibFilePath({}).replace("lib.d.ts", "lib.es5.d.ts");
const session = new Session();

function timeOf(turns) {
  const start = process.hrtime.bigint();
  for (let turn = 0; turn < turns; turn++)
    ts.getPreEmitDiagnostics(ts.createProgram([library], { strict: true, noLib: true, types: [] }));
  return process.hrtime.bigint() - start;
}

function profiledTime() {
  session.connect();
  session.post("Profiler.enable");
  session.post("Profiler.start");
  const elapsed = timeOf(1);
  session.post("Profiler.stop");
  session.disconnect();
  return elapsed;
}

console.log("ready");
for await (const line of createInterface({ input: process.stdin }))
  console.log(String(line === "profiled" ? profiledTime() : timeOf(Number(line))));
