// The types of the page's scripts. Those of the server's answers hold the fields
// that the page reads; proto/coord/v1 says what each means.

type Child = Node | string | number | boolean | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: any) => unknown)>;
type Params = Record<string, string | number>;
type Drawn = HTMLElement | SVGElement;
type Connection = import("./assets/connection.js").Connection;
type Draft<About = any> = import("./assets/draft.js").Draft<About>;

interface Visitor {
  name: string;
  read_only: string;
  hub: boolean;
  workspaces: string[];
  /** Why the visitor cannot make a call here, by the call's name. */
  cannot: Record<string, string>;
}

/** One line of the stream of events. */
interface Beat { overview?: Overview; latest?: { messages: Message[] } }

/** What a view is drawn from. */
interface Page {
  visitor: Visitor;
  workspace: string;
  overview: Overview;
  /** The last messages that are no notices, oldest first. */
  latest: Message[];
  params: URLSearchParams;
  call: Call;
  get: Get;
}

interface View { name: string; title: string; rest?: number }

interface Button {
  label: string;
  /** The label for a screen reader, where several buttons have the same. */
  name?: string;
  /** Why it is not offered. */
  unless?: string | false;
  style?: "primary" | "danger" | "quiet" | "small" | "link";
  key?: string;
  type?: "button" | "submit";
}

interface Action<Name extends keyof Answers> extends Omit<Button, "key" | "type"> {
  rpc: Name;
  request: object | (() => object);
  /** Fields of the record as it was drawn. The server refuses the call if one has changed. */
  seen?: object;
  /** What to ask first, if it cannot be undone. */
  question?: string;
  /** It ends when the call succeeds. */
  draft?: Draft;
  /** The address to go to after a success, unless the person has gone elsewhere meanwhile. */
  leadsTo?: (answer: Answers[Name]) => string;
  /** What to say after a success. */
  done?: string | ((answer: Answers[Name]) => string | void | Promise<string | void>);
}

/** Close is the address without the panel, or a function that removes it. */
interface Opening { key: string; title: string; close: string | (() => void); aside?: Child }


type Get = (route: string, query?: Record<string, string>) => Promise<any>;
type Call = <Name extends keyof Answers>(rpc: Name, body?: object) => Promise<Answers[Name]>;

interface Answers {
  "ActivityService.ListActivity": { entries: Activity[]; total: number };
  "ApprovalService.DecideApproval": object;
  "AuditService.ListEvents": { events: AuditEvent[]; more: boolean };
  "BaselineService.ListBaselines": { baselines: Baseline[] };
  "BrakeService.Pause": object;
  "BrakeService.Resume": object;
  "ContextService.DiffSnapshots": Diff;
  "ContextService.GetClientView": ClientView;
  "ContextService.GetContent": { resource: Resource; text: string; withheld: string };
  "ContextService.GetSnapshot": { snapshot: Snapshot; next_page: string };
  "ContextService.ListSnapshots": { snapshots: Snapshot[] };
  "MessageService.Confirm": object;
  "MessageService.GetMessage": { message: Message };
  "MessageService.History": { messages: Message[]; more: boolean };
  "MessageService.ListRooms": { rooms: Room[] };
  "MessageService.Read": { lease: string; messages: Message[] };
  "MessageService.Send": { warning: string };
  "SearchService.Search": { messages: Message[]; more: boolean };
  "TaskService.GetTask": { task: Task };
  "TaskService.ListTasks": { tasks: Task[]; next_page: string };
  "TaskService.UpdateTask": object;
}

interface Overview {
  paused_by: string; approvals: Approval[]; concerns: Concern[]; mail: Message[]; unread: number;
  agents: AgentWork[]; open_tasks: Record<string, number>; worktrees: Drift[];
  conflicts: MergeConflict[]; unlanded: UnlandedWork[]; alert_failure: string;
}
interface Drift { checkout: string; main: string; summary: string }
interface MergeConflict { between: string[]; paths: string[]; more_paths?: number }
interface UnlandedWork { task_id: string; title: string; agent: string; state: string; reason: string; since: number }
interface Concern { kind: string; agent: string; task_id: string; text: string; since: number; command: string }
interface AgentWork { agent: Agent; tasks: Task[]; reserved: string[] }
interface Agent {
  id: string; name: string; role: string; state: string; client: string; host: string; checkout: string;
  unread: number; oldest_unread_at: number; seen_at: number; stale: boolean; changed: string; paused: boolean; paused_by: string;
  trouble?: { fleet_name: string };
}
interface Approval {
  id: string; status: string; task_id: string; requester: string; approver_role: string; reason: string; comments: string;
  for_person: boolean; created_at: number; expires_at: number;
}
interface Message {
  id: string; seq: number; ts: number; kind: string; from: string; to: string; room: string; text: string; detail: string;
  system: boolean; reply_to: string; next_offset: number;
}
interface Room { name: string; topic: string; members: string[]; message_count: number }
interface Task {
  id: string; status: string; title: string; description: string; note: string; priority: string; source: string; target: string;
  assigned_agent?: string; payload?: unknown; result?: unknown; depends_on: string[]; failed_dependencies: string[]; approvals: Approval[];
  attempts: number; max_attempts: number; stalled: boolean; context_changed: boolean; created_at: number; updated_at: number; claimed_at: number;
  work?: Work; check?: { state: string; reason: string; output: string };
  landing?: Landing; landed?: string; follow_up?: string; follows?: string;
}
interface Work { branch: string; commit: string; files: string[]; more_files?: number }
interface Landing { state: string; reason: string }
interface AuditEvent { seq: number; ts: number; actor: string; action: string; subject: string; detail: string }
interface Activity { id: number; ts: number; agent: string; kind: string; tool: string; text: string }
interface Baseline { agent_id: string; name: string; host: string; checkout: string; client: string; launch_dir: string; hash: string; changed: string }
interface Snapshot {
  version: number; aggregate_hash: string; workspace_hash: string; checkout: string; created_at: number; error: string; summary: string; resources: Resource[];
}
interface Resource { id: string; kind: string; source: string; scope: string; status: string; error: string; description: string; tokens: number }
interface ClientView { client: string; tokens: number; resources: { id: string; kind: string; state: string; reason: string; tokens: number }[] }
interface Diff { omitted: number; changes: ResourceChange[] }
interface ResourceChange {
  id: string; kind: string; source: string; change: string; details: string[]; patch: string; author: string; needs_restart: boolean;
}
