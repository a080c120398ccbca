// Lets any part ask for the page to be drawn again, without knowing who draws it.

const requests = new EventTarget();

export function redraw() {
  requests.dispatchEvent(new Event("redraw"));
}

/** @param {() => void} draw */
export function onRedraw(draw) {
  requests.addEventListener("redraw", draw);
}
