// Package merge joins the history of another store to that of a workspace. The other
// store is a machine that links to a hub, or a backup that is imported. Throughout, the
// workspace is called ours and the other store theirs. Only ours is changed.
//
// # A three-way merge without a base
//
// The unit of a merge is a record: some rows that change together, such as a note, an
// agent's role, or a task with its approvals. If the two sides have different versions
// of a record, the merge must know which of them has changed it since they diverged:
//
//	ours       theirs     result
//	unchanged  changed    their version is taken
//	changed    unchanged  our version stays
//	changed    changed    a conflict, which is refused unless [Options.Keep] picks a side
//
// Git would compare both with their common ancestor. No such copy is kept here, so the
// audit trail stands in for it. Every change of a record leaves an event, and a merge
// copies the events along with the records. A side has therefore changed a record since
// the two diverged exactly if it has an event for it that the other side lacks. This
// needs no state that a backup, a third machine or a copied store could be without, and
// a merge that is repeated finds nothing to do.
//
// Not every event counts as a change. What merely follows from another change, such as
// a task becoming unblocked, gives way to what somebody did on purpose. What only timed
// out is not carried over at all: see expiries.go.
//
// # What is not a record
//
// Messages and events are only ever added, so they cannot conflict. Those that we lack
// get a block of new seqs at the end of our order, and keep their order among
// themselves. A message that was read on either side is read, one that was handed out
// and not confirmed comes back marked as redelivered, and one that was erased on either
// side is erased. A model's response that both sides have counted counts once. Agents are
// matched by id, then by inbox, then by name. The remaining tables follow simple rules,
// which [store.MergeRule] names for each.
//
// # Planning and committing
//
// A merge is planned outside the writer, so the workspace goes on working meanwhile.
// One transaction then checks that no record which the plan changes has changed again,
// stores the agents and the records that we have, and starts a job that adds the rest in
// short steps. Before that transaction a failure leaves nothing but some unused seqs.
// After it the job is bound to finish, even across a restart.
package merge
