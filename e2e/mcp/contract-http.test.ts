import { describe } from "node:test";
import { Agent } from "./agent.ts";
import { contract } from "./contract.ts";

for (const revision of ["2025-11-25", "2026-07-28"] as const) {
  describe(`HTTP, ${revision}`, () =>
    contract(async (m) => {
      const { url } = await m.serve({ AGENT_COORD_TOKEN: "shared" });
      return () => Agent.overHttp(m, revision, url, "shared");
    }, revision === "2025-11-25"));
}
