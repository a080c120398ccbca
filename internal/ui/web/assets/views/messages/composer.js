// Where the person writes. It always says to whom, and from the first key that is fixed.

import { action, submit, whyNot } from "../../action.js";
import { h } from "../../dom.js";
import { draft, drafts } from "../../draft.js";
import { focus } from "../../focus.js";
import { sentence } from "../../format.js";
import { here } from "../../route.js";

/** @param {Target} target */
export function describe({ to, room, reply_to: replyTo, author }) {
  if (!replyTo) return `Write to ${to ?? `#${room}`}`;
  if (to) return `Reply to ${to}`;
  return author ? `Reply to ${author} in #${room}` : `Reply in #${room}`;
}

/** Returns the messages that the person has begun. @param {Page} page @returns {Draft<Target>[]} */
export function unsent(page) {
  return drafts(page, "message ");
}

/** @param {Page} page @param {Target} offered */
export function composer(page, offered) {
  const name = `message ${offered.reply_to ?? offered.to ?? `#${offered.room}`}`;
  const text = draft(page, name, offered);
  const { to, room, reply_to: replyTo } = text.about;
  const refusal = whyNot(page, "MessageService.Send");
  if (refusal) return h("p.composer.dim", null, sentence(refusal));
  if (!to && !room) return h("p.composer.dim", null, "No agent wrote or got this, so there is nobody to reply to.");

  const label = describe(text.about);
  const send = action(page, {
    label: "Send",
    rpc: "MessageService.Send",
    request: () => ({ to, room, reply_to: replyTo, text: text.get("text") }),
    draft: text,
    leadsTo: () => here({ before: "" }),
    style: "primary",
  }, "submit");
  return h("form.composer", { key: name, ondrawn: Boolean(replyTo) && focusOnce },
    h("label", null,
      h("span.line", null, label),
      text.field("textarea", "text", { rows: 1, required: true, "aria-label": label, onkeydown: sendOnEnter })),
    send);
}

/** @type {WeakSet<Element>} */
const focused = new WeakSet();

/** Whoever opens a thread has come to reply. @param {Element} form */
function focusOnce(form) {
  if (focused.has(form)) return;
  focused.add(form);
  document.querySelector(".message.chosen")?.scrollIntoView({ block: "nearest" });
  queueMicrotask(() => focus(form.querySelector("textarea"))); // The draw that is under way would move it back.
}

/** @param {KeyboardEvent & {currentTarget: HTMLTextAreaElement}} event */
function sendOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (event.currentTarget.value.trim()) submit(event.currentTarget.form);
}
