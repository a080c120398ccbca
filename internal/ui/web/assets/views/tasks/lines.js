// The lines of one file of a diff. They are drawn in blocks, and a block is built only once
// unless it has had a comment, so an event costs a long diff next to nothing.

import { h, once } from "../../dom.js";
import { count } from "../../format.js";
import { redraw } from "../../redraw.js";
import { roving, stop } from "../../roving.js";
import { visible } from "../../visible.js";
import { commentAt, commentedPlaces, editComment, placeInWords } from "./comments.js";
import { isReviewable } from "./review.js";

const blockSize = 100;

/** So many blocks are shown at first, and so many more at each request. */
const blocksAtOnce = 10;

/** @typedef {{heading: string} | DiffLine} Row */
/** @typedef {{blocks: Row[][], shown: number, commented: Set<number>}} Layout */

/** @type {WeakMap<DiffFile, Layout>} */
const layouts = new WeakMap();

/** @param {OpenTask} open @param {string} commit @param {DiffFile} file */
export function lines(open, commit, file) {
  const layout = layoutOf(file);
  for (const place of commentedPlaces(open.page, open.task)) markCommented(layout, file, place);

  const takesComments = isReviewable(open);
  const blocks = layout.blocks.slice(0, layout.shown).map((rows, i) => {
    const key = `${commit} ${takesComments} ${i}`;
    const build = () => rows.map((row) => drawRow(open, file, row, takesComments));
    return layout.commented.has(i) ? h("div", { key }, build()) : once(key, build);
  });
  return [h("div.diff-lines", roving, blocks), moreButton(layout)];
}

/** @param {DiffFile} file */
function layoutOf(file) {
  const known = layouts.get(file);
  if (known) return known;
  const rows = (file.hunks ?? []).flatMap(({ heading = "", lines: ofHunk }) => {
    const startsFile = (ofHunk[0].old ?? ofHunk[0].new) === 1;
    return startsFile ? ofHunk : [{ heading }, ...ofHunk];
  });
  const blocks = [...Map.groupBy(rows, (_, i) => Math.floor(i / blockSize)).values()];
  /** @type {Layout} */
  const layout = { blocks, shown: blocksAtOnce, commented: new Set() };
  layouts.set(file, layout);
  return layout;
}

/** @param {Layout} layout @param {DiffFile} file @param {LinePlace} place */
function markCommented(layout, file, { path, line, removed }) {
  /** @param {Row} row */
  const isIt = (row) => !("heading" in row) && (removed ? !row.new && row.old === line : row.new === line);
  if (path === file.path) layout.commented.add(layout.blocks.findIndex((rows) => rows.some(isIt)));
}

/** @param {Layout} layout */
function moreButton(layout) {
  const left = layout.blocks.slice(layout.shown).reduce((sum, rows) => sum + rows.length, 0);
  const onclick = () => {
    layout.shown += blocksAtOnce;
    redraw();
  };
  return left > 0 && h("p.folded", null,
    h("button.link", { type: "button", onclick }, "Show more"), ` of the ${count(left, "line")} below`);
}

/** @param {OpenTask} open @param {DiffFile} file @param {Row} row @param {boolean} takesComments */
function drawRow(open, file, row, takesComments) {
  if ("heading" in row) return h("div.diff-heading", null, "⋯ ", visible(row.heading));

  const place = placeOf(file, row);
  const numbers = [row.old, row.new].map((number) => h("span", { "data-number": number }));
  const gutter = takesComments ? commentButton(open.task, file, row, numbers) : h("span.diff-numbers", null, numbers);
  const text = h(elementFor(row), null, row.tokens?.map(token), remarks(row));
  return [h("div.diff-line", { key: `${row.old} ${row.new}` }, gutter, text), commentAt(open, place)];
}

/** @param {DiffLine} line */
function elementFor(line) {
  if (!line.old) return "ins";
  return line.new ? "code" : "del";
}

/** @param {DiffFile} file @param {DiffLine} line @returns {LinePlace} */
function placeOf({ path }, line) {
  const code = line.tokens?.map(({ text }) => text).join("") ?? "";
  return { path, line: line.new ?? line.old ?? 0, removed: !line.new, code };
}

/**
 * Tab stops at a file's first line alone.
 * @param {Task} task @param {DiffFile} file @param {DiffLine} line @param {Child} numbers
 */
function commentButton(task, file, line, numbers) {
  const place = placeOf(file, line);
  const attributes = {
    type: "button",
    ...stop(line === file.hunks?.[0].lines[0]),
    "aria-label": `Comment on ${placeInWords(place)}`,
    onclick: () => editComment(task, place),
  };
  return h("button.diff-numbers", attributes, numbers);
}

/** @param {{kind?: string, text: string}} piece */
function token({ kind, text }) {
  return kind ? h(`span.token-${kind}`, null, visible(text)) : visible(text);
}

/** @param {DiffLine} line */
function remarks({ cut, ending }) {
  return [
    cut && h("mark", null, `${count(cut, "more byte")}`),
    ending === "crlf" && h("mark.slight", null, "CR"),
    ending === "none" && h("mark.slight", null, "no line end"),
  ];
}
