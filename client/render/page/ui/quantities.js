// Times and sizes as text.

/** @param {number} ns */
export const seconds = (ns) => `${(ns / 1e9).toFixed(3)} s`;

/** In powers of 1,000, as the text report has them. @param {number} count */
export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(count, 1)) / 3));
  return `${(count / 1000 ** power).toFixed(power ? 1 : 0)} ${["B", "kB", "MB", "GB", "TB"][power]}`;
}
