// The buttons that put a completed task's work on its target, or take it out of the queue.

import { action, pick, whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { sentence, words } from "../../format.js";
import { changesCode, isDropped } from "./task.js";

/** Names the work that was read. With a follow-up, other work would land in its place. @param {Task} t */
export function workSeen(t) {
  return { ...pick(t, "status", "landed", "follow_up"), work: { commit: t.work?.commit ?? "" } };
}

/** Says why this task's work is no longer the one to judge, if it is not. @param {OpenTask} open */
export function whyPast({ task, tasks }) {
  if (task.landed) return "the work has landed";
  const followUp = tasks.get(task.follow_up ?? "");
  const wasDropped = followUp && isDropped(followUp);
  return Boolean(task.follow_up) && !wasDropped && "the work was sent back, and goes on in its follow-up";
}

/** Says that the bus has the work as on its way to the target. @param {Task} t */
export function isLanding(t) {
  return Boolean(t.landing) && t.landing?.state !== "sent_back";
}

/** @param {OpenTask} open */
export function landingMoves(open) {
  const { page, task } = open;
  if (!changesCode(task)) return undefined;
  const refusal = whyNot(page, "LandService.Land");
  return [
    action(page, land(open)),
    action(page, takeOut(open)),
    task.landing?.state === "held" && action(page, landAnyway(open)),
    refusal && !task.landed && h("small.task-refusal", null, sentence(refusal)),
  ];
}

/** @param {OpenTask} open @returns {Action<"LandService.Land">} */
function land(open) {
  const { task } = open;
  const target = task.landing?.onto || task.work?.target || "its target";
  const isUnderWay = ["queued", "checking"].includes(task.landing?.state ?? "");
  return {
    label: "Land",
    style: "primary",
    rpc: "LandService.Land",
    request: { names: [task.id] },
    seen: workSeen(task),
    unless: whyPast(open) || (isUnderWay && "the work is in the queue already"),
    question: `Land “${task.title}” on ${target}?${alongWith(open)}`,
    done: ({ landings }) => outcome(landings.at(-1)),
  };
}

/** @param {OpenTask} open @returns {Action<"LandService.Land">} */
function landAnyway(open) {
  const { task } = open;
  return {
    ...land(open),
    label: "Land anyway",
    style: "danger",
    request: { names: [task.id], force: true },
    question: `Land “${task.title}”, though its author has not seen the changed instructions?${alongWith(open)}`,
  };
}

/** Names the work that would land first. @param {OpenTask} open */
function alongWith({ task, tasks }) {
  const ids = new Set([...task.depends_on, ...(task.work?.builds_on ?? [])]);
  const unlanded = [...ids].flatMap((id) => tasks.get(id) ?? []).filter((t) => changesCode(t) && !t.landed);
  const titles = unlanded.map((t) => `“${t.title}”`).join(", ");
  return ` Whatever it builds on lands first${titles ? `, such as ${titles}` : ""}.`;
}

/** @param {LandItem | undefined} item */
function outcome(item) {
  if (!item) return "Nothing was left to land.";
  const state = `the work is ${words(item.state)}`;
  return sentence(item.reason ? `${state}: ${item.reason}` : state);
}

/** @param {OpenTask} open @returns {Action<"LandService.CancelLanding">} */
function takeOut({ task, queue }) {
  const isQueued = isLanding(task) || queue.some((item) => item.task_id === task.id && item.in_queue);
  return {
    label: "Take out of the queue",
    rpc: "LandService.CancelLanding",
    request: { names: [task.id] },
    seen: workSeen(task),
    unless: !isQueued && "the work is not in the queue",
    done: ({ landings }) => `Took ${landings.map((item) => `“${item.title}”`).join(", ")} out of the queue.`,
  };
}
