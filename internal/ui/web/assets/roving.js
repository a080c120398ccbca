// Makes a long run of controls one stop for Tab. The arrows move among them.

/** @type {Record<string, number>} */
const steps = { ArrowDown: 1, ArrowUp: -1, PageDown: 20, PageUp: -20 };

/** The attributes of the element that holds the controls. */
export const roving = { "data-roving": true, onkeydown: moveByArrows };

/** Returns the attributes of one of the controls. @param {boolean} isFirst */
export function stop(isFirst) {
  return { "data-stop": true, tabindex: isFirst ? 0 : -1, "aria-keyshortcuts": "ArrowDown ArrowUp" };
}

/** @param {KeyboardEvent & {currentTarget: HTMLElement}} event */
function moveByArrows(event) {
  const step = steps[event.key];
  if (!step) return;
  const stops = [...event.currentTarget.querySelectorAll("[data-stop]")];
  const at = stops.findIndex((el) => el === event.target);
  const next = stops[Math.min(Math.max(at + step, 0), stops.length - 1)];
  if (at < 0 || !(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}
