// The agents that coord runs, and the files that agents have reserved.

import { whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { sentence } from "../../format.js";
import { code, empty, failed, orFailure, panel, table, who } from "../../parts.js";
import { here, link } from "../../route.js";
import { troubles } from "../overview/agents.js";
import { detail } from "./agent.js";
import { creation } from "./create.js";
import { reservations } from "./reservations.js";
import { isLimited, status, workOf } from "./status.js";

/** @param {Page} page */
export async function draw(page) {
  const [agents, reserved] = await Promise.all([listAgents(page), reservations(page)]);
  const side = agents instanceof Error ? undefined : await sidePanel(page, agents);
  return h(`div.fleet.${side ? "split" : ""}`, null,
    h("div.stack", null, fleet(page, agents), reserved),
    side);
}

/** @param {Page} page @returns {Promise<FleetAgent[] | Error>} */
async function listAgents(page) {
  const refusal = whyNot(page, "FleetService.ListFleetAgents");
  if (refusal) return new Error(refusal);
  return orFailure(page.call("FleetService.ListFleetAgents").then((answer) => answer.agents));
}

/** @param {Page} page @param {FleetAgent[]} agents */
function sidePanel(page, agents) {
  const name = page.params.get("agent");
  if (page.params.has("create")) return creation(page);
  return name && detail(page, name, agents.find((agent) => agent.name === name));
}

/** @param {Page} page @param {FleetAgent[] | Error} agents */
function fleet(page, agents) {
  if (agents instanceof Error) {
    if (!whyNot(page, "FleetService.ListFleetAgents")) return panel("Fleet", null, failed(agents));
    return panel("Fleet", null, empty("The fleet cannot be run from here", sentence(agents), " ",
      h("a", { href: link("overview") }, "The overview"), " has every agent's state and limits."));
  }
  const create = h("a", { href: here({ create: 1, agent: "" }) }, "New agent");
  if (agents.length === 0) {
    return panel("Fleet", create, empty("The fleet has no agent yet",
      "Each gets a worktree and a tmux pane of its own, and takes the tasks that are sent to it or to its role. ",
      "In a terminal, ", code("coord fleet create"), " makes one too."));
  }
  return panel("Fleet", create, table("members", ["Agent", "Status", "Task"], agents.map((agent) => row(page, agent))));
}

/** @param {Page} page @param {FleetAgent} agent */
function row(page, agent) {
  const work = workOf(page, agent);
  const task = work?.tasks[0];
  const isChosen = agent.name === page.params.get("agent");
  return h(`tr.${isChosen ? "chosen" : ""}`, { key: agent.name },
    h("th", { scope: "row" },
      h("a", { href: here({ agent: agent.name, create: "" }) }, who(agent.name)),
      h("small", null, agent.role, work && work.agent.name !== agent.name && ` · now called ${work.agent.name}`)),
    h("td", null, status(agent, work)),
    h("td.wide", null,
      task && h("a.line", { href: link("tasks", { task: task.id }), title: task.title }, task.title),
      !task && agent.last_task && h("bdi.line.dim", null, `last: ${agent.last_task}`),
      agent.reason && !isLimited(agent, work) && h("small", { title: agent.reason }, agent.reason),
      work && troubles(page.overview, work.agent)));
}
