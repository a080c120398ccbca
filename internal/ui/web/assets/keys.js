// The keys that work in every view.

import { closeOpened } from "./opened.js";
import { link } from "./route.js";
import { views } from "./views.js";

/** @param {KeyboardEvent} event */
export function onKey(event) {
  const { key, target } = event;
  if (event.repeat && target instanceof HTMLButtonElement && key === "Enter") event.preventDefault();
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing || document.querySelector("dialog")) return;

  const isTyping = target instanceof HTMLElement && target.matches("input, textarea, select");
  if (key === "Escape") {
    if (isTyping && !target.closest(".opened")) target.blur();
    else closeOpened();
    return;
  }
  const view = views[Number(key) - 1];
  if (view && !isTyping) location.hash = link(view.name);
}
