// Comments on the lines of a task's change. Each is a draft that is about its line.

import { h } from "../../dom.js";
import { draft, drafts } from "../../draft.js";
import { opened } from "../../opened.js";
import { redraw } from "../../redraw.js";

/** The comment whose editor is open. @type {{taskID: string, place: LinePlace} | undefined} */
let editing;

/** @param {LinePlace} place */
export function placeInWords({ path, line, removed }) {
  return `${path}, ${removed ? "removed " : ""}line ${line}`;
}

/** Returns the comments in the order of their files and lines. @param {Page} page @param {Task} task */
export function commentsOn(page, task) {
  /** @type {Draft<LinePlace>[]} */
  const comments = drafts(page, `comment ${task.id} `);
  return comments.toSorted(({ about: a }, { about: b }) => a.path.localeCompare(b.path) || a.line - b.line);
}

/** Returns the lines that have a comment or its editor below them. @param {Page} page @param {Task} task */
export function commentedPlaces(page, task) {
  const places = commentsOn(page, task).map((comment) => comment.about);
  return editing?.taskID === task.id ? [...places, editing.place] : places;
}

/** @param {Task} task @param {LinePlace} place */
export function editComment(task, place) {
  editing = { taskID: task.id, place };
  redraw();
}

/** @param {Task} task @param {LinePlace} place */
export function isEditing(task, place) {
  return editing?.taskID === task.id && placeInWords(editing.place) === placeInWords(place);
}

export function closeEditor() {
  editing = undefined;
  redraw();
}

/**
 * Returns what goes below a line: its comment's editor, its comment or nothing.
 * @param {OpenTask} open
 * @param {LinePlace} place
 */
export function commentAt({ page, task }, place) {
  const name = placeInWords(place);
  const comment = draft(page, `comment ${task.id} ${name}`, place);
  if (isEditing(task, place)) return editor(comment, name);
  if (!comment.begun) return undefined;

  const edit = { type: "button", "aria-label": `Edit the comment on ${name}`, onclick: () => editComment(task, place) };
  return h("div.line-comment", { key: `comment ${name}` },
    h("p.text", null, comment.get("text")),
    h("button.link", edit, "Edit"));
}

/** @param {Draft} comment @param {string} name */
function editor(comment, name) {
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) closeEditor();
  };
  return opened({ key: name, title: `Comment on ${name}`, close: closeEditor },
    h("div.pad", null,
      comment.field("textarea", "text", { "aria-label": "Comment", "data-autofocus": true, onkeydown }),
      h("div.decide", null,
        h("button", { type: "button", onclick: closeEditor }, "Done"),
        h("small", null, "It is sent with your review."))));
}
