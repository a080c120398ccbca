// Shows the characters of a diff or a file name that a reader would miss.

import { h } from "./dom.js";

/** These change how the text around them looks, or do not show. A tab does, and a joiner belongs to emoji. */
const hiddenCharacter = /((?![\t\u200d])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}])/u;

/** Names each character that would hide itself, or reorder the text. @param {string} text */
export function visible(text) {
  return text.split(hiddenCharacter).map((piece, i) => {
    if (i % 2 === 0) return piece;
    const number = (piece.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return h("mark", null, `U+${number.padStart(4, "0")}`);
  });
}

/** Does the same for a text of several lines, and keeps its line ends. @param {string} text */
export function visibleLines(text) {
  return text.split(/\r?\n/).map((line, i) => [i > 0 && "\n", visible(line)]);
}
