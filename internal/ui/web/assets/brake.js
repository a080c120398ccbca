// Pausing and resuming. Each has a button of its own, so that a second press never undoes the first.

import { action } from "./action.js";

/** @param {Page} page */
export function pauseAll(page) {
  return action(page, {
    label: "Pause all",
    rpc: "BrakeService.Pause",
    request: {},
    seen: { paused_by: "" },
    unless: page.overview.paused_by && "all agents are paused already",
    done: "Paused all agents.",
  });
}

/** @param {Page} page */
export function resumeAll(page) {
  return action(page, {
    label: "Resume all",
    rpc: "BrakeService.Resume",
    request: {},
    seen: { paused_by: page.overview.paused_by },
    done: "Resumed all agents.",
    style: "small",
  });
}

/** @param {Page} page @param {Agent} agent */
export function pause(page, agent) {
  return action(page, {
    label: "Pause",
    name: `Pause ${agent.name}`,
    rpc: "BrakeService.Pause",
    request: { name: agent.name },
    seen: { paused_by: "" },
    unless: agent.paused && `${agent.name} is paused already`,
    done: `Paused ${agent.name}.`,
    style: "small",
  });
}

/** Also ends the wait of an agent that is limited, or has spent its wake-ups. @param {Page} page @param {Agent} agent */
export function resume(page, agent) {
  return action(page, {
    label: "Resume",
    name: `Resume ${agent.name}`,
    rpc: "BrakeService.Resume",
    request: { name: agent.name },
    seen: { paused_by: agent.paused_by },
    unless: page.overview.paused_by && "all agents are paused; resume them all",
    done: `Resumed ${agent.name}.`,
    style: "small",
  });
}
