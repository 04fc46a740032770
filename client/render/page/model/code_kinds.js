// The kinds of code that a flame graph's colours tell apart.
import { codeOfFrame, frames } from "model/call_frames.js";
import { profile } from "model/profile.js";

/** @typedef {{ name: string, colour: string }} Kind */

/**
 * @param {string} name @param {number} hue @param {number} saturation in percent
 * @param {number} darker in percent; yellows need it, for light text to be read on them
 * @returns {Kind}
 */
const makeKind = (name, hue, saturation, darker = 0) => ({
  name,
  colour: `hsl(${hue}deg ${saturation}% calc(var(--frame-light) - ${darker}%))`,
});

const NATIVE = makeKind("native", 22, 75);
const JIT = makeKind("JIT", 125, 42);
const C1 = makeKind("C1", 72, 50, 4);
const BASELINE = makeKind("baseline", 72, 50, 4);
const INLINED = makeKind("inlined", 182, 45, 2);
const INTERPRETED = makeKind("interpreted", 46, 85, 5);
const STUB = makeKind("stub", 255, 45);
const KERNEL = makeKind("kernel", 215, 70);
export const OTHER = makeKind("other", 215, 4);

/** @param {string} source as in the JSON report */
function kindOfSource(source) {
  if (source === "[kernel]") return KERNEL;
  if (source === "interpreter" || source === "python") return INTERPRETED;
  if (source === "runtime stub" || source === "v8 builtin") return STUB;
  if (/^c1, level \d$/.test(source)) return C1;
  if (source === "sparkplug") return BASELINE;
  if (/^(jit|turbofan|maglev|regexp|wasm)$|, level 4$/.test(source)) return JIT;
  return /^\[(?!vdso)|^virtual thread$/.test(source) ? OTHER : NATIVE;
}

const kindOfCode = profile.codes.source.map(kindOfSource);

/** @param {number} frame not the root */
export const kindOfFrame = (frame) => (frames.isInlined[frame] ? INLINED : kindOfCode[codeOfFrame(frame)]);

const present = new Set(profile.sites.code.map((code) => kindOfCode[code]));
if (frames.isInlined.includes(1)) present.add(INLINED);

/** Those that the profile has. */
export const kinds = [JIT, C1, BASELINE, INTERPRETED, INLINED, STUB, NATIVE, KERNEL, OTHER].filter((kind) =>
  present.has(kind),
);
