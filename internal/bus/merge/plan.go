package merge

import (
	"context"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
	"github.com/agentcoord/coord/internal/store/rows"
)

// plan is one attempt at a merge. Its first stages compare the two sides, and the later
// ones turn what they have found into writes.
type plan struct {
	Options

	registry     *identity.Registry
	ours, theirs *side
	// startSeq is how far our order had got when planning began.
	startSeq int64
	// horizon is the time up to which we have deleted old history, or 0.
	horizon int64

	// The comparison fills in the following.

	roster roster
	// newEvents holds the seqs of their events that we lack, in order.
	newEvents []int64
	// droppedExpiryTimes is the set of times of their expiries that are left out.
	droppedExpiryTimes map[int64]bool
	// These hold their versions of records that are to be stored.
	versions    []version
	memberships []membership
	tasks       []acceptedTask
	// streams holds their messages.
	streams []*streamDiff
	// erasedOnlyHere holds the ids of the messages that we have erased and they still have.
	erasedOnlyHere []string
	// conflicts names the records that both sides have changed.
	conflicts []string
	seqs      seqMap
	// mask is nil unless their texts need masking.
	mask func(string) string

	// The transaction that starts the job writes the following.

	immediate rows.Changes
	// reservations are theirs, which it first checks against ours.
	reservations []rows.Row
	corrections  []correction

	// The job writes the rest. Rows go through batch, which makes steps of them.

	batch rows.StepWriter
	draft *jobs.Draft
	// added counts their rows that are to be stored, by either.
	added int64
}

// build runs the stages. It compares first, so that a refusal comes early and has
// written nothing.
func (p *plan) build(ctx context.Context) error {
	for _, stage := range []func(context.Context) error{
		p.begin,
		p.compareEvents,
		p.matchAgents,
		p.applyLiveSessions,
		p.dropExpiries,
		p.compareRecords,
		p.compareTasks,
		p.refuseConflicts,
		p.compareMessages,
		p.reserveSeqs,

		p.addAgents,
		p.addRecords,
		p.addAgentRows,
		p.addMemberships,
		p.addTasks,
		p.addMessages,
		p.addEvents,
		p.addMissingRows,
		p.addResponses,
		p.addUsageGaps,
		p.addContextHistories,
		p.batch.Flush,
		p.addErasures,
	} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

// begin notes where our store stands, and loads what all stages need of both sides.
func (p *plan) begin(ctx context.Context) error {
	err := p.ours.ws.Read(ctx, func(q store.Querier) (err error) {
		p.horizon, err = audit.Horizon(q)
		if err != nil {
			return err
		}
		p.startSeq, err = store.LastSeq(q)
		return err
	})
	if err != nil {
		return err
	}
	if err := p.ours.load(ctx); err != nil {
		return err
	}
	return p.theirs.load(ctx)
}

// isEmpty reports whether the plan would write nothing.
func (p *plan) isEmpty() bool {
	return p.draft.Empty() && len(p.immediate) == 0 && len(p.reservations) == 0
}

// wasDeletedAsOld reports whether we lack a message or an event of theirs only because
// we have had it and deleted it with our old history.
func (p *plan) wasDeletedAsOld(theirSeq, ts int64) bool {
	return p.horizon > 0 && theirSeq <= p.SharedSeq && ts <= p.horizon
}

// importRow makes one of their rows fit to be stored here, in place: it translates the
// seqs and masks the texts. It also counts the row as added.
func (p *plan) importRow(table string, r rows.Row) rows.Row {
	p.added++
	for _, c := range p.theirs.schema[table].Columns {
		if c.IsSeq() {
			r[c.Name] = p.seqs.toOurs(r.Int(c.Name))
		}
	}
	p.maskRow(table, r)
	return r
}

// addRow has the job store one of their rows.
func (p *plan) addRow(ctx context.Context, table string, r rows.Row) error {
	r = p.importRow(table, r)
	return p.batch.Add(ctx, rows.Add(table, r))
}

// addStep adds a step to the job, after the rows so far.
func (p *plan) addStep(ctx context.Context, step jobs.Step) error {
	if err := p.batch.Flush(ctx); err != nil {
		return err
	}
	return p.draft.Add(ctx, step)
}

// tablesMergedBy returns the tables that follow one rule, in the order of their names.
func (p *plan) tablesMergedBy(rule store.MergeRule) []*rows.Table {
	var tables []*rows.Table
	for _, name := range slices.Sorted(maps.Keys(p.ours.schema)) {
		if policy, _ := store.PolicyOf(name); policy.Merge == rule {
			tables = append(tables, p.ours.schema[name])
		}
	}
	return tables
}

// narrowToTheirs returns the end of a query that selects just those of our rows of a
// table which share the value of a column with one of theirs. It is only a shortcut:
// if they have many rows, it selects all.
func (p *plan) narrowToTheirs(ctx context.Context, table, column string) (clause string, args []any, err error) {
	values, complete, err := p.theirs.columnValues(ctx, table, column)
	if err != nil || !complete {
		return "", nil, err
	}
	clause = `AND "` + column + `" ` + values.In(p.ours.dialect, "$2")
	return clause, []any{values.Arg(p.ours.dialect)}, nil
}
