// The form that creates an agent.

import { actionForm } from "../../action.js";
import { h } from "../../dom.js";
import { draft } from "../../draft.js";
import { sentence } from "../../format.js";
import { opened } from "../../opened.js";
import { code, failed, orFailure } from "../../parts.js";
import { here } from "../../route.js";

/** @param {Page} page */
export async function creation(page) {
  const answer = await orFailure(page.call("FleetService.ListFleetRoles"));
  return opened({ key: "create", title: "New agent", close: here({ create: "" }) },
    answer instanceof Error ? failed(answer) : h("div.pad", null, form(page, answer.roles)));
}

/** @param {Page} page @param {FleetRole[]} roles */
function form(page, roles) {
  const wish = draft(page, "new agent");
  const usual = roles.find((role) => role.default)?.name ?? "";
  const chosen = roles.find((role) => role.name === wish.get("role", usual));
  return actionForm(page, {
    label: "Create agent",
    rpc: "FleetService.CreateFleetAgent",
    request: () => ({ name: wish.get("name").trim(), role: wish.get("role", usual), spec: wish.get("spec") }),
    unless: chosen?.blocked,
    draft: wish,
    style: "primary",
    leadsTo: ({ agent }) => here({ create: "", agent: agent.name }),
    done: outcome,
  },
  h("label", null, "Name", wish.field("input", "name", { required: true, "data-autofocus": true, autocomplete: "off" })),
  h("label", null, "Role", wish.field("select", "role", { initial: usual }, roles.map(roleOption))),
  chosen && aboutRole(chosen),
  h("label", null, "First task (optional)", wish.field("textarea", "spec", { rows: 4 })));
}

/** @param {FleetRole} role */
export function roleOption({ name }) {
  return h("option", { key: name, value: name }, name);
}

/** @param {FleetRole} role */
export function aboutRole({ description, command, blocked }) {
  return h("div.role", null,
    description && h("p.dim", null, description),
    command && h("p.dim", null, "Runs ", code(command)),
    blocked && h("p.warn", null, sentence(blocked)));
}

/** @param {FleetAnswer} answer */
export function outcome({ message, agent }) {
  return [message, ...agent.warnings].join(" ");
}
