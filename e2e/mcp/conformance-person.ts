// The "client" that the conformance suite starts for a scenario: a person who
// declares the suite's server, trusts it, logs in when told to, and calls its
// tools. All MCP and OAuth is the binary's. This script is only the browser.

import { execFile, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { promisify } from "node:util";

interface Call {
  name: string;
  arguments: unknown;
}

interface Tool {
  name: string;
  definition: { inputSchema: unknown };
}

/** What the suite tells a client beside the address. */
interface Given {
  client_id?: string;
  client_secret?: string;
  private_key_pem?: string;
  toolCalls?: Call[];
}

/** A person gives up on a server that is never satisfied. */
const maxLogins = 3;

const scenario = process.env.MCP_CONFORMANCE_SCENARIO ?? "";
const given: Given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
let logins = 0;

function declareServer(url: string): void {
  const oauth = {
    grant: scenario.startsWith("auth/client-credentials") ? "client_credentials" : undefined,
    client_id: given.client_id,
    client_secret: given.client_secret,
    private_key: given.private_key_pem,
    // This scenario only compares the address. Another would try to fetch it.
    client_metadata_url: scenario === "auth/basic-cimd" ? "https://conformance-test.local/client-metadata.json" : undefined,
  };
  writeFileSync(".mcp.json", JSON.stringify({ mcpServers: { suite: { type: "http", url, oauth } } }));
}

async function logIn(): Promise<void> {
  const login = spawn("coord", ["servers", "login", "suite", "--no-open"], { stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(login, "exit");
  for await (const line of createInterface(login.stdout)) {
    if (line.trim().startsWith("http")) await fetch(line.trim());
  }
  const [status] = await exited;
  if (status !== 0) throw new Error("the login failed");
}

/** Runs "coord servers …", and again after a login if it asks for one. */
async function servers(...args: string[]): Promise<string> {
  try {
    return (await promisify(execFile)("coord", ["--json", "servers", ...args])).stdout;
  } catch (error) {
    if (!String(error).includes("coord servers login") || ++logins > maxLogins) throw error;
    await logIn();
    return servers(...args);
  }
}

function argumentsFor(tool: Tool, tools: Tool[]): unknown {
  switch (tool.name) {
    case "add_numbers":
      return { a: 2, b: 3 };
    case "json_schema_echo":
      return { schema: tools.find((other) => other !== tool)?.definition.inputSchema };
    default:
      return {};
  }
}

async function callEveryTool(): Promise<void> {
  const tools: Tool[] = JSON.parse(await servers("tools", "suite")).tools;
  if (scenario === "json-schema-ref-no-deref") return; // Its server can only list.
  const calls = given.toolCalls ?? tools.map((tool) => ({ name: tool.name, arguments: argumentsFor(tool, tools) }));
  for (const call of calls) {
    await servers("call", "suite", call.name, JSON.stringify(call.arguments)).catch((error) => {
      console.error(String(error));
      process.exitCode = 1;
    });
  }
}

declareServer(process.argv[2] ?? "");
try {
  await servers("trust", "suite");
  await callEveryTool();
} finally {
  execFileSync("coord", ["daemon", "stop"]); // The suite waits for open connections to end.
}
