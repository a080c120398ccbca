// Package tasks owns the work that agents hand to each other: who may claim a
// task, who holds it, what it waits for, and who hears how it ended.
//
// A task has a sender, which is its "source" in the API, and waits in one queue:
// that of an agent, of a role, or of anyone (see [identity.Queue]). The agent that
// claims it is its holder. Each call is one transaction, and a workspace's writes
// take turns, so a rule checks and then writes with no lock of its own. A refused
// call changes nothing.
//
// # Statuses
//
// The usual life of a task is:
//
//	send --> pending --claim--> in_progress --> completed
//	          ^   ^                 |      `--> failed, canceled
//	          |   `-- release, or --'                  |
//	          |       a lost holder                    |
//	          `----------------- retry ----------------'
//
// No code sets a status. Code changes the facts of a task, and [task.save] derives
// the status from them, so a holder's death, an approval and a dependency can come
// in any order. The first row that applies gives the status:
//
//	it has an outcome                           completed, failed or canceled
//	a request for approval of it is open        pending_approval
//	it is halted, or a dependency is unmet      blocked
//	it has a holder                             in_progress
//	otherwise                                   pending
//
// A task is halted when its holder says that it is blocked, or when it has no
// holder and a request for approval of it was rejected or has expired. A task keeps
// its holder while it is blocked or waits for approval. Only "completed" is final.
//
// # Who may move a task
//
//   - An agent that serves its queue, or the person, can claim it while it is pending.
//   - The holder can complete, fail, cancel, block, continue or release it, and set
//     its result, note and dependencies. It cannot complete or continue a task that
//     waits for an approval or a dependency.
//   - The sender and the person manage it. They can cancel it, retry it, change its
//     note and dependencies, reassign one that has no holder, and release such a one
//     if it is halted.
//   - Anyone else has to force the change, which is recorded and told to the holder.
//
// [update.authorize] has these rules, and [update.changeStatus] the moves. Every
// outcome, whoever causes it, goes through [task.finish].
//
// # Claims
//
// A claim names a task, or takes the one with the highest priority, and then the
// oldest, from the caller's queues. It can wait for one, in a line of which a new task
// wakes only the first. Each claim uses up one of the task's attempts, which a release
// gives back.
//
// A holder whose editor is connected keeps its task however long it is quiet. One
// whose editor has gone keeps it for a short grace period. A shell has no connection,
// so it has a lease that each of its calls renews. [Sweep] takes the task from a
// holder that has gone, and returns it to its queue, or fails it after its last
// attempt. A result that this former holder sends later is refused.
//
// # The pool
//
// The tasks for a role or for anyone are the pool. The fleet watches it for each idle agent, and
// claims in that agent's name, so a task has one winner on all machines. Which tasks it is shown
// is decided by [offer.misfit], and the same rule says why nobody takes a task. It binds only the
// fleet: an agent's own claim gets any task of its queues.
//
// # Dependencies and approvals
//
// A task can depend on others, as long as that makes no cycle. Its row counts those
// that have not completed, and the completion of the last one unblocks it. If a
// dependency fails or is canceled, all that wait for it stay blocked, since it can be
// retried, and their senders and holders are told.
//
// The row counts the open requests for approval in the same way. Package approvals
// changes that count through [ApprovalGate].
//
// # Work
//
// The bus never sees code. A daemon tells it the commits of a task's work and how the
// repository's check on them stands, through ReportWork or with the outcome, and later how
// far the work has got towards its target, through ReportLanding. None of that changes a
// status. While a check runs or waits for the person, the holder's lease stands still.
//
// Work that cannot land is sent back as a follow-up, which is a new task. The sender and the
// person can do the same with a review. The commit that lands the last follow-up of a chain is
// recorded on all of its tasks.
//
// # Who hears of a change
//
// Nobody has to poll. In the transaction of a change, these are written:
//
//   - an event in the audit trail, under the task's trace id;
//   - a notice, which is a message, to the sender or the holder if the change concerns
//     them and is not their own doing;
//   - an announcement, which is a notice to the agents that serve the queue, when the
//     task becomes pending. If none is present, [AnnounceToArrivals] tells the first to arrive.
//     The fleet watches its agents' queues and hands their tasks over, so those get none. Nobody
//     gets one for a task that a waiting claim takes at once;
//   - a wake-up, through the store's topics, of the calls that wait for the task.
//
// # Notifications
//
// A notification is not work, but a message that can wait for a role and whose
// delivery can be followed. It is stored as a task that has the outcome "notified"
// from the start, so nobody can claim it. It is shown as pending until its message
// reaches a reader, and then as completed.
package tasks
