// The files that agents have reserved.

import { action, pick } from "../../action.js";
import { h } from "../../dom.js";
import { code, empty, failed, panel, table, when, who } from "../../parts.js";
import { here } from "../../route.js";

/** So many are drawn at a time. */
const pageSize = 100;

/** @param {Page} page */
export async function reservations(page) {
  const after = Number(page.params.get("after")) || 0;
  // A hub that is away must not take the view with it, since the fleet runs on without one.
  const listing = page.call("ReservationService.ListReservations", { after_seq: after });
  const answer = await listing.catch((/** @type {Error} */ error) => error);
  if (answer instanceof Error) return panel("Reservations", null, failed(answer));

  const shown = answer.reservations.slice(0, pageSize);
  const hasMore = answer.more || answer.reservations.length > pageSize;
  const paging = [
    after > 0 && h("a", { href: here({ after: "" }) }, "First"), " ",
    hasMore && h("a", { href: here({ after: shown.at(-1)?.seq ?? 0 }) }, "Next"),
  ];
  if (shown.length === 0) {
    return panel("Reservations", paging, empty(after > 0 ? "There are no further reservations" : "No file is reserved",
      "Agents reserve the files that they are about to edit, and you can with ", code("coord reserve"), "."));
  }
  return panel("Reservations", paging,
    table("reservations", ["Files", "Holder", "Since", "Free"], shown.map((held) => row(page, held))));
}

/** @param {Page} page @param {Reservation} held */
function row(page, held) {
  const { path, holder, repository } = held;
  const note = [!held.exclusive && "shared", held.reason].filter(Boolean).join(" · ");
  return h("tr", { key: held.seq },
    h("th.wide", { scope: "row" }, h("code.line", { title: path }, path), h("small", { title: note }, note)),
    h("td", null, who(holder), page.visitor.hub && h("small", null, held.host)),
    h("td.minor", null, when(held.created_at)),
    h("td.figure", null, action(page, {
      label: "Free",
      name: `Free ${path} of ${holder}`,
      rpc: "ReservationService.ReleaseFiles",
      request: { paths: [path], holder, repository, force: true },
      seen: pick(held, "holder", "seq"),
      question: `Free ${path}? ${holder} is told, and others can then edit those files.`,
      done: `Freed ${path}.`,
      style: "small",
    })));
}
