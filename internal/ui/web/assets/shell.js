// The frame around every view, and the sign-in.

import { hasToken, keepToken } from "./api.js";
import { h } from "./dom.js";
import { sentence } from "./format.js";
import { brake, choice, field } from "./parts.js";
import { link, route } from "./route.js";
import { overview } from "./views/overview.js";

/** Only the first view is loaded before the first screen. @type {View[]} */
export const views = [
  { name: "", title: "Overview", draw: overview },
  { name: "messages", title: "Messages", draw: async (page) => (await import("./views/messages.js")).messages(page) },
  { name: "tasks", title: "Tasks", draw: async (page) => (await import("./views/tasks.js")).tasks(page) },
  { name: "timeline", title: "Timeline", draw: async (page) => (await import("./views/timeline.js")).timeline(page), rest: 250 },
  { name: "context", title: "Context", draw: async (page) => (await import("./views/context.js")).context(page), rest: 1000 },
];

export function currentView() {
  return views.find(({ name }) => name === route().get("view")) ?? views[0];
}

/** Counts what waits on the person. @param {Overview} o */
export function waiting(o) {
  return o.approvals.length + o.concerns.length + Math.min(o.unread, 1);
}

/** @param {State} state @param {Page | undefined} page @param {Child} content @param {() => void} reconnect */
export function shell(state, page, content, reconnect) {
  const current = currentView();
  const open = page ? waiting(page.overview) : 0;
  const live = Boolean(page) && !state.trouble;
  const pausedBy = page?.overview.paused_by;
  const signOut = () => {
    keepToken("");
    reconnect();
  };
  return [
    h("header.top", null,
      h("div.brand", null, h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }), h("h1", null, "coord"), workspaces(state)),
      h("nav.tabs", { "aria-label": "Views" }, views.map((view, i) => {
        const tab = choice(link(view.name), view === current, view.title, i === 0 && open > 0 && h("span.badge", null, open));
        tab.setAttribute("aria-keyshortcuts", String(i + 1));
        tab.setAttribute("title", `Press ${i + 1}`);
        return tab;
      })),
      h("div.tools", null,
        h(`span.state.${live ? "good" : "warn"}`, { role: "status" }, live ? "Live" : "Connecting"),
        page && brake(page, "", Boolean(pausedBy)),
        page?.visitor.hub && h("button.quiet", { type: "button", title: `Signed in as ${page.visitor.name}`, onclick: signOut }, "Sign out"))),
    page && state.trouble && h("p.banner.warn", { key: "trouble", role: "alert" }, `${state.trouble} Trying again; what you see may be out of date.`),
    pausedBy && h("p.banner.bad", { key: "paused" }, `All agents were paused by ${pausedBy}. They cannot send, claim or be woken.`),
    page?.overview.alert_failure && h("p.banner.warn", { key: "alert" }, `Alerts do not reach you: ${page.overview.alert_failure}`),
    page?.visitor.read_only && h("p.banner.plain", { key: "read-only" }, sentence(`this page is read-only: ${page.visitor.read_only}`)),
    h("main", { key: `${state.workspace} ${current.name}` }, content),
  ];
}

/** @param {State} state */
function workspaces({ visitor, workspace }) {
  if (!visitor?.hub || visitor.workspaces.length === 0) return h("bdi.workspace", null, workspace);
  /** @param {Event} event */
  const onchange = (event) => {
    location.hash = link(route().get("view") ?? "", { workspace: /** @type {HTMLSelectElement} */ (event.currentTarget).value });
  };
  return h("select", { key: workspace, "aria-label": "Workspace", onchange },
    [...new Set([...visitor.workspaces, workspace])].map((name) => h("option", { value: name, selected: name === workspace }, name)));
}

/** @param {string} advice the server's, on how to get a token @param {() => void} connect */
export function signIn(advice, connect) {
  /** @param {Event} event */
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(field(/** @type {HTMLElement} */ (event.currentTarget)).value.trim());
    connect();
  };
  return h("main.door", null,
    h("form.panel", { onsubmit },
      h("img", { src: "icon.svg", alt: "", width: 40, height: 40 }),
      h("h1", null, "Sign in to coord"),
      hasToken() && h("p.refusal.bad", { role: "alert" }, "That token was not accepted."),
      h("p.dim", null, advice),
      h("input", { type: "password", "aria-label": "Token", placeholder: "Token", autocomplete: "off", required: true, autofocus: true }),
      h("button.primary", null, "Sign in")));
}
