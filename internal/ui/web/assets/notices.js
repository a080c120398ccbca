// What the page says to the person, or asks them, on top of the view.

import { h } from "./dom.js";
import { settle } from "./pointer.js";

/** How many milliseconds a notice stays, by its tone. */
const lifetimes = { plain: 5000, warn: 15_000, bad: 15_000 };

let timer = 0;

/** @param {string} text @param {keyof typeof lifetimes} [tone] */
export function say(text, tone = "plain") {
  const toast = document.getElementById("toast");
  toast?.replaceChildren(h(`p.${tone}`, null, text));
  clearTimeout(timer);
  timer = setTimeout(() => toast?.replaceChildren(), lifetimes[tone]);
}

/**
 * Asks before what cannot be undone. The focus starts on "Go back", so a second Enter agrees to nothing.
 * @param {string} question
 * @param {string} label that of the button which agrees
 * @returns {Promise<boolean>}
 */
export function agrees(question, label) {
  const dialog = document.createElement("dialog");
  /** @param {MouseEvent} event */
  const agree = (event) => event.detail > 1 || dialog.close("yes");
  const buttons = [
    h("button", { type: "button", autofocus: true, onclick: () => dialog.close() }, "Go back"),
    h("button.danger", { type: "button", onclick: agree }, label),
  ];
  dialog.ariaLabel = label;
  dialog.append(h("p.text", null, question), h("div.decide", null, buttons));
  document.body.append(dialog);
  dialog.showModal();
  buttons.forEach(settle);

  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
