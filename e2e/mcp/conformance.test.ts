// The scenarios of the official conformance suite that apply to a server which
// is not the suite's own fixture.

import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { test } from "node:test";
import { Machine, installed } from "./machine.ts";

const scenarios = {
  "@modelcontextprotocol/conformance": [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "resources-subscribe",
    "resources-unsubscribe",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
  ],
  "conformance-next": ["server-session-lifecycle", "server-stateless", "http-header-validation", "caching"],
};

// These checks call diagnostic tools that only the suite's own fixture has.
const needFixtures = [
  "server-stateless:sep-2575-server-rejects-undeclared-capability",
  "server-stateless:sep-2575-missing-capability-http-400",
  "server-stateless:sep-2575-http-server-no-independent-requests-on-stream",
  "server-stateless:sep-2575-server-no-log-without-loglevel",
];

// The suite cannot send a token, so a proxy adds it and changes nothing else.
async function withToken(m: Machine, url: URL, token: string): Promise<string> {
  const proxy = createServer((req, res) => {
    const headers = [...req.rawHeaders, "Authorization", `Bearer ${token}`];
    const upstream = request(url, { method: req.method, headers }, (answer) => {
      res.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      answer.pipe(res);
    });
    upstream.on("error", () => res.destroy());
    res.on("close", () => upstream.destroy());
    req.pipe(upstream);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  m.defer(() => proxy.close().closeAllConnections());
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}/mcp`;
}

test("conformance", { concurrency: 2 }, async (t) => {
  const m = await Machine.start(t);
  m.write("AGENTS.md", "Be brief.\n");
  const baseline = m.write("baseline.yml", JSON.stringify({ server: needFixtures }));
  const url = await withToken(m, (await m.serve({ AGENT_COORD_TOKEN: "s" })).url, "s");
  const check = async (suite: string, name: string): Promise<void> => {
    const report = await m
      .run("node", join(installed(suite), "dist", "index.js"), "server", "--url", url, "--scenario", name, "--expected-failures", baseline)
      .catch((error) => assert.fail(error.stdout + error.stderr));
    assert.match(report, /Passed: [1-9]/); // a scenario with no checks also exits 0
  };
  await Promise.all(Object.entries(scenarios).flatMap(([suite, names]) => names.map((name) => t.test(name, () => check(suite, name)))));
});
