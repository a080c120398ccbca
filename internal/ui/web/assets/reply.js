// Whom a reply reaches.

/** The name under which coord sends the notices that no agent has caused. */
const coordItself = "coord";

/**
 * Returns whom a reply reaches: the author, or the recipient of the person's own message.
 * @param {Page} page @param {Message} m
 * @returns {Target}
 */
export function replyTarget(page, m) {
  const isOwn = m.from === page.visitor.name;
  if (m.room) return { reply_to: m.id, room: m.room, author: isOwn || m.from === coordItself ? "" : m.from };
  const other = [m.from, m.to].find((name) => name && name !== page.visitor.name && name !== coordItself);
  return { reply_to: m.id, to: other };
}

/** Says that there is somebody to reply to. @param {Page} page @param {Message} m */
export function takesReply(page, m) {
  const { to, room } = replyTarget(page, m);
  return Boolean(to || room);
}
