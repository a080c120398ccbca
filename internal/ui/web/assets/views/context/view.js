// What the editors are told: the resources, what they cost, and who is on which version.

import { h } from "../../dom.js";
import { clip, count, lastPart, number, short, words } from "../../format.js";
import { choice, code, empty, panel, table, tag, who } from "../../parts.js";
import { here, link } from "../../route.js";
import { history } from "./history.js";

const editors = { claude: "Claude Code", codex: "Codex", gemini: "Gemini CLI", opencode: "opencode", cursor: "Cursor", vscode: "VS Code", goose: "goose" };
const kinds = { instruction_file: "instructions", skill: "skills", mcp_server: "MCP tools", other: "other" };
const listed = 300;

/** Answers about a snapshot hold until its version changes. @type {{version: string, answers: Map<string, any>}} */
let cache = { version: "", answers: new Map() };

/** @param {Page} page @param {Snapshot} now @returns {Call} */
function remembering(page, now) {
  const version = JSON.stringify([page.workspace, now.checkout, now.version, now.aggregate_hash]);
  if (cache.version !== version) cache = { version, answers: new Map() };
  const { answers } = cache;
  return async (rpc, body) => {
    const key = JSON.stringify([rpc, body]);
    if (!answers.has(key)) answers.set(key, await page.call(rpc, body));
    return answers.get(key);
  };
}

/** @param {Page} page */
export async function draw(page) {
  const hosts = new Set(page.overview.agents.map(({ agent }) => agent.host));
  const [checkouts, lists] = await Promise.all([
    page.get("checkouts").then((/** @type {{checkouts: string[]}} */ { checkouts: all }) => Promise.all(all.map(async (checkout) =>
      ({ ...(await page.call("ContextService.GetSnapshot", { checkout, hashes_only: true })).snapshot, checkout })))),
    Promise.all([...hosts].map((host) => page.call("BaselineService.ListBaselines", { host }))),
  ]);
  if (checkouts.length === 0) return empty("No checkout has reported its context yet", "It appears once a linked daemon runs.");
  const baselines = lists.flatMap((list) => list.baselines);
  const missed = baselines.find((b) => b.name === page.params.get("agent"));
  const now = checkouts.find((s) => (missed ? isIn(missed, s) : s.checkout === page.params.get("checkout"))) ?? checkouts[0];
  const scope = { call: remembering(page, now), params: page.params, now, checkouts, missed, baselines: baselines.filter((b) => isIn(b, now)) };
  const past = page.params.get("tab") === "history";
  return h("div.split.context", null,
    h("div.stack", null,
      h("nav.choices", { "aria-label": "Context" },
        choice(link("context", { checkout: now.checkout }), !past, "resources"),
        choice(link("context", { checkout: now.checkout, tab: "history" }), past, "history"),
        h("span.dim.line", null, `${lastPart(now.checkout)} · version ${now.version} · `, code(short(now.aggregate_hash)))),
      now.error && h("p.banner.warn", null, now.error),
      await (past ? history(scope) : resources(scope))),
    h("div.stack", null, versions(page, checkouts, baselines, now)));
}

/** A hub names a checkout with its host. @param {Baseline} b @param {Snapshot} s */
function isIn(b, s) {
  return s.checkout === b.checkout || s.checkout === `${b.host}:${b.checkout}`;
}

/** @param {Page} page @param {Snapshot[]} checkouts @param {Baseline[]} baselines @param {Snapshot} now */
function versions(page, checkouts, baselines, now) {
  const main = checkouts[0];
  return panel("Who is on which version", count(checkouts.length, "checkout"), h("ul.rows", null, checkouts.map((s) =>
    h(`li.checkout.${s === now ? "chosen" : ""}`, { key: s.checkout },
      h("p.head", null,
        h("a.line", { href: link("context", { checkout: s.checkout, tab: page.params.get("tab") ?? "" }), title: s.checkout }, page.visitor.hub ? s.checkout : lastPart(s.checkout)),
        s.workspace_hash !== main.workspace_hash && h("a", { href: link("context", { checkout: s.checkout, tab: "history", against: main.checkout }) }, tag("differs")),
        h("span.when", null, `v${s.version} · `, code(short(s.aggregate_hash)))),
      baselines.filter((b) => isIn(b, s)).map((b) => h("p.head.reader", { key: b.agent_id }, who(b.name),
        b.changed && h("a", { href: link("context", { tab: "history", agent: b.name }), title: b.changed }, tag("stale")),
        h("span.when", null, b.changed ? code(short(b.hash)) : "current")))))));
}

/** @param {ContextScope} scope */
async function resources({ call, params, now }) {
  const { checkout } = now;
  const [client, id] = ["client", "id"].map((name) => params.get(name) ?? "");
  const [{ snapshot, next_page }, views, content] = await Promise.all([
    call("ContextService.GetSnapshot", { checkout }),
    Promise.all(Object.keys(editors).map((name) => call("ContextService.GetClientView", { checkout, client: name }))),
    id ? call("ContextService.GetContent", { checkout, id }) : undefined,
  ]);
  if (snapshot.resources.length === 0) {
    return panel("Resources", null, empty("The editors are told nothing here yet", "Add an ", code("AGENTS.md"), ", a skill or an MCP config, and it appears at once."));
  }
  const loads = new Map(views.find((view) => view.client === client)?.resources.map((load) => [load.id, load]));
  /** @param {Resource} r */
  const cost = (r) => (client ? (loads.get(r.id)?.tokens ?? 0) : r.tokens);
  const sorted = snapshot.resources.toSorted((a, b) => cost(b) - cost(a));
  return [
    panel("Tokens in the first prompt", "Estimated; choose an editor to see what it loads", chart(views, client)),
    content && panel(content.resource.source, h("a", { href: here({ id: "" }) }, "Close"), h("pre.text.content", { tabindex: 0 }, content.withheld || clip(content.text, 50_000))),
    panel("Resources", sorted.length > listed || next_page ? ["The largest; for all, run ", code("coord context")] : sorted.length,
      table("resources", ["Source", "Kind", "State", "Tokens"], sorted.slice(0, listed).map((r) => {
        const load = loads.get(r.id);
        return h("tr.resource", { key: r.id },
          h("th.wide", { scope: "row" }, h("a.line", { href: here({ id: r.id }) }, r.source), h("small.line", null, r.error || load?.reason || r.description)),
          h("td.minor", null, h(`i.mark.${group(r.kind)}`), words(r.kind), r.scope !== "workspace" && h("span.dim", null, ` · ${r.scope}`)),
          h("td", null, r.status === "ok" ? load && tag(load.state) : tag(r.status)),
          h("td.figure", null, number(cost(r))));
      }))),
  ];
}

/** @param {string} kind */
function group(kind) {
  return kind in kinds ? kind : "other";
}

/** @param {ClientView[]} views @param {string} chosen */
function chart(views, chosen) {
  const most = Math.max(1, ...views.map((view) => view.tokens));
  return h("div.chart", null,
    Object.values(editors).map((title, i) => {
      const { client, tokens, resources: loads } = views[i];
      const parts = Object.entries(kinds).flatMap(([kind, label]) => {
        const sum = loads.reduce((total, load) => total + (group(load.kind) === kind ? load.tokens : 0), 0);
        return sum > 0 ? h(`i.${kind}`, { style: `width: ${(100 * sum) / most}%`, title: `${label}: ${number(sum)}` }) : [];
      });
      return choice(here({ client: client === chosen ? "" : client }), client === chosen, h("span", null, title), h("span.bar", { "aria-hidden": "true" }, parts), h("span.figure", null, number(tokens)));
    }),
    h("p.dim", null, Object.entries(kinds).map(([kind, label]) => h("span.legend", null, h(`i.mark.${kind}`), label))));
}
