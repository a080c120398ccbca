// The frame around every view: the tabs, the state of the connection, and what holds for the whole workspace.

import { pauseAll, resumeAll } from "./brake.js";
import { h } from "./dom.js";
import { focus } from "./focus.js";
import { clock, sentence } from "./format.js";
import { link } from "./route.js";
import { currentView, views } from "./views.js";
import { waiting } from "./views/overview/needs.js";

/** @param {Page | undefined} page @param {string} trouble */
export function title(page, trouble) {
  if (!page) return "coord";
  const mark = trouble ? "?" : waiting(page);
  return `${mark ? `(${mark}) ` : ""}${page.workspace} · coord`;
}

/** @param {Connection} connection @param {Page | undefined} page @param {string} trouble */
export function frame(connection, page, trouble) {
  return [
    h("button.skip", { type: "button", onclick: () => focus(document.querySelector("main")) }, "Skip to the view"),
    h("div.top", null,
      h("div.brand", null,
        h("img", { src: "icon.svg", alt: "", width: 22, height: 22 }),
        h("h1", null, "coord"),
        workspaces(connection)),
      h("nav.tabs", { "aria-label": "Views" }, views.map((view, i) => tab(view, i + 1, i === 0 ? waiting(page) : 0))),
      h("div.tools", null,
        liveness(page, trouble),
        page && pauseAll(page),
        connection.visitor?.hub && signOut(connection))),
    page && banners(page, trouble, connection.heardAt),
  ];
}

/** @param {View} view @param {number} digit its key @param {number} badge */
function tab(view, digit, badge) {
  return h("a.choice", {
    key: view.name,
    href: link(view.name),
    title: `Press ${digit}`,
    "aria-current": view === currentView() && "page",
    "aria-keyshortcuts": digit,
  }, view.title, badge > 0 && h("span.badge", null, badge > 99 ? "99+" : badge));
}

/** @param {Page | undefined} page @param {string} trouble */
function liveness(page, trouble) {
  if (trouble) return h("span.state.bad", { role: "status" }, "Not live");
  return h(`span.state.${page ? "good" : "warn"}`, { role: "status" }, page ? "Live" : "Connecting");
}

/** @param {Connection} connection */
function signOut(connection) {
  const attributes = { type: "button", title: `Signed in as ${connection.visitor?.name}` };
  return h("button.quiet", { ...attributes, onclick: () => connection.signOut() }, "Sign out");
}

/** @param {Page} page @param {string} trouble @param {number} heardAt */
function banners(page, trouble, heardAt) {
  const pausedBy = page.overview.paused_by;
  const readOnly = page.visitor.read_only;
  return [
    readOnly && h("p.banner.plain", { key: "read-only" }, sentence(`this page is read-only: ${readOnly}`)),
    pausedBy && h("p.banner.bad", { key: "paused" },
      `All agents were paused by ${pausedBy}. They cannot send, claim or be woken. `, resumeAll(page)),
    trouble && h("p.banner.warn", { key: "trouble", role: "alert" },
      `${trouble} Trying again; what you see is from ${clock(heardAt)} or earlier.`),
  ];
}

/** @param {Connection} connection */
function workspaces({ visitor, workspace }) {
  if (!visitor?.hub || visitor.workspaces.length === 0) return h("bdi.workspace", null, workspace);
  /** @param {{currentTarget: HTMLSelectElement}} event */
  const onchange = ({ currentTarget }) => {
    location.hash = link(currentView().name, { workspace: currentTarget.value });
  };
  /** @param {HTMLSelectElement} live */
  const ondrawn = (live) => {
    if (live.value !== workspace) live.value = workspace;
  };
  const names = [...new Set([...visitor.workspaces, workspace])].toSorted();
  return h("select", { "aria-label": "Workspace", onchange, ondrawn },
    names.map((name) => h("option", { key: name, value: name }, name)));
}
