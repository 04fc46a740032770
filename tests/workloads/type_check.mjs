// Has TypeScript's compiler check its own declarations, over and over, or until the file in its argument exists.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const ts = require("typescript");
const declarations = require.resolve("typescript").replace(/\.js$/, ".d.ts");
const enough = process.argv[2];
const token = enough && { throwIfCancellationRequested: () => existsSync(enough) && process.exit() };

console.log("ready");
for (;;) ts.getPreEmitDiagnostics(ts.createProgram([declarations], { strict: true, types: [] }), undefined, token);
