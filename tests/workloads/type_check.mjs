// Has TypeScript's compiler check its own declarations, over and over, or until the file in its argument exists.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const ts = require("typescript");
const declarations = require.resolve("typescript").replace(/\.js$/, ".d.ts");

console.log("ready");
while (!existsSync(process.argv[2] ?? ""))
  ts.getPreEmitDiagnostics(ts.createProgram([declarations], { strict: true, types: [] }));
