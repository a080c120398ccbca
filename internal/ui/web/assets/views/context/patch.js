// Colours a unified diff of a context file.

import { h } from "../../dom.js";
import { code } from "../../parts.js";
import { visible } from "../../visible.js";

/** So many lines are drawn. */
const mostLines = 2000;

/** @type {Record<string, string>} */
const elements = { "+": "ins", "-": "del", "@": "span.hunk" };

/** @param {string} source @param {string} text */
export function patch(source, text) {
  const lines = text.replace(/\n$/, "").split("\n");
  // A file's two header lines are those just before a hunk; a changed line can begin the same way.
  /** @param {number} i */
  const opensFile = (i) => lines[i]?.startsWith("--- ") && lines[i + 1]?.startsWith("+++ ") && lines[i + 2]?.startsWith("@@");
  /** @param {string} line @param {number} i */
  const draw = (line, i) => {
    const element = opensFile(i) || opensFile(i - 1) ? "span.hunk" : elements[line[0]];
    return h(element ?? "span", null, visible(line.replace(/\r$/, "") || " "));
  };
  return h("pre.patch", { tabindex: 0, role: "group", "aria-label": `Changes to ${source}` },
    lines.slice(0, mostLines).map(draw),
    lines.length > mostLines && h("span.hunk", null, "Cut here. All of it: ", code("coord context diff")));
}
