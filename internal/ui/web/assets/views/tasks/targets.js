// The choice of whom a task is for.

import { h } from "../../dom.js";

/**
 * Returns the options of a select. The chosen one stays among them, also when its agent has gone.
 * @param {Page} page
 * @param {string} chosen
 */
export function targetOptions(page, chosen) {
  const agents = page.overview.agents.map((work) => work.agent);
  const names = agents.map((agent) => agent.name);
  const roles = [...new Set(agents.flatMap((agent) => (agent.role ? [`role:${agent.role}`] : [])))];
  const hasGone = !["", "anyone", ...names, ...roles].includes(chosen);
  return [
    hasGone && h("option", { key: chosen, value: chosen }, `${labelOf(chosen)} (no longer here)`),
    group("Agents", names),
    group("Roles", roles),
  ];
}

/** @param {string} label @param {string[]} targets */
function group(label, targets) {
  const options = targets.toSorted().map((value) => h("option", { key: value, value }, labelOf(value)));
  return options.length > 0 && h("optgroup", { key: label, label }, options);
}

/** @param {string} target */
function labelOf(target) {
  return target.replace(/^role:/, "any ");
}
