// Rooms, an agent's mail and threads, where the person can write.

import { h } from "../../dom.js";
import { clip, count, number } from "../../format.js";
import { action, choice, code, empty, field, when, who } from "../../parts.js";
import { here, link } from "../../route.js";
import { destination } from "./overview.js";

const pageSize = 60;
const longest = 6000;
/** A notice gives agents whole ids; a person needs only their start. */
const uuid = /\b([\da-f]{8})-[\da-f-]{27}\b/g;

/** @param {Page} page */
export async function draw(page) {
  const [room, agent, thread, words, before] = ["room", "agent", "thread", "words", "before"].map((name) => page.params.get(name) ?? "");
  const paging = { limit: pageSize, before_seq: before || "0" };
  const [{ rooms }, found] = await Promise.all([
    page.call("MessageService.ListRooms"),
    words ? page.call("SearchService.Search", { words, ...paging }) : page.call("MessageService.History", { filter: { room, agent, thread }, ...paging }),
  ]);
  const list = found.messages.toSorted((a, b) => a.seq - b.seq);
  const open = rooms.find(({ name }) => name === room);
  const title = (words && `Search: ${words}`) || (thread && "Thread") || agent || (room && `#${room}`) || "Everything";
  const about = open ? [open.topic, count(open.members.length, "member")].filter(Boolean).join(" · ") : agent && "What it sent, and its direct messages";
  const place = JSON.stringify([room, agent, thread, words]);
  return h("div.chat", null,
    sidebar(page, rooms, title),
    h("section.panel.talk", { key: place, "aria-label": title },
      h("header", null, h("h2.line", null, title), h("div.aside.line", null, about)),
      h("div.scroll", { tabindex: 0, role: "log", "aria-label": "Messages" }, h("div", null,
        found.more && h("a.older", { href: here({ before: list[0].seq }) }, "Older messages"),
        list.length === 0 && (words ? empty("No message has all of these words") : empty("Nothing was said here yet", "Write below, or run ", code("coord send"), ".")),
        list.map((m) => message(m, !room, !thread)),
        before && h("a.older", { key: "newest", href: here({ before: "" }) }, "Back to the newest"))),
      !words && composer(page, thread ? replyTo(page, list) : { to: agent, room: agent ? "" : room || "general" })));
}

/** A reply answers the last word of someone else, so that a direct thread goes on with them. @param {Page} page @param {Message[]} thread */
function replyTo(page, thread) {
  const last = thread.findLast((m) => m.from !== page.visitor.name && !m.system) ?? thread.at(-1);
  const to = last?.from === page.visitor.name || last?.system ? last.to : last?.from;
  return last?.room ? { reply_to: last.id, room: last.room } : { reply_to: last?.id, to };
}

/** @param {Page} page @param {Room[]} rooms @param {string} title */
function sidebar(page, rooms, title) {
  const onsubmit = action(async (_, form) => {
    location.hash = link("messages", { words: field(form).value.trim() });
  });
  return h("nav.side", { "aria-label": "Conversations" },
    h("form", { role: "search", onsubmit }, h("input", { type: "search", "aria-label": "Search messages", placeholder: "Search" })),
    choice(link("messages"), title === "Everything", "Everything"),
    h("h3", null, "Rooms"),
    rooms.map((r) => choice(link("messages", { room: r.name }), title === `#${r.name}`, h("bdi.line", null, `#${r.name}`), h("small", null, number(r.message_count)))),
    page.overview.agents.length > 0 && h("h3", null, "Agents"),
    page.overview.agents.map(({ agent }) => choice(link("messages", { agent: agent.name }), title === agent.name, who(agent.name),
      agent.unread > 0 && h("small", null, `${number(agent.unread)} unread`))));
}

/** @param {Message} m @param {boolean} placed says where it went @param {boolean} linked leads to its thread */
function message(m, placed, linked) {
  return h(`article.message.${m.system ? "system" : ""}`, { key: m.id },
    h("p.head", null, who(m.from), placed && h("bdi.dim", null, destination(m)), when(m.ts),
      linked && m.kind !== "status" && h(`a.${m.reply_to ? "next" : "reply"}`, { href: link("messages", { thread: m.id }) }, m.reply_to ? "In a thread" : "Reply")),
    h("p.text", null, clip(m.system ? m.text.replace(uuid, "$1") : m.text, longest), m.detail && `\n${m.detail}`),
    (m.text.length > longest || m.next_offset > 0) && h("p.dim", null, "Cut here. All of it: ", code(`coord message ${m.id}`)));
}

/** The key of the text last tried, so that sending it again after a lost answer stores it once. */
let attempt = { request: "", key: "" };

/** @param {Page} page @param {{to?: string, room?: string, reply_to?: string}} target */
function composer(page, target) {
  const disabled = Boolean(page.visitor.read_only);
  const label = `${target.reply_to ? "Reply" : "Write"} to ${target.to || `#${target.room}`}`;
  const onsubmit = action(async (_, form) => {
    const input = field(form);
    const text = input.value;
    if (!text.trim()) return "";
    const request = JSON.stringify([target, text]);
    if (attempt.request !== request) attempt = { request, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    const { warning } = await page.call("MessageService.Send", { ...target, text, caller: { key: attempt.key } });
    attempt = { request: "", key: "" };
    if (input.value.startsWith(text)) input.value = input.value.slice(text.length); // keeps what was typed meanwhile
    return warning;
  });
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    /** @type {HTMLTextAreaElement} */ (event.currentTarget).form?.requestSubmit();
  };
  return h("form.composer", { onsubmit },
    h("textarea", { rows: 1, "aria-label": label, placeholder: label, disabled, onkeydown }), h("button.primary", { disabled }, "Send"));
}
