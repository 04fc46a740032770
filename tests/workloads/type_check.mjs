// Has TypeScript's compiler check its own declarations, over and over.
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const ts = require("typescript");
const declarations = require.resolve("typescript").replace(/\.js$/, ".d.ts");

console.log("ready");
for (;;) ts.getPreEmitDiagnostics(ts.createProgram([declarations], { strict: true, types: [] }));
