// The types of the Tasks view. Those of a diff are described in internal/ui/diffview.

interface Answers {
  "LandService.CancelLanding": { landings: LandItem[] };
  "LandService.Land": { landings: LandItem[] };
  "LandService.ListLandings": { landings: LandItem[] };
  "TaskService.SendBackTask": { follow_up: Task };
  "TaskService.SendTask": { task: Task; warning: string };
}

interface Task {
  unclaimable?: string;
  code_note?: string;
}

interface Work { target: string; host: string; repository: string; builds_on: string[]; context_hash: string }
interface Landing { onto: string }
interface ResourceChange { local: boolean }

interface LandItem {
  task_id: string;
  title: string;
  agent: string;
  state: string;
  reason: string;
  onto?: string;
  in_queue?: boolean;
}

/** What the parts of an open task are drawn from. Tasks has those that it names. */
interface OpenTask { page: Page; task: Task; tasks: Map<string, Task>; queue: LandItem[] }

/** Names a snapshot of the context. A hub needs the checkout too. */
interface ContextVersion { ref: string; checkout: string }

interface WorkDiff { base: string; commit: string; files: DiffFile[]; more_files: number }

interface DiffFile {
  path: string;
  old_path?: string;
  added: number;
  removed: number;
  notes?: string[];
  folded?: "binary" | "long" | "too_large";
  hunks?: { heading?: string; lines: DiffLine[] }[];
}

interface DiffLine {
  old?: number;
  new?: number;
  tokens?: { kind?: string; text: string }[];
  cut?: number;
  ending?: "crlf" | "none";
}

/** The line that a comment is on. */
interface LinePlace { path: string; line: number; removed: boolean; code: string }

/** An answer that is fetched beside the drawing. It has no value or error until the first one has come. */
interface Fetched<T> { value?: T; error?: Error; at: number; isLoading: boolean; again(): void }
