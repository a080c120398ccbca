// A login's whole life against oidc-provider, an issuer that we did not write.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { type IncomingMessage, type Server, type ServerResponse, createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createInterface } from "node:readline";
import { json } from "node:stream/consumers";
import { test } from "node:test";
import Provider from "oidc-provider";
import { Machine } from "./machine.ts";

async function listen(m: Machine): Promise<[Server, string]> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  m.defer(() => server.close().closeAllConnections());
  return [server, `http://127.0.0.1:${(server.address() as AddressInfo).port}`];
}

/** A server with one tool, which returns its caller's token in Base64, since coord masks the token itself. */
function serveTool(provider: Provider, origin: string) {
  return async (req: IncomingMessage, res: ServerResponse): Promise<unknown> => {
    const reply = (body: unknown) => res.setHeader("Content-Type", "application/json").end(JSON.stringify(body));
    if (req.url === "/.well-known/oauth-protected-resource/mcp") {
      return reply({ resource: `${origin}/mcp`, authorization_servers: [provider.issuer], scopes_supported: ["tools"] });
    }
    const token = req.headers.authorization?.replace("Bearer ", "") ?? "";
    if ((await provider.AccessToken.find(token))?.aud !== `${origin}/mcp`) return res.writeHead(401).end();
    if (req.method !== "POST") return res.writeHead(405).end();

    const { id, method } = (await json(req)) as { id?: number; method: string };
    const results: Record<string, unknown> = {
      initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} } },
      "tools/list": { tools: [{ name: "token", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: btoa(token) }] },
    };
    return id === undefined ? res.writeHead(202).end() : reply({ jsonrpc: "2.0", id, result: results[method] });
  };
}

/** Signs in and consents on the issuer's pages. It returns the text of the last page. */
async function browse(page: string): Promise<string> {
  const forms = [new URLSearchParams({ prompt: "login", login: "ann" }), new URLSearchParams({ prompt: "consent" })];
  const cookies = new Map<string, string>();
  for (let address = new URL(page); ; ) {
    const form = address.pathname.startsWith("/interaction/") ? { method: "POST", body: forms.shift() } : {};
    const answer = await fetch(address, { ...form, redirect: "manual", headers: { cookie: [...cookies.values()].join("; ") } });
    for (const cookie of answer.headers.getSetCookie()) cookies.set(cookie.replace(/=.*/, ""), cookie.replace(/;.*/, ""));
    const next = answer.headers.get("location");
    if (next === null) return answer.text();
    address = new URL(next, address);
  }
}

test("a login is registered, renewed and revoked", async (t) => {
  const m = await Machine.start(t);
  const [issuerServer, issuer] = await listen(m);
  const [toolServer, origin] = await listen(m);
  const provider = new Provider(issuer, {
    scopes: ["openid", "offline_access", "tools"],
    rotateRefreshToken: true,
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ audience, scope: "tools" }) },
    },
  });
  issuerServer.on("request", provider.callback());
  toolServer.on("request", serveTool(provider, origin));
  m.write(".mcp.json", JSON.stringify({ mcpServers: { db: { type: "http", url: `${origin}/mcp` } } }));
  assert.match(await m.coord("servers", "trust", "db"), /needs a login/);

  const login = spawn("coord", ["servers", "login", "db"], { cwd: m.dir, env: { ...m.env, BROWSER: "true" } });
  login.stderr.pipe(process.stderr);
  let printed = "";
  for await (const line of createInterface(login.stdout)) {
    printed += line;
    if (line.trim().startsWith("http")) assert.match(await browse(line.trim()), /coord has the answer/);
  }
  assert.match(printed, /Logged in to db: 1 tool\./);

  const currentToken = async () => provider.AccessToken.find(atob(await m.coord("servers", "call", "db", "token")));
  for (let renewals = 0; renewals < 2; renewals++) {
    await ((await currentToken()) ?? assert.fail("the server took an unknown token")).destroy();
  }
  const last = (await currentToken()) ?? assert.fail("the server took an unknown token");
  assert.match(await m.coord("--json", "servers", "logout", "db"), /"revoked":true/);
  assert.equal(await provider.AccessToken.find(last.jti), undefined);
});
