// One table of which editor loads which file, and what that costs.

import { whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { clip, number, sentence, words } from "../../format.js";
import { opened } from "../../opened.js";
import { code, empty, facts, panel, tag, tone, unknown } from "../../parts.js";
import { here } from "../../route.js";
import { placeholder } from "../../fetched.js";
import { wholeSnapshot } from "../../snapshot.js";
import { visibleLines } from "../../visible.js";
import { about } from "./scope.js";

/** So many rows are drawn at a time. */
const pageSize = 200;

/** So many characters of a text are drawn. */
const longestText = 50_000;

/** @typedef {ClientView["resources"][number]} Load */
/** @typedef {{editor: Editor, tokens: number, loads: Map<string, Load>}} Column */

/** @param {ContextScope} scope */
export function resources(scope) {
  const answer = about(scope, "resources", (checkout) => load(scope, checkout));
  if (!answer.value) return panel("Who loads what", null, placeholder(answer));
  const { snapshot, columns, held } = answer.value;
  const warning = snapshot.error && h("p.banner.warn", null, sentence(snapshot.error));
  if (snapshot.resources.length === 0) {
    return [warning, panel("Who loads what", null, empty("The editors are told nothing here yet",
      "Add an ", code("AGENTS.md"), ", a skill or an MCP config, and it appears at once."))];
  }

  const { params, visitor } = scope.page;
  const id = params.get("id");
  const from = Number(params.get("from")) || 0;
  const all = snapshot.resources;
  return [
    warning,
    id && resource(scope, id, columns, held),
    panel("Who loads what", paging(from, all.length),
      h("table.loads", null,
        h("thead", null, h("tr", null, h("th", { scope: "col" }, "Source"), columns.map(heading))),
        h("tbody", null, all.slice(from, from + pageSize).map((r) => row(r, columns, held)))),
      h("p.explanation", null, "For a start in the checkout's root. Under each editor are the tokens of its first prompt, estimated. ",
        visitor.hub && unknown("Private files, and which tools are held back, stay on each machine."))),
  ];
}

/** @param {ContextScope} scope @param {string} checkout */
async function load({ page, editors }, checkout) {
  /** @param {Editor} editor @returns {Promise<Column>} */
  const column = async (editor) => {
    const view = await page.call("ContextService.GetClientView", { checkout, client: editor.name });
    return { editor, tokens: view.tokens, loads: new Map(view.resources.map((one) => [one.id, one])) };
  };
  const knowsHeld = !whyNot(page, "ServerService.ListHeldTools");
  const [snapshot, columns, held] = await Promise.all([
    wholeSnapshot(page, { checkout }),
    Promise.all(editors.map(column)),
    knowsHeld ? page.call("ServerService.ListHeldTools", { checkout }) : { tools: [] },
  ]);
  return { snapshot, columns, held: held.tools };
}

/** @param {number} from @param {number} total */
function paging(from, total) {
  if (total <= pageSize) return number(total);
  return [
    `${number(from + 1)} to ${number(Math.min(from + pageSize, total))} of ${number(total)} `,
    from > 0 && h("a", { href: here({ from: Math.max(0, from - pageSize) }) }, "Previous"), " ",
    from + pageSize < total && h("a", { href: here({ from: from + pageSize }) }, "Next"),
  ];
}

/** @param {Column} column */
function heading({ editor, tokens }) {
  return h("th", { scope: "col" }, editor.title, h("small", null, number(tokens)));
}

/** @param {Resource} r @param {HeldTool[]} held */
function heldOf(r, held) {
  return r.kind === "mcp_server" ? held.filter((tool) => tool.server === r.source) : [];
}

/** @param {Resource} r @param {Column[]} columns @param {HeldTool[]} held */
function row(r, columns, held) {
  const heldNames = heldOf(r, held).map(({ tool }) => tool);
  return h("tr", { key: r.id },
    h("th", { scope: "row" },
      h("a", { href: here({ id: r.id }) }, r.source),
      h("small", { title: r.error },
        r.status !== "ok" && [tag(r.status), " "],
        heldNames.length > 0 && [tag("held back", "warn"), " ", clip(heldNames.join(", "), 100), " · "],
        [words(r.kind), r.scope === "user" && "yours", r.error].filter(Boolean).join(" · "))),
    columns.map(({ editor, loads }) => cell(editor, loads.get(r.id))));
}

/** @param {Editor} editor @param {Load | undefined} load */
function cell(editor, load) {
  const state = load?.state ?? "unknown";
  return h(`td.${state}`, { title: load?.reason, "data-editor": editor.title },
    state === "ignored" ? h("span.dim", null, "no") : h(`span.${tone(state === "shadowed" ? "differs" : state)}`, null, words(state)));
}

/** @param {ContextScope} scope @param {string} id @param {Column[]} columns @param {HeldTool[]} held */
function resource(scope, id, columns, held) {
  const answer = about(scope, `content ${id}`, (checkout) => scope.page.call("ContextService.GetContent", { checkout, id }));
  const opening = { key: id, title: id.slice(id.indexOf(":") + 1), close: here({ id: "" }) };
  if (!answer.value) return opened(opening, placeholder(answer));

  const { resource: r, text, withheld } = answer.value;
  /** @param {Column} column @returns {[string, Child]} */
  const fate = ({ editor, loads }) => {
    const load = loads.get(r.id);
    return [editor.title, load && [tag(load.state), " ", load.reason || `${number(load.tokens)} tokens`]];
  };
  return opened(opening, h("div.pad", null,
    r.error && h("p.warn.text", null, r.error),
    heldOf(r, held).map(heldTool),
    facts(columns.map(fate)),
    withheld
      ? h("p.dim", null, sentence(withheld))
      : h("pre.text.content", { tabindex: 0, role: "group", "aria-label": "Text" }, visibleLines(clip(text, longestText)))));
}

/** @param {HeldTool} held */
function heldTool({ server, tool, details }) {
  return h("div", { key: tool },
    h("p", null, tag("held back", "warn"), " ", code(tool), " has changed since you trusted it. To accept it, run ",
      code(`coord servers trust ${server}`), "."),
    details.map((detail) => h("p.dim.text", null, detail)));
}
