// Notes when the person last left this page for a while.

import { keep, recall } from "./kept.js";

/** A shorter look elsewhere, in milliseconds, is no absence. */
const shortest = 15 * 60_000;

/** Returns when the latest absence began, if this tab has seen one. @returns {number | undefined} */
export function leftAt() {
  return recall("left");
}

export function followPresence() {
  for (const type of ["pointerdown", "keydown", "wheel"]) addEventListener(type, notePresence, { capture: true, passive: true });
  notePresence();
}

function notePresence() {
  const last = recall("present") ?? 0;
  if (last > 0 && Date.now() - last >= shortest) keep("left", last);
  if (Date.now() - last >= 1000) keep("present", Date.now());
}
