package stale

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A comparison is one pass over one or more baselines. It scans each checkout at most once.
type comparison struct {
	*Service

	// wantNotice says that an agent is waiting to be told. Without it, only the summaries in
	// the baselines are brought up to date.
	wantNotice bool
	// scanned holds the checkouts that have been scanned.
	scanned map[string]bool

	// postponed is set once a checkout was skipped for being in the middle of a rebase.
	postponed bool
	// summaries has, by agent id, all that has changed for each agent that was found stale.
	summaries map[string]string
}

func (s *Service) newComparison() *comparison {
	return &comparison{Service: s, scanned: map[string]bool{}, summaries: map[string]string{}}
}

func (c *comparison) rescanOnce(ctx context.Context, checkout string) {
	if !c.scanned[checkout] {
		c.scanned[checkout] = true
		c.rescan(ctx, checkout)
	}
}

// rescanAll scans the checkouts of the baselines in parallel, and watches them from then on.
func (c *comparison) rescanAll(ctx context.Context, baselines []*coordv1.Baseline) {
	var scans sync.WaitGroup
	for _, b := range baselines {
		if checkout := b.GetCheckout(); !c.scanned[checkout] {
			c.scanned[checkout] = true
			c.Watch(checkout)
			scans.Go(func() { c.rescan(ctx, checkout) })
		}
	}
	scans.Wait()
}

// compare brings b's summary of changes up to date. If a notice is wanted and due, it returns
// the difference to tell of, and otherwise nil. It leaves it to a confirmation to record in b
// that the agent was told.
func (c *comparison) compare(ctx context.Context, b *coordv1.Baseline) (due *difference, _ error) {
	if c.postponeIfRebasing(b) {
		return nil, nil
	}
	d, err := c.diffSince(ctx, b, b.GetHash())
	if err != nil {
		return nil, err
	}
	isNews := d.sharedSummary != b.GetChanged() || (c.wantNotice && b.GetToldHash() != d.to)
	if !d.isEmpty() && isNews {
		// The file watcher may have caught git, or an editor's save, halfway.
		c.rescanOnce(ctx, b.GetCheckout())
		d, err = c.diffSince(ctx, b, b.GetHash())
		if err != nil {
			return nil, err
		}
	}
	if c.postponeIfRebasing(b) { // One may have begun during the scan.
		return nil, nil
	}

	b.Changed = d.sharedSummary
	if d.isEmpty() {
		// Nothing has changed for this agent, so its baseline moves along. That keeps it within
		// the history, and gives it the tools of the servers that have connected since.
		b.Hash = d.to
		b.ToldHash = ""
		return nil, nil
	}
	c.summaries[b.GetAgentId()] = d.summary

	if !c.wantNotice || b.GetToldHash() == d.to {
		return nil, nil
	}
	if b.GetToldHash() != "" {
		sinceTold, err := c.diffSince(ctx, b, b.GetToldHash())
		if sinceTold.isEmpty() || err != nil {
			return nil, err
		}
	}
	return new(d), nil
}

// postponeIfRebasing reports whether b's checkout is in the middle of a rebase, during which
// its files are those of no branch.
func (c *comparison) postponeIfRebasing(b *coordv1.Baseline) bool {
	if !workspace.IsRebasing(b.GetCheckout()) {
		return false
	}
	c.postponed = true
	return true
}

// A difference is what has changed for one agent between two snapshots.
type difference struct {
	// to is the hash of the later snapshot.
	to string
	// summary describes the changes to the agent itself.
	summary string
	// sharedSummary describes them for the roster and the audit trail, which a hub may keep.
	sharedSummary string
	changes       []*coordv1.ResourceChange
}

func (d difference) isEmpty() bool { return d.summary == "" }

// diffSince returns what has changed from the given hash to the latest snapshot, among the
// things that the editor of b's agent loads.
func (s *Service) diffSince(ctx context.Context, b *coordv1.Baseline, from string) (difference, error) {
	resp, err := s.opts.Contexts.DiffSnapshots(ctx, &coordv1.DiffSnapshotsRequest{
		Checkout:  b.GetCheckout(),
		From:      from,
		Client:    cmp.Or(b.GetClient(), "any"),
		LaunchDir: b.GetLaunchDir(),
		Brief:     true,
		AgentId:   b.GetAgentId(),
	})
	if errcode.Of(err) == errcode.NotFound {
		const tooMany = "more changes than the history holds"
		to, err := s.currentHash(ctx, b.GetCheckout())
		return difference{to: to, summary: tooMany, sharedSummary: tooMany}, err
	}

	isOwnNote := func(change *coordv1.ResourceChange) bool {
		return change.GetKind() == snapshot.Note && change.GetAuthor() == b.GetName() && change.GetChange() != diff.Removed
	}
	changes := slices.DeleteFunc(resp.GetChanges(), isOwnNote)
	return difference{
		to:            resp.GetTo().GetAggregateHash(),
		summary:       diff.Summary(changes),
		sharedSummary: diff.SharedSummary(changes),
		changes:       changes,
	}, err
}

// notice returns the text for the model. It quotes the summaries, since others name the files
// and notes in them.
func (d difference) notice() string {
	text := "Your context is stale: " + modeltext.QuoteName(d.summary) +
		" since you started or last looked. Call get_context for the diff."

	var needRestart []*coordv1.ResourceChange
	for _, change := range d.changes {
		if change.GetNeedsRestart() {
			needRestart = append(needRestart, change)
		}
	}
	if len(needRestart) > 0 {
		text += " Only a restart of your editor takes in " + modeltext.QuoteName(diff.Summary(needRestart)) + "; tell the user."
	}
	return text
}
