// Keeps what is under the pointer still while the page changes, so that a click lands on what was aimed at.
//
// A row that leaves keeps its place, and the page is shifted to make up for what changes above it,
// until the pointer leaves that panel. Whatever has appeared or moved all the same takes no click for a moment.

const pressable = "a, button, input, select, textarea, summary";
const row = "li, tr";

/** For this many milliseconds a click was aimed at whatever was there before. */
const reactionTime = 500;

/** A pointer that has lain on a link for longer is not about to press it. */
const aimingTime = 3000;

/** Where the mouse is. A finger has no place until it lands. @type {PointerEvent | undefined} */
let mouse;

/** The panel that is held still. @type {Element | undefined} */
let held;

/** How far the view is moved down, in pixels, where scrolling could not do it. */
let shift = 0;

export function followPointer() {
  addEventListener("pointermove", (event) => {
    mouse = event.pointerType === "touch" ? undefined : event;
    if (held && !held.contains(underPointer())) release();
  });
  document.documentElement.addEventListener("pointerleave", () => {
    mouse = undefined;
    release();
  });
  addEventListener("hashchange", release);
}

function underPointer() {
  return mouse ? document.elementFromPoint(mouse.clientX, mouse.clientY) : null;
}

/**
 * Runs a change of the page.
 * @param {(stays: (leaving: Node) => boolean) => void} change asks stays about each node that it would remove
 * @param {boolean} isAskedFor says that the person has gone elsewhere, so nothing is held in place
 */
export function steadily(change, isAskedFor) {
  const pointed = underPointer();
  const anchors = isAskedFor ? [] : anchorsAt(pointed);
  const before = places([...anchors, ...actions()]);
  change((leaving) => keepInPlace(leaving, anchors));

  const anchor = anchors.find((el) => el.isConnected);
  if (anchor) moveBack(anchor, anchor.getBoundingClientRect().top - (before.get(anchor)?.top ?? 0));
  settleMoved(before, pointed);
}

/** Returns what must not move: the control that is aimed at, and its row. @param {Element | null} pointed */
function anchorsAt(pointed) {
  const control = pointed?.closest(pressable);
  const itsRow = pointed?.closest(row);
  const isAiming = performance.now() - (mouse?.timeStamp ?? 0) < aimingTime;
  const acts = Boolean((itsRow ?? control)?.matches("[data-action], :has([data-action])"));
  if (!acts && !(control && isAiming)) return [];
  return [control, itsRow].flatMap((el) => el ?? []);
}

function actions() {
  return document.querySelectorAll("[data-action]");
}

/** @param {Iterable<Element>} elements */
function places(elements) {
  return new Map([...elements].map((el) => [el, el.getBoundingClientRect()]));
}

/** @param {Node} leaving @param {Element[]} anchors */
function keepInPlace(leaving, anchors) {
  if (!(leaving instanceof Element) || !leaving.matches(row)) return false;
  if (!leaving.matches(".left") && !anchors.includes(leaving)) return false;
  leaving.classList.add("left");
  leaving.setAttribute("inert", "");
  hold(leaving);
  return true;
}

/** @param {Element} el */
function hold(el) {
  held = el.closest(".panel") ?? el;
}

/** @param {Element} anchor @param {number} distance how far it has moved down */
function moveBack(anchor, distance) {
  if (Math.abs(distance) < 1 || !anchor.closest("main")) return;
  const goal = anchor.getBoundingClientRect().top - distance;
  const missing = () => goal - anchor.getBoundingClientRect().top;
  for (let el = anchor.parentElement; el; el = el.parentElement) el.scrollBy(0, -missing());
  if (Math.abs(missing()) < 1) return;
  setShift(shift + missing());
  hold(anchor);
}

/** @param {number} pixels */
function setShift(pixels) {
  shift = pixels;
  document.querySelector("main")?.style.setProperty("top", `${pixels}px`);
}

function release() {
  if (!held) return;
  held = undefined;
  const pointed = underPointer();
  const before = places(actions());
  for (const left of document.querySelectorAll(".left")) left.remove();
  setShift(0);
  settleMoved(before, pointed);
}

/** @param {Map<Element, DOMRect>} before @param {Element | null} pointed what was under the pointer */
function settleMoved(before, pointed) {
  const moved = [...places(actions())].filter(([el, now]) => hasMoved(before.get(el), now));
  const control = underPointer()?.closest(pressable);
  if (control && !control.contains(pointed)) settle(control);
  for (const [el] of moved) settle(el);
}

/** @param {DOMRect | undefined} before @param {DOMRect} now */
function hasMoved(before, now) {
  if (!before) return true;
  return Math.abs(now.top - before.top) > now.height / 2 || Math.abs(now.left - before.left) > now.width / 2;
}

/** Lets an element take no click until the person can have seen it. @param {Element} el */
export function settle(el) {
  el.animate({ pointerEvents: ["none", "none"] }, reactionTime);
}
