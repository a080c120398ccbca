// Written by `coord init`, which also updates and removes it.
// It only translates between opencode's plugin API and `coord hook opencode`.
import { execFile } from "node:child_process";
import { randomBytes } from "node:crypto";
import { homedir } from "node:os";
import path from "node:path";

const [program = "coord", ...args] = ["coord", "hook", "opencode"];

const dataHome = process.env.XDG_DATA_HOME || path.resolve(homedir(), ".local/share");
/** The database in which opencode records its sessions, and coord finds the counts of tokens. */
const database = path.resolve(dataHome, "opencode", process.env.OPENCODE_DB || "opencode.db");

/** A wait of opencode's between two tries is reported if it is longer than this many milliseconds. */
const longWait = 5000;

/**
 * @typedef {object} Ending How a turn is reported if it ends now.
 * @property {"Stop" | "Interrupt" | "StopFailure"} event
 * @property {object} [fields]
 */

/**
 * @typedef {object} Reply
 * @property {string} [reason] Why a turn should go on.
 * @property {string} [systemMessage] A line for the person.
 * @property {{additionalContext?: string, permissionDecisionReason?: string}} [hookSpecificOutput]
 */

/**
 * Runs the hook. Any failure, a missing coord too, reads as "nothing to say".
 * @param {string[]} flags
 * @param {object} input
 * @param {{cwd: string, timeout?: number, signal?: AbortSignal}} options
 * @returns {Promise<string>}
 */
function run(flags, input, options) {
  return new Promise((resolve) => {
    const child = execFile(program, [...args, ...flags], options, (error, stdout) => {
      resolve(error ? "" : stdout.trim());
    });
    child.stdin?.on("error", () => {}).end(JSON.stringify(input));
  });
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Coord = async ({ client, directory }) => {
  /** @type {Map<string, string>} A subagent's session to its agent's. */
  const parents = new Map();
  /** @type {Map<string, string>} Why a session is owed a start; empty once it had it. */
  const starts = new Map();
  /** @type {Map<string, Ending>} The open turns. opencode can say twice that one has ended. */
  const turns = new Map();
  /** @type {Map<string, Promise<unknown>>} The sessions in a long wait, each with the hook that reports it. */
  const waits = new Map();
  /** @type {Set<string>} The sessions whose wait is being cut short, which is no end of their turn. */
  const hurried = new Set();
  /** @type {Map<string, string>} The model's last words in each session. */
  const replies = new Map();
  let waiter = new AbortController();

  /** @type {(id: string, event: string) => object} */
  const input = (id, event) => ({
    hook_event_name: event,
    session_id: parents.get(id) ?? id,
    agent_id: parents.has(id) ? id : undefined,
    cwd: directory,
    transcript_path: database,
  });

  /** @type {(id: string, event: string, fields?: object) => Promise<Reply>} */
  const hook = async (id, event, fields) => {
    const stdout = await run([], { ...input(id, event), ...fields }, { cwd: directory, timeout: 10_000 });
    try {
      /** @type {Reply} */
      const reply = JSON.parse(stdout);
      if (reply.systemMessage) void client.tui.showToast({ body: { message: reply.systemMessage, variant: "info" } });
      return reply;
    } catch {
      return {};
    }
  };

  /**
   * Returns the text to add for an event. opencode cannot add text when a
   * session starts or is compacted, so that start is reported here first.
   * @type {(id: string, event: string, fields: object) => Promise<string>}
   */
  const context = async (id, event, fields) => {
    const source = parents.has(id) ? "" : (starts.get(id) ?? "resume");
    starts.set(id, "");
    const answers = [source ? await hook(id, "SessionStart", { source }) : {}, await hook(id, event, fields)];
    return answers.flatMap((r) => r.hookSpecificOutput?.additionalContext ?? []).join("\n\n");
  };

  /**
   * Ends the last waiter and, once a hook has answered, waits for a line to wake the session with.
   * @type {(id: string, report: Promise<Reply>) => Promise<string>}
   */
  const awaitLine = async (id, report) => {
    waiter.abort();
    waiter = new AbortController();
    const { signal } = waiter;
    const { reason } = await report;
    return reason ?? run(["--wait"], input(id, "Stop"), { cwd: directory, signal });
  };

  /** @type {(id: string, text: string) => Promise<unknown>} */
  const wake = (id, text) => client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text }] } });

  /** @type {(id: string) => Promise<void>} */
  const idle = async (id) => {
    const ending = turns.get(id);
    const wait = waits.get(id);
    const fields = ending?.fields ?? { last_assistant_message: replies.get(id) };
    for (const map of [turns, waits, replies]) map.delete(id);
    if (!ending || parents.has(id) || hurried.has(id)) return;
    const report = Promise.resolve(wait).then(() => hook(id, ending.event, fields));
    const text = await awaitLine(id, report);
    if (text) await wake(id, text);
  };

  /** @type {(id: string) => Promise<void>} */
  const busy = async (id) => {
    turns.set(id, { event: "Stop" });
    const wait = waits.get(id);
    if (!wait) return;
    waiter.abort();
    const report = wait.then(() => hook(id, "Retry"));
    waits.set(id, report);
    await report;
    if (waits.get(id) === report) waits.delete(id);
  };

  /**
   * Reports that opencode waits to try again. A line comes only if a person has it try at once.
   * @type {(id: string, status: {message: string, next: number}) => Promise<void>}
   */
  const retrying = async (id, { message, next }) => {
    turns.set(id, { event: "Interrupt" }); // Only a person ends a turn during a wait.
    if (parents.has(id) || next - Date.now() <= longWait) return;
    const fields = { error_details: message, retry_at: Math.ceil(next) };
    const report = Promise.resolve(waits.get(id)).then(() => hook(id, "RetryWait", fields));
    waits.set(id, report);
    const text = await awaitLine(id, report);
    if (!text) return;
    hurried.add(id);
    await client.session.abort({ path: { id } }).catch(() => {});
    await wake(id, text);
  };

  /** @type {(error?: {name: string, data: Record<string, unknown>}) => Ending} */
  const endingAfter = (error) => {
    if (!error || error.name === "MessageAbortedError") return { event: "Interrupt" };
    const fields = { error: error.name, error_details: error.data?.message, error_status: error.data?.statusCode };
    return { event: "StopFailure", fields };
  };

  // The waiter must not outlive opencode, which does not always dispose of a plugin.
  process.once("exit", () => waiter.abort());

  return {
    dispose: async () => {
      waiter.abort();
      const agents = [...starts.keys()].filter((id) => !parents.has(id));
      await Promise.all(agents.map((id) => hook(id, "SessionEnd")));
    },
    event: async ({ event }) => {
      if (event.type === "session.created") {
        const { id, parentID } = event.properties.info;
        if (parentID) parents.set(id, parents.get(parentID) ?? parentID);
        else if (!starts.has(id)) starts.set(id, "startup");
      } else if (event.type === "session.compacted") {
        starts.set(event.properties.sessionID, "compact");
      } else if (event.type === "session.error" && event.properties.sessionID) {
        turns.set(event.properties.sessionID, endingAfter(event.properties.error));
      } else if (event.type === "session.status") {
        const { sessionID, status } = event.properties;
        if (status.type === "busy") busy(sessionID).catch(() => {});
        else if (status.type === "retry") retrying(sessionID, status).catch(() => {});
      } else if (event.type === "session.idle") {
        idle(event.properties.sessionID).catch(() => {});
      } else if (/^(permission|question)\.asked$/.test(event.type) && "sessionID" in event.properties) {
        await hook(String(event.properties.sessionID), "PermissionRequest");
      }
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!parents.has(sessionID)) waiter.abort();
      hurried.delete(sessionID);
      turns.set(sessionID, { event: "Stop" });
      const prompt = parts.flatMap((p) => (p.type === "text" ? p.text : [])).join("\n");
      const text = await context(sessionID, "UserPromptSubmit", { prompt });
      // Parts are ordered by id, and this one belongs after the user's own.
      const id = `prt_ffffffffffff${randomBytes(7).toString("hex")}`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "experimental.text.complete": async ({ sessionID }, { text }) => {
      if (!parents.has(sessionID)) replies.set(sessionID, text);
    },
    "tool.execute.before": async ({ tool, sessionID }, { args: tool_input }) => {
      const reply = await hook(sessionID, "PreToolUse", { tool_name: tool, tool_input });
      const denial = reply.hookSpecificOutput?.permissionDecisionReason;
      if (denial) throw new Error(denial);
    },
    "tool.execute.after": async ({ tool, sessionID, args: tool_input }, result) => {
      // An MCP tool's result arrives as content blocks, any other as text.
      const blocks = "content" in result && Array.isArray(result.content) ? result.content : undefined;
      const fields = { tool_name: tool, tool_input, tool_response: blocks ?? result.output };
      const text = await context(sessionID, "PostToolUse", fields);
      if (text && blocks) blocks.push({ type: "text", text });
      else if (text) result.output += `\n\n${text}`;
    },
  };
};
