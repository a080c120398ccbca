import { describe } from "node:test";
import { Agent } from "./agent.ts";
import { contract } from "./contract.ts";

for (const revision of ["2025-11-25", "2026-07-28"] as const) {
  describe(`stdio, ${revision}`, () => contract(async (m) => () => Agent.overStdio(m, revision), true));
}
