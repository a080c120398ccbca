// The review of a task's work: a note and comments on lines, which are drafts until it is sent back.

import { actionForm, button, whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { draft } from "../../draft.js";
import { count, sentence } from "../../format.js";
import { closeEditor, commentsOn, isEditing, placeInWords } from "./comments.js";
import { isLanding, whyPast, workSeen } from "./land.js";
import { changesCode, part } from "./task.js";

const rpc = "TaskService.SendBackTask";

/** @param {OpenTask} open */
export function isReviewable(open) {
  const { page, task } = open;
  return task.status === "completed" && changesCode(task) && !whyPast(open) && !whyNot(page, rpc);
}

/** A review that was begun stays on the page, also when it can no longer be sent. @param {OpenTask} open */
export function review(open) {
  const { page, task } = open;
  const note = draft(page, `review ${task.id}`);
  const comments = commentsOn(page, task);
  if (!isReviewable(open) && !note.begun && comments.length === 0) return undefined;

  const refusal = whyPast(open) || (isLanding(task) && "the work is in the queue; take it out before you send it back");
  const placeholder = "What is to change?";
  return part("Your review", comments.length > 0 && count(comments.length, "comment"),
    actionForm(page, { ...sendBack(page, task, note), unless: refusal },
      note.field("textarea", "text", { "aria-label": "Note on the whole work", placeholder }),
      comments.length > 0 && h("ul.review-comments", null, comments.map((comment) => summary(task, comment))),
      refusal && h("small", null, sentence(refusal))));
}

/** @param {Task} task @param {Draft<LinePlace>} comment */
function summary(task, comment) {
  const place = placeInWords(comment.about);
  const remove = button({ label: "Remove", name: `Remove the comment on ${place}`, style: "link" }, () => comment.clear());
  return h("li", { key: place },
    h("div.head", null, h("code.line", { title: place }, place), remove),
    isEditing(task, comment.about) ? h("p.dim", null, "Being written…") : h("p.text.clamp", null, comment.get("text")));
}

/** @param {Page} page @param {Task} task @param {Draft} note @returns {Action<typeof rpc>} */
function sendBack(page, task, note) {
  /** Each ends the note or one comment, as it was at the press. @type {(() => void)[]} */
  let endings = [];
  const request = () => {
    const comments = commentsOn(page, task);
    endings = [note, ...comments].map((text) => text.sending());
    const written = comments.map((comment) => ({ ...comment.about, text: comment.get("text").trim() }));
    return { id: task.id, note: note.get("text"), comments: written.filter(({ text }) => text) };
  };
  return {
    label: "Send back",
    rpc,
    request,
    seen: workSeen(task),
    done: ({ follow_up }) => {
      for (const end of endings) end();
      closeEditor();
      return `Sent the work back to ${follow_up.target || "anyone"}.`;
    },
  };
}
