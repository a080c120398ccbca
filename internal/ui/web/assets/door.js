// The sign-in.

import { hasToken, keepToken } from "./api.js";
import { h } from "./dom.js";
import { focus } from "./focus.js";

/** @param {Connection} connection */
export function signIn(connection) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    keepToken(String(new FormData(event.currentTarget).get("token")).trim());
    void connection.start();
  };
  const token = { type: "password", name: "token", autocomplete: "off", required: true, ondrawn: focus };
  return h("div.door", null,
    h("form.panel", { onsubmit },
      h("img", { src: "icon.svg", alt: "", width: 40, height: 40 }),
      h("h1", null, "Sign in to coord"),
      hasToken() && h("p.refusal.bad", { role: "alert" }, "That token was not accepted."),
      h("p.dim", null, connection.refused),
      h("input", { ...token, "aria-label": "Token", placeholder: "Token" }),
      h("button.primary", null, "Sign in")));
}
