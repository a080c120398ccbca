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

test("conformance", async (t) => {
  const m = await Machine.start(t);
  m.write("AGENTS.md", "Be brief.\n");
  const url = await withToken(m, (await m.serve({ AGENT_COORD_TOKEN: "s" })).url, "s");
  for (const [suite, names] of Object.entries(scenarios)) {
    for (const name of names) {
      await t.test(name, async () => {
        const report = await m
          .run("node", join(installed(suite), "dist", "index.js"), "server", "--url", url, "--scenario", name)
          .catch((error) => assert.fail(error.stdout + error.stderr));
        assert.match(report, /Passed: [1-9]\d*\/\d+, 0 failed/);
      });
    }
  }
});
