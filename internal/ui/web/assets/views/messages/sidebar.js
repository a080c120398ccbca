// The search, and the ways to each conversation and to each draft.

import { h } from "../../dom.js";
import { number } from "../../format.js";
import { choice, who } from "../../parts.js";
import { link } from "../../route.js";
import { describe, unsent } from "./composer.js";

/** @param {Page} page @param {Room[]} rooms @param {Place} place */
export function sidebar(page, rooms, place) {
  /** @param {Room} room */
  const toRoom = ({ name, message_count: count }) => choice(link("messages", { room: name }), name === place.room,
    h("bdi.line", null, `#${name}`),
    h("small", null, number(count)));
  /** @param {AgentWork} work */
  const toAgent = ({ agent: { name, unread } }) => choice(link("messages", { agent: name }), name === place.agent,
    who(name),
    unread > 0 && h("small", null, `${number(unread)} unread`));
  return h("nav.side", { "aria-label": "Conversations" },
    search(place.words),
    choice(link("messages"), !Object.values(place).some(Boolean), "Everything"),
    group("Rooms", rooms.map(toRoom)),
    group("Agents", page.overview.agents.map(toAgent)),
    group("Drafts", unsent(page).map(toDraft)));
}

/** @param {string} title @param {Element[]} links */
function group(title, links) {
  return links.length > 0 && h("div.group", { key: title }, h("h2", null, title), links);
}

/** @param {Draft<Target>} draft */
function toDraft({ about }) {
  /** @type {Params} */
  const place = about.reply_to ? { thread: about.reply_to } : { agent: about.to ?? "", room: about.room ?? "" };
  return choice(link("messages", place), false, h("bdi.line", null, describe(about)));
}

/** @param {string} words */
function search(words) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  const onsubmit = (event) => {
    event.preventDefault();
    location.hash = link("messages", { words: String(new FormData(event.currentTarget).get("words")).trim() });
  };
  return h("form", { role: "search", onsubmit },
    h("input", { type: "search", name: "words", value: words, "aria-label": "Search messages", placeholder: "Search" }));
}
