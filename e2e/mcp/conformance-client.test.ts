// Every client scenario of the official conformance suite, with coord as the
// client of a shared server. SCENARIOS, a regular expression, picks some.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { globSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type TestContext, test } from "node:test";
import { Machine, installed } from "./machine.ts";

const suites = ["@modelcontextprotocol/conformance", "conformance-next"];

const dpopChecks = ["dpop-auth-scheme", "fresh-proof", "token-request-proof"];

// The scenarios that do not pass, each with the checks that fail. One with none skips
// them all. docs/login.md has the reasons.
const failing: Record<string, string[]> = {
  "auth/cross-app-access-complete-flow": ["complete-flow-jwt-bearer", "complete-flow-token-exchange"],
  "auth/enterprise-managed-authorization": ["complete-flow-jwt-bearer", "complete-flow-token-exchange"],
  "auth/wif-jwt-bearer": ["wif-grant-type"],
  "auth/dpop": dpopChecks.map((id) => `sep-1932-client-${id}`),
  "auth/dpop-nonce": [...dpopChecks, "as-nonce", "rs-nonce"].map((id) => `sep-1932-client-${id}`),
  "elicitation-sep1034-client-defaults": [
    "general",
    "boolean-default",
    "enum-default",
    "integer-default",
    "number-default",
    "string-default",
  ].map((id) => `client-elicitation-sep1034-${id}`),
  "request-metadata": [
    "sep-2575-client-populates-meta",
    "sep-2575-client-sends-client-info",
    "sep-2575-http-client-sends-version-header",
  ],
  "sep-2322-client-request-state": [
    "sep-2322-client-jsonrpc-id-different",
    "sep-2322-client-no-state-omitted",
    "sep-2322-client-request-state-echoed",
  ],
  "sep-2640-client-no-prefetch": [],
  "sep-2640-client-verify-digest": [],
  "sep-2640-client-verify-frontmatter": [],
  "sep-2640-client-verify-size": [],
};

interface Scenario {
  suite: string;
  name: string;
  /** The newest revision of MCP that it applies to, unless the suite has no way to choose. */
  revision?: string;
}

interface Check {
  id: string;
  status: string;
  errorMessage?: string;
}

function program(suite: string): string {
  return join(installed(suite), "dist", "index.js");
}

function scenariosOf(suite: string): Scenario[] {
  const list = execFileSync("node", [program(suite), "list", "--client"], { encoding: "utf8" });
  return [...list.matchAll(/^ {2}- (\S+) \[(.*)\]$/gm)].map(([, name = "", revisions = ""]) => ({
    suite,
    name,
    revision: suite === "conformance-next" ? /[\d-]{10}$/.exec(revisions)?.[0] : undefined,
  }));
}

async function run(t: TestContext, { suite, name, revision }: Scenario): Promise<void> {
  const m = await Machine.start(t);
  const results = join(m.top, "results");
  const args = [
    ["--require", join(import.meta.dirname, "conformance-loopback.cjs"), program(suite), "client"],
    ["--command", `node ${join(import.meta.dirname, "conformance-person.ts")}`],
    ["--scenario", name, "--timeout", "120000", "--output-dir", results],
    revision ? ["--spec-version", revision] : [],
  ];
  const complaint = await m.run("node", ...args.flat()).then(
    () => "",
    (error) => String(error.stderr),
  );

  const [file] = globSync(join(results, "**", "checks.json"));
  const checks: Check[] = JSON.parse(readFileSync(file ?? assert.fail(complaint), "utf8"));
  const failed = checks.filter((check) => check.status === "FAILURE" || check.status === "WARNING");
  const report = [...failed.map((check) => `${check.id}: ${check.errorMessage}`), complaint].join("\n");
  assert.deepEqual(new Set(failed.map((check) => check.id)), new Set(failing[name]), report);

  // The suite also exits 0 for a scenario in which it saw nothing to check.
  const passed = complaint === "" && checks.some((check) => check.status === "SUCCESS");
  assert.equal(passed, !(name in failing), report);
}

const scenarios = suites.flatMap(scenariosOf);

test("client conformance", { concurrency: 2 }, async (t) => {
  for (const suite of suites) assert.ok(scenarios.some((s) => s.suite === suite && s.name.startsWith("auth/")));
  const chosen = scenarios.filter((s) => new RegExp(process.env.SCENARIOS ?? "").test(`${s.suite} ${s.name}`));
  await Promise.all(chosen.map((s) => t.test(`${s.suite} ${s.name}`, (st) => run(st, s))));
});

test("the manual lists the scenarios that fail, and counts the others", () => {
  const manual = readFileSync(join(import.meta.dirname, "..", "..", "docs", "login.md"), "utf8");
  const section = manual.slice(manual.indexOf("## Conformance"));
  const firstCells = section.match(/^\| `[^|]*/gm)?.join("") ?? "";
  const listed = [...firstCells.matchAll(/`(.+?)`/g)].map(([, name]) => name);
  assert.deepEqual(listed.toSorted(), Object.keys(failing).toSorted());

  const names = new Set(scenarios.map((s) => s.name));
  assert.deepEqual(Object.keys(failing).filter((name) => !names.has(name)), []);
  assert.match(section, new RegExp(`${names.size - listed.length} of its ${names.size} `));
});
