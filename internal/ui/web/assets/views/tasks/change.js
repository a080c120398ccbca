// A task's change, file by file. The server says which files are too long to be shown unasked.

import { whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { count, number, sentence, short } from "../../format.js";
import { code, old, unknown } from "../../parts.js";
import { redraw } from "../../redraw.js";
import { fetched, placeholder } from "../../fetched.js";
import { visible } from "../../visible.js";
import { lines } from "./lines.js";
import { isReviewable } from "./review.js";
import { isOpen, part } from "./task.js";

/** So many files are listed at first, and so many more at each request. */
const filesAtOnce = 100;

/** What the person has unfolded of the task that is open. */
let unfolded = { taskID: "", paths: new Set(), files: filesAtOnce };

/** @param {OpenTask} open */
export function change(open) {
  const { page, task } = open;
  const refusal = whyNot(page, "WorkService.DiffWork");
  if (refusal) return part("Change", null, withoutLines(task, refusal));
  if (unfolded.taskID !== task.id) unfolded = { taskID: task.id, paths: new Set(), files: filesAtOnce };

  // The diff of an open task stays until the next has come. One that can be judged never stands in for another.
  const name = `diff ${task.id} ${isOpen(task) ? "so far" : task.work?.commit}`;
  /** @type {Fetched<WorkDiff>} */
  const answer = fetched(page, name, () => page.get("diff", { task: task.id }), task.work?.commit);
  const diff = answer.value;
  if (!diff) return part("Change", null, placeholder(answer), answer.error && fileNames(task));

  const nothing = diff.commit ? "No file has changed." : "This machine knows of no change.";
  const again = h("button.link", { type: "button", onclick: answer.again }, "Look again");
  return part("Change", totals(diff),
    isOpen(task) && h("p", null, old(answer.at, "The work may have gone on."), " ", again),
    diff.files.length === 0 && h("p.dim", null, nothing),
    diff.files.length > 0 && isReviewable(open) && h("small", null, "Press a line's number to comment on it."),
    diff.files.slice(0, unfolded.files).map((changed) => file(open, diff, changed)),
    rest(diff));
}

/** @param {Task} task @param {string} refusal */
function withoutLines(task, refusal) {
  const where = task.work?.host && ` The work is on ${task.work.host}.`;
  return [h("p", null, unknown(`${sentence(refusal)}${where || ""}`)), fileNames(task)];
}

/** Lists the files that the bus knows of. @param {Task} task */
function fileNames({ work }) {
  const paths = work?.files.slice(0, filesAtOnce) ?? [];
  const more = (work?.files.length ?? 0) - paths.length + (work?.more_files ?? 0);
  return h("ul.file-names", null,
    paths.map((path) => h("li", null, h("code", null, visible(path)))),
    more > 0 && h("li.dim", null, `and ${number(more)} more`));
}

/** @param {WorkDiff} diff */
function totals({ files, more_files }) {
  if (more_files > 0) return count(files.length + more_files, "file");
  const added = files.reduce((sum, changed) => sum + changed.added, 0);
  const removed = files.reduce((sum, changed) => sum + changed.removed, 0);
  return [count(files.length, "file"), " ", counts({ added, removed })];
}

/** @param {{added: number, removed: number}} changed */
function counts({ added, removed }) {
  return h("span.diff-counts", null,
    added > 0 && h("span.good", null, `+${number(added)}`),
    " ",
    removed > 0 && h("span.bad", null, `−${number(removed)}`));
}

/** @param {WorkDiff} diff */
function gitDiff({ base, commit }) {
  return code(`git diff ${short(base)} ${short(commit)}`);
}

/** @param {WorkDiff} diff */
function rest(diff) {
  const hidden = diff.files.length - unfolded.files;
  const onclick = () => {
    unfolded.files += filesAtOnce;
    redraw();
  };
  if (hidden > 0) return h("button", { type: "button", onclick }, `List more of the ${count(hidden, "other file")}`);
  if (diff.more_files === 0) return undefined;
  return h("p.dim", null, `${number(diff.more_files)} more are left out. See them with `, gitDiff(diff));
}

/** @param {OpenTask} open @param {WorkDiff} diff @param {DiffFile} changed */
function file(open, diff, changed) {
  return h("details.diff-file", { key: changed.path, ondrawn: openAtFirst },
    h("summary", null,
      h("code", null, changed.old_path && [visible(changed.old_path), " → "], visible(changed.path)),
      h("small", null, changed.notes?.join(", ")),
      counts(changed)),
    body(open, diff, changed));
}

/** These files have been opened once. Whether they stay so is the person's choice. */
const seenFiles = new WeakSet();

/** @param {HTMLDetailsElement} live */
function openAtFirst(live) {
  if (!seenFiles.has(live)) live.open = true;
  seenFiles.add(live);
}

/** @param {OpenTask} open @param {WorkDiff} diff @param {DiffFile} changed @returns {Child} */
function body(open, diff, changed) {
  switch (changed.folded) {
    case "binary":
      return h("p.folded", null, "A binary file is not shown.");
    case "too_large":
      return h("p.folded", null, "This change is over 1 MiB. See it with ", gitDiff(diff));
    case "long":
      return unfolded.paths.has(changed.path) ? fetchedBody(open, diff, changed) : unfoldButton(changed);
    default:
      return changed.hunks && lines(open, diff.commit, changed);
  }
}

/** @param {DiffFile} changed */
function unfoldButton({ path, added, removed }) {
  const onclick = () => {
    unfolded.paths.add(path);
    redraw();
  };
  const label = `Show ${count(added + removed, "changed line")}`;
  return h("p.folded", null, h("button.link", { type: "button", onclick }, label));
}

/** @param {OpenTask} open @param {WorkDiff} diff @param {DiffFile} changed */
function fetchedBody(open, diff, { path, old_path = "" }) {
  const { page, task } = open;
  const read = () => page.get("diff", { task: task.id, path, old_path });
  /** @type {Fetched<WorkDiff>} */
  const answer = fetched(page, `file ${task.id} ${diff.commit} ${path}`, read);
  if (!answer.value) return placeholder(answer);
  const whole = answer.value.files.find((other) => other.path === path);
  return whole ? body(open, answer.value, whole) : h("p.folded", null, "This file no longer differs.");
}
