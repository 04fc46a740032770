// The long columns of a block, which client/render/html/packed_column.c writes as strings.

const LAST_DIGIT_ZERO = "#".charCodeAt(0);
const DIGIT_ZERO = "]".charCodeAt(0);
const DIGITS = 32;

/** @typedef {{ numbers: string, distinct: string }} PackedTexts */

/** @param {string} packed */
export function unpack(packed) {
  /** @type {number[]} */
  const numbers = new Array(packed.length);
  let count = 0;
  for (let at = 0, number = 0, scale = 1; at < packed.length; at++) {
    const digit = packed.charCodeAt(at);
    if (digit >= DIGIT_ZERO) {
      number += (digit - DIGIT_ZERO) * scale;
      scale *= DIGITS;
    } else {
      numbers[count++] = number + (digit - LAST_DIGIT_ZERO) * scale;
      number = 0;
      scale = 1;
    }
  }
  numbers.length = count;
  return numbers;
}

/** @param {string} packed */
export const unpackSigned = (packed) => unpack(packed).map((number) => (number % 2 ? -(number + 1) / 2 : number / 2));

/**
 * Unpacks a column of rows of another table, which are in the order of their first use. Each is written as the row
 * plus 1, or as 0 where it is first used.
 * @param {string} packed
 */
export function unpackRows(packed) {
  let count = 0;
  return unpack(packed).map((number) => (number ? number - 1 : count++));
}

/** @param {PackedTexts} packed */
export function unpackTexts({ numbers, distinct }) {
  const texts = distinct.split("\n");
  return unpackRows(numbers).map((row) => texts[row]);
}
