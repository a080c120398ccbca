interface Answers {
  "UsageService.GetUsage": { rows: UsageRow[]; warnings: string[] };
}

interface UsageRow { key: string; input: number; output: number; cache_read: number; cache_write: number; cost_usd?: number }
interface UsageBudgets { daily: number; task: number; error: string }
interface UsageChart {
  svg: string;
  colours: Record<string, string>;
  usage: { step_ms: number; last_day: number; budgets?: UsageBudgets };
}

interface DigestEntry { agent: string; task_id: string; title: string; text: string; at: number; count: number; has_code: boolean }
interface Digest {
  finished: DigestEntry[]; landed: DigestEntry[]; sent_back: DigestEntry[]; failed: DigestEntry[];
  limited: DigestEntry[]; crashed: DigestEntry[]; handed_over: DigestEntry[];
}
