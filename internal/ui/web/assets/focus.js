// Keeps the keyboard's place while the page changes. The focus never passes to a button by itself,
// so a second Enter does nothing.

import { isDrawn } from "./dom.js";

/** What had the focus when each open panel appeared. @type {WeakMap<Element, Element | null>} */
const openers = new WeakMap();

/** Runs a change of the page, and then puts the focus where it belongs. @param {() => void} change */
export function keepingFocus(change) {
  const focused = document.activeElement;
  const trail = withAncestors(focused);
  const panels = openPanels();
  change();

  const closed = panels.find((panel) => !panel.isConnected);
  const opener = closed ? openers.get(closed) : null;
  const appeared = openPanels().findLast((panel) => !panels.includes(panel));
  if (appeared) enter(appeared, focused?.isConnected ? focused : opener);
  else if (focused?.isConnected && focused !== document.body && !focused.closest(".left")) focus(focused);
  else if (opener?.isConnected) comeBackTo(opener);
  else if (focused !== document.body) focus(trail.find((el) => el.isConnected && !el.closest(".left")));
}

function openPanels() {
  return [...document.querySelectorAll(".opened")];
}

/** @param {Element | null} el @returns {Element[]} */
function withAncestors(el) {
  return el ? [el, ...withAncestors(el.parentElement)] : [];
}

/** @param {Element} panel @param {Element | null | undefined} opener */
function enter(panel, opener) {
  openers.set(panel, opener ?? null);
  const isTall = panel.getBoundingClientRect().height > innerHeight / 2;
  panel.scrollIntoView({ block: isTall ? "start" : "nearest" });
  focus(panel.querySelector("[data-autofocus]") ?? panel);
}

/** @param {Element} opener */
function comeBackTo(opener) {
  focus(opener);
  opener.scrollIntoView({ block: "nearest" });
}

/** Moves the focus, also to an element that Tab does not reach. @param {Element | null | undefined} el */
export function focus(el) {
  if (!isDrawn(el) || el === document.activeElement) return;
  if (el.tabIndex < 0) el.tabIndex = -1;
  el.focus({ preventScroll: true });
}
