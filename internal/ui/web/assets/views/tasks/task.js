// What several parts of the view say about a task.

import { h } from "../../dom.js";
import { tone } from "../../parts.js";
import { here } from "../../route.js";

/** Opens a task, and closes what was open of another. An empty id closes the task. @param {string} id */
export function taskAddress(id) {
  return here({ task: id, reassign: "", send: "" });
}

/** @param {Task} t */
export function isOpen(t) {
  return t.status !== "completed" && !isDropped(t);
}

/** Says that a task has ended without a result. @param {Task} t */
export function isDropped(t) {
  return ["failed", "canceled"].includes(t.status);
}

/** A follow-up carries work even if it changes nothing itself. @param {Task} t */
export function changesCode(t) {
  return Boolean(t.work && (t.work.files.length > 0 || t.work.more_files || t.follows));
}

/** Says in a word or two how a task's code stands, if it has any. @param {Task} t */
export function workState(t) {
  if (t.landed) return { words: "landed", tone: "good" };
  if (t.landing) return { words: t.landing.state, tone: tone(t.landing.state) };
  if (t.check?.state === "needs_person") return { words: "check needs you", tone: "warn" };
  if (t.check && t.check.state !== "passed") return { words: `check ${t.check.state}`, tone: tone(t.check.state) };
  if (t.status === "completed" && changesCode(t)) return { words: "to review", tone: "accent" };
  return undefined;
}

/** A titled part of an open task. @param {string} title @param {Child} aside @param {Child[]} body */
export function part(title, aside, ...body) {
  return h("section.task-part", { key: title, "aria-label": title },
    h("header", null, h("h3", null, title), h("div.aside", null, aside)),
    body);
}

/** Shows a program's output or JSON in a box that the keyboard can scroll. @param {string} label @param {Child} text */
export function output(label, text) {
  return h("pre.text.task-output", { tabindex: 0, role: "group", "aria-label": label }, text);
}
