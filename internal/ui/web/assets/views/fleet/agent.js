// One agent of the fleet: what can be done with it, what holds it up, and what it last said.

import { action, actionForm, pick } from "../../action.js";
import { resume } from "../../brake.js";
import { h } from "../../dom.js";
import { draft } from "../../draft.js";
import { clip, number, sentence } from "../../format.js";
import { taskName } from "../../names.js";
import { opened } from "../../opened.js";
import { code, empty, expandable, facts, orFailure, tag, unknown, when, who } from "../../parts.js";
import { here, link } from "../../route.js";
import { aboutRole, outcome, roleOption } from "./create.js";
import { isDown, isLimited, status, workOf } from "./status.js";

/** So many entries of its conversation are shown. */
const logEntries = 6;

/** @param {Page} page @param {string} name @param {FleetAgent | undefined} agent */
export async function detail(page, name, agent) {
  const opening = { key: name, title: `Agent ${name}`, close: here({ agent: "" }) };
  if (!agent) return opened(opening, empty("The fleet has no agent of this name", "It may have been deleted."));

  const [roles, output, log] = await Promise.all([
    orFailure(page.call("FleetService.ListFleetRoles")),
    orFailure(page.call("FleetService.ReadFleetOutput", { name })),
    orFailure(page.call("FleetService.ListFleetLog", { name, page_size: logEntries })),
  ]);
  return opened(opening, h("div.pad", null,
    h("div.decide", null, moves(page, agent)),
    about(page, agent),
    section("Last output", output instanceof Error ? unknown(sentence(output)) : screen(output.output)),
    section("Conversation", log instanceof Error ? unknown(sentence(log)) : conversation(workOf(page, agent)?.agent.name ?? name, log.logs)),
    section("Hand over", roles instanceof Error ? unknown(sentence(roles)) : handover(page, agent, roles.roles))));
}

/** @param {string} title @param {Child} body */
function section(title, body) {
  return h("section.stack", { key: title }, h("h3", null, title), body);
}

/** @param {Page} page @param {FleetAgent} agent */
function moves(page, agent) {
  const { name } = agent;
  const work = workOf(page, agent);
  // The time tells it from a later agent of the same name.
  const common = { request: { name }, seen: pick(agent, "status", "created_at"), done: outcome };
  return [
    action(page, {
      ...common,
      label: "Stop",
      rpc: "FleetService.StopFleetAgent",
      unless: isDown(agent) && `${name} is not running`,
      question: agent.status === "busy" ? `Stop ${name} in the middle of its work? It keeps its worktree.` : undefined,
    }),
    action(page, {
      ...common,
      label: "Restart",
      rpc: "FleetService.RestartFleetAgent",
      unless: !isDown(agent) && `${name} is ${agent.status}; stop it first`,
    }),
    action(page, {
      ...common,
      label: "Delete",
      rpc: "FleetService.DeleteFleetAgent",
      question: `Delete ${name}, which is ${agent.status}? Work that exists nowhere else is kept on its branch.`,
      style: "danger",
      leadsTo: () => here({ agent: "" }),
      done: (answer) => answer.message,
    }),
    work && (work.agent.paused || isLimited(agent, work)) && resume(page, work.agent),
  ];
}

/** @param {Page} page @param {FleetAgent} agent */
function about(page, agent) {
  const work = workOf(page, agent);
  const name = work?.agent.name ?? agent.name;
  /** @param {Concern} c */
  const repeatsReason = (c) => agent.reason && (c.text.includes(agent.reason) || agent.reason.includes(c.text));
  const concerns = page.overview.concerns.filter((c) => c.agent === name && !repeatsReason(c));
  const conflicts = page.overview.conflicts.filter((c) => c.between.includes(name));
  return facts([
    ["Status", [status(agent, work), agent.reason && h("p.dim.text", null, agent.reason)]],
    ["Needs you", concerns.length > 0 && concerns.map((c) => h("p", null, tag(c.kind), " ", c.text))],
    ["Conflicts", conflicts.length > 0 && conflicts.map((c) => conflict(name, c))],
    ["Tasks", work?.tasks[0] && work.tasks.map((t) => h("p", { key: t.id }, taskName(t.id, t)))],
    ["Now called", name !== agent.name && who(name)],
    ["Role", agent.role],
    ["Branch", agent.branch && code(agent.branch)],
    ["Worktree", agent.worktree && code(agent.worktree)],
    ["Created", [when(agent.created_at), agent.restarts > 0 && `, restarts: ${number(agent.restarts)}`]],
  ]);
}

/** @param {string} name @param {MergeConflict} conflict */
function conflict(name, { between, paths }) {
  const other = between.find((party) => party !== name) ?? name;
  return h("p", { key: other }, "with ", who(other), " in ", code(clip(paths.join(", "), 400)));
}

/** @param {string} output */
function screen(output) {
  if (!output) return h("p.dim", null, "It has printed nothing.");
  return h("pre.screen", { tabindex: 0, role: "group", "aria-label": "Last output" }, output);
}

/** @param {string} name @param {FleetLogEntry[]} newestFirst */
function conversation(name, newestFirst) {
  if (newestFirst.length === 0) return h("p.dim", null, "No prompt or reply was recorded.");
  /** @param {FleetLogEntry} entry */
  const row = (entry) => h("li", { key: entry.id },
    h("p.head", null, tag(entry.type), when(entry.time)),
    expandable(entry.content, 200));
  return [
    h("ul.stack", null, newestFirst.toReversed().map(row)),
    h("a.next", { href: link("timeline", { agent: name }) }, "See all activity"),
  ];
}

/** @param {Page} page @param {FleetAgent} agent @param {FleetRole[]} roles */
function handover(page, agent, roles) {
  const others = roles.filter((role) => role.name !== agent.role);
  if (others.length === 0) return h("p.dim", null, "There is no other role.");
  const wish = draft(page, `handover ${agent.name} ${agent.created_at}`);
  const usual = others.find((role) => !role.blocked) ?? others[0];
  const chosen = others.find((role) => role.name === wish.get("role")) ?? usual;
  return actionForm(page, {
    label: "Hand over",
    rpc: "HandoverService.HandOver",
    request: { name: agent.name, role: chosen.name },
    seen: pick(agent, "status", "created_at", "role"),
    unless: chosen.blocked,
    question: `Hand ${agent.name} over to the role ${chosen.name}? Its editor ends, and the new one goes on with its work.`,
    draft: wish,
    done: (answer) => outcome(answer) + notLoaded(answer.not_loaded),
  },
  h("label", null, "To the role", wish.field("select", "role", { initial: usual.name }, others.map(roleOption))),
  aboutRole(chosen));
}

/** @param {string[]} sources */
function notLoaded(sources) {
  return sources.length > 0 ? ` The new editor does not load ${clip(sources.join(", "), 200)}.` : "";
}
