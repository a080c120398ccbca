interface Answers {
  "ApprovalService.GetApproval": { approval: Approval };
}

/** One line of the timeline. Sort is its colour, and becomes is the name that its agent takes by it. */
interface TimelineEntry { key: string; ts: number; agent: string; sort: string; did: string; what: Child; becomes?: string }

/** The two logs, each newest first, and where the older entries of each go on. */
interface Logs { events: AuditEvent[]; activity: Activity[]; older?: { seq: number; id: number } }
