interface Answers {
  "LintService.FixContext": Repairs;
  "LintService.LintContext": Omit<Repairs, "repairs" | "plan">;
  "ServerService.ListHeldTools": { tools: HeldTool[] };
}

interface Checkout {
  id: string; host: string; path: string; reference: string;
  version: number; aggregate_hash: string; workspace_hash: string; offline_since: number;
}
interface Editor { name: string; title: string }

/** What each part of the view is drawn from. Checkout is the chosen one. */
interface ContextScope { page: Page; checkout: Checkout; checkouts: Checkout[]; editors: Editor[]; baselines: Baseline[] }

interface HeldTool { server: string; tool: string; details: string[] }
interface Finding { rule: string; severity: string; client: string; source: string; line: number; message: string; fix: string; fixable: boolean }
interface Repair { source: string; action: string; target: string; patch: string }
interface Repairs { repairs: Repair[]; findings: Finding[]; clients: string[]; plan: string; omitted: number }
