// A panel that the person has opened. It comes into view and takes the focus, as focus.js sees to.

import { h } from "./dom.js";

/**
 * @param {Opening} opening
 * @param {Child[]} body
 */
export function opened({ key, title, close, aside }, ...body) {
  const closer = typeof close === "string"
    ? h("a.close", { href: close, "aria-keyshortcuts": "Escape" }, "Close")
    : h("button.close.link", { type: "button", onclick: close, "aria-keyshortcuts": "Escape" }, "Close");
  return h("section.opened.panel", { key: `opened ${key}`, "aria-label": title, tabindex: -1 },
    h("header", null, h("h2", { dir: "auto" }, title), h("div.aside", null, aside, closer)),
    body);
}

/** Closes the panel that has the focus, or else the last one. */
export function closeOpened() {
  const panel = document.activeElement?.closest(".opened") ?? [...document.querySelectorAll(".opened")].at(-1);
  const closer = panel?.querySelector(":scope > header .close");
  if (closer instanceof HTMLElement) closer.click();
}
