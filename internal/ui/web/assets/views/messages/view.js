// Rooms, an agent's mail, threads and search.

import { h } from "../../dom.js";
import { count, destination } from "../../format.js";
import { namesIn } from "../../names.js";
import { code, empty, failed, orFailure, when, who } from "../../parts.js";
import { replyTarget, takesReply } from "../../reply.js";
import { here, link } from "../../route.js";
import { composer, unsent } from "./composer.js";
import { sidebar } from "./sidebar.js";

const pageSize = 60;

/** A longer text is folded. */
const longest = 1000;

/** @param {Page} page */
export async function draw(page) {
  const place = placeOf(page.params);
  const [{ rooms }, found] = await Promise.all([page.call("MessageService.ListRooms"), orFailure(find(page, place))]);
  const title = titleOf(place);
  return h("div.chat", null,
    sidebar(page, rooms, place),
    h("section.panel.talk", { key: JSON.stringify(place), "aria-label": title },
      h("header", null, h("h2.line", null, title), h("div.aside.line", null, about(place, rooms))),
      found instanceof Error ? [failed(found), stranded(page, place)] : await conversation(page, place, found)));
}

/** A draft stays within reach when its agent or its thread has gone. @param {Page} page @param {Place} place */
function stranded(page, { room, agent, thread }) {
  /** @param {Target} to */
  const isHere = (to) => (to.reply_to ? to.reply_to === thread : (to.to ?? "") === agent && (to.room ?? "") === room);
  const target = unsent(page).map((begun) => begun.about).find(isHere);
  return target && composer(page, target);
}

/** @param {URLSearchParams} params @returns {Place} */
function placeOf(params) {
  /** @param {string} name */
  const given = (name) => params.get(name) ?? "";
  return { room: given("room"), agent: given("agent"), thread: given("thread"), words: given("words") };
}

/** @param {Place} place */
function titleOf({ room, agent, thread, words }) {
  if (words) return `Search: ${words}`;
  if (thread) return "Thread";
  return agent || (room && `#${room}`) || "Everything";
}

/** @param {Place} place @param {Room[]} rooms */
function about(place, rooms) {
  const room = rooms.find(({ name }) => name === place.room);
  if (room) return [room.topic, count(room.members.length, "member")].filter(Boolean).join(" · ");
  return place.agent && "What it sent, and its direct messages";
}

/** @param {Page} page @param {Place} place */
function find(page, { words, ...filter }) {
  const paging = { limit: pageSize, before_seq: page.params.get("before") || "0" };
  if (words) return page.call("SearchService.Search", { words, ...paging });
  return page.call("MessageService.History", { filter, ...paging });
}

/** @param {Page} page @param {Place} place @param {{messages: Message[], more: boolean}} found */
async function conversation(page, place, found) {
  const list = found.messages.toSorted((a, b) => a.seq - b.seq);
  const [withNames, target] = await Promise.all([namesIn(page, list), targetOf(page, place, list)]);
  const log = h("div.scroll", { key: page.params.get("before") ?? "newest", tabindex: 0, role: "log", "aria-label": "Messages" },
    h("div", null,
      found.more && h("a.older", { href: here({ before: list[0].seq }) }, "Older messages"),
      list.length === 0 && nothing(place),
      list.map((m) => message(page, m, withNames(m, longest), place)),
      page.params.has("before") && h("a.older", { key: "newest", href: here({ before: "" }) }, "Back to the newest")));
  return [log, target && composer(page, target)];
}

/** @param {Place} place */
function nothing(place) {
  if (place.words) return empty("No message has all of these words");
  return empty("Nothing was said here yet", "Write below, or run ", code("coord send"), ".");
}

/**
 * A reply answers the message that the address names, whatever has been posted since.
 * @param {Page} page @param {Place} place @param {Message[]} list
 * @returns {Promise<Target | undefined>}
 */
async function targetOf(page, { room, agent, thread, words }, list) {
  if (words) return undefined;
  if (!thread) return agent ? { to: agent } : { room: room || "general" };
  const listed = list.find((m) => m.id === thread);
  const answered = listed ?? (await page.call("MessageService.GetMessage", { id: thread, max_bytes: 1000 })).message;
  return replyTarget(page, answered);
}

/** @param {Page} page @param {Message} m @param {Child} text @param {Place} place */
function message(page, m, text, place) {
  const isAnswered = m.id === place.thread;
  return h(`article.message.${m.system ? "system" : ""}.${isAnswered ? "chosen" : ""}`, { key: m.id },
    h("p.head", null,
      who(m.from),
      !place.room && h("bdi.dim.line", null, destination(m)),
      when(m.ts),
      m.reply_to && !place.thread && h("a.next", { href: link("messages", { thread: m.id }) }, "In a thread"),
      !isAnswered && takesReply(page, m) && h("a.reply", { href: link("messages", { thread: m.id }) }, "Reply")),
    text,
    m.detail && h("p.text", null, m.detail),
    m.next_offset > 0 && h("p.dim", null, "Cut here. All of it: ", code(`coord message ${m.id}`)));
}
