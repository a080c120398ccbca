// How a fleet agent stands, by its own machine and by the bus.

import { h } from "../../dom.js";
import { tone } from "../../parts.js";

/** Returns the agent's row in the overview. It may have another name there. @param {Page} page @param {FleetAgent} agent */
export function workOf(page, { name, worktree }) {
  const all = page.overview.agents;
  return all.find((work) => work.agent.name === name) ?? all.find((work) => worktree && work.agent.checkout === worktree);
}

/** @param {FleetAgent} agent @param {AgentWork | undefined} work */
export function status(agent, work) {
  const state = stateOf(agent, work);
  return [
    h(`span.state.${tone(state === "busy" ? "working" : state)}`, null, state),
    work?.agent.paused && h("small.bad", null, "paused"),
  ];
}

/** @param {FleetAgent} agent @param {AgentWork | undefined} work */
function stateOf(agent, work) {
  if (isLimited(agent, work)) return "limited";
  return agent.stalled ? "stalled" : agent.status;
}

/** @param {FleetAgent} agent */
export function isDown(agent) {
  return ["stopped", "failed"].includes(agent.status);
}

/** The fleet calls it busy, since it keeps its task. @param {FleetAgent} agent @param {AgentWork | undefined} work */
export function isLimited(agent, work) {
  return !isDown(agent) && work?.agent.state === "limited";
}
