// Who is doing what.

import { whyNot } from "../../action.js";
import { pause, resume } from "../../brake.js";
import { h } from "../../dom.js";
import { clip, number, span, words } from "../../format.js";
import { code, empty, panel, table, tone, unknown, when, who } from "../../parts.js";
import { link } from "../../route.js";

/** Unread mail is marked once it is this old. */
const overdue = 10 * 60_000;

/** How many tasks, and how many globs, a row names. */
const mostNamed = 2;

/** @param {Page} page */
export function agents(page) {
  const all = page.overview.agents;
  if (all.length === 0) {
    return panel("Agents", null, empty("No agent is here yet",
      "Run ", code("coord init"), " once, and start an editor in this repository. ",
      code("coord demo --ui"), " shows a scripted tour."));
  }
  const states = [...Map.groupBy(all, ({ agent }) => stateOf(agent))].map(([state, some]) => `${some.length} ${state}`);
  const seesConflicts = !whyNot(page, "ConflictService.ListConflicts");
  const blindSpot = "Conflicts between worktrees show only on the person's own page of their machine.";
  return panel("Agents", states.join(" · "),
    table("agents", ["Agent", "State", "Task", "Reserved", "Unread", "Brake"], all.map((work) => row(page, work))),
    !seesConflicts && h("p.footnote", null, unknown(blindSpot)));
}

/** @param {Agent} agent */
function stateOf(agent) {
  return agent.paused ? "paused" : agent.state;
}

/** @param {Page} page @param {AgentWork} work */
function row(page, { agent, tasks, reserved }) {
  const isGone = agent.state === "gone";
  const about = [agent.role, agent.client, page.visitor.hub && agent.host].filter(Boolean).join(" · ");
  return h(`tr.agent.${isGone ? "gone" : ""}`, { key: agent.id },
    h("th", { scope: "row" },
      h("a", { href: link("messages", { agent: agent.name }) }, who(agent.name)),
      h("small", { title: `${agent.host}:${agent.checkout}` }, about)),
    h("td", null,
      h(`span.state.${tone(stateOf(agent))}`, null, stateOf(agent)),
      isGone && h("small", null, agent.paused && "gone ", when(agent.seen_at))),
    h("td.wide", null, heldTasks(tasks), troubles(page.overview, agent)),
    h("td.wide", { title: reserved.slice(0, 40).join("\n") },
      reserved.slice(0, mostNamed).map((glob) => h("code.line", null, glob)),
      others(reserved)),
    h("td.unread", null, unread(agent)),
    h("td.brake", null, brakes(page, agent)));
}

/** @param {unknown[]} all */
function others(all) {
  return all.length > mostNamed && h("small", null, `and ${all.length - mostNamed} more`);
}

/** @param {Task[]} tasks */
function heldTasks(tasks) {
  /** @param {Task} t */
  const name = (t) => h("a.line", { key: t.id, href: link("tasks", { task: t.id }), title: t.title }, t.title);
  /** @param {Task} t */
  const progress = (t) => h("small", null, `${t.stalled ? "stalled" : words(t.status)} · ${span(Date.now() - t.claimed_at)}`);
  return [tasks.slice(0, mostNamed).map(name), tasks.length === 1 && progress(tasks[0]), others(tasks)];
}

/** Names the limits, conflicts and stale context of an agent. @param {Overview} overview @param {Agent} agent */
export function troubles({ concerns, conflicts }, agent) {
  /** @param {string} text @param {string} detail */
  const line = (text, detail) => h("small.warn", { title: clip(detail, 1000) }, text);
  const limits = concerns.filter((c) => c.agent === agent.name && ["limited", "budget"].includes(c.kind));
  const clashes = conflicts.filter((c) => c.between.includes(agent.name));
  const rivals = clashes.flatMap((c) => c.between).filter((name) => name !== agent.name);
  return [
    limits.map((c) => line(clip(c.text, 80), c.text)),
    rivals.length > 0 && line(clip(`conflicts with ${rivals.join(", ")}`, 80), clashes.flatMap((c) => c.paths).join("\n")),
    agent.stale && line("stale context", agent.changed),
  ];
}

/** @param {Agent} agent */
function unread(agent) {
  const age = Date.now() - agent.oldest_unread_at;
  return agent.unread > 0 && [
    h("span", null, number(agent.unread)),
    h(`small.${age > overdue ? "warn" : ""}`, null, `oldest ${span(age)}`),
  ];
}

/** Each button has a place of its own, which stays empty while it does not apply. @param {Page} page @param {Agent} agent */
function brakes(page, agent) {
  const canResume = agent.paused && !page.overview.paused_by;
  const canPause = !agent.paused && agent.state !== "gone";
  return h("div.brakes", null,
    h("span", null, canResume && resume(page, agent)),
    h("span", null, canPause && pause(page, agent)));
}
