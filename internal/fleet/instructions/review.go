package instructions

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/fleet/change"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxDiff bounds the diff in a [Review], which has to fit in a message.
const maxDiff = 16 << 10

// A Review compares what an author has been told with the instructions on the target.
type Review struct {
	// Summary names the instructions that have changed unseen in one line, and Diff shows how.
	// Both are empty if nothing holds the work.
	Summary string
	Diff    string
	// ContextHash is the aggregate hash of the latest context that the author has seen.
	ContextHash string
}

// A comparison is the state of one call of [Ledger.Review].
type comparison struct {
	*Ledger

	repo      change.Repo
	work      *coordv1.Work
	author    record
	target    change.Target
	base, tip commitContext
	// told is the snapshot that the work was done under. It is nil if that is not known.
	told *coordv1.Snapshot
}

// Review finds the instructions at a target's tip that have changed since work was done, and that its
// author has not seen since.
func (l *Ledger) Review(
	ctx context.Context, repo change.Repo, tip string, work *coordv1.Work, authorID string,
) (Review, error) {
	review := Review{ContextHash: work.GetContextHash()}
	if l.isZero() {
		return review, nil
	}
	r := comparison{Ledger: l, repo: repo, work: work, target: change.Target{Tip: tip}}
	holds, err := r.findUntold(ctx, authorID)
	if err != nil {
		return review, fmt.Errorf("compare the instructions on the target with those of the work: %w", err)
	}
	if len(holds) == 0 {
		return review, nil
	}

	maps.DeleteFunc(holds, func(id string, h hold) bool { return r.author.hasSeen(id, h.hash) })
	if len(holds) == 0 {
		review.ContextHash = cmp.Or(l.keep(ctx, r.author.SeenContext), review.ContextHash)
		return review, nil
	}

	// An author needs a record for its next look to count.
	if err := updateRecord(ctx, l.opts.Store, authorID, func(*record) {}); err != nil {
		return review, err
	}
	changes := changesOf(holds)
	review.Summary = diff.Summary(changes)
	review.Diff = diffText(changes)
	for _, h := range holds {
		h.change.Branch = r.target.Branch // A catch-up shows it among the changes of the author's checkout.
	}
	l.addHolds(authorID, holds)
	return review, nil
}

// keep keeps the snapshot with a hash for good. It returns the hash, or "" if the snapshot is gone.
func (l *Ledger) keep(ctx context.Context, hash string) string {
	snap, err := l.history.Load(ctx, "", hash)
	if err != nil || l.history.Keep(ctx, snap) != nil {
		return ""
	}
	return hash
}

// findUntold returns, by id, the changes to instructions on the target that the work was done without.
func (r *comparison) findUntold(ctx context.Context, authorID string) (_ map[string]hold, err error) {
	r.author, _, err = readRecord(ctx, r.opts.Store, authorID)
	if err != nil {
		return nil, err
	}
	hasMissed := len(r.author.Missed) > 0
	if r.work.GetBase() == r.target.Tip && !hasMissed {
		return nil, nil
	}

	r.base, err = scanContext(ctx, r.opts.Contexts, r.repo, r.work.GetBase())
	if err != nil {
		return nil, err
	}
	r.tip, err = scanContext(ctx, r.opts.Contexts, r.repo, r.target.Tip)
	if err != nil {
		return nil, err
	}
	if len(r.tip.differences(r.base)) == 0 && !hasMissed {
		return nil, nil
	}

	r.told, _ = r.history.Load(ctx, "", r.work.GetContextHash()) // Without it, the base says what was told.
	if r.author.Client == "" {
		r.author.setEditor(r.baselineOf(ctx, authorID))
	}
	return r.withoutExcused(ctx, r.changesToInstructions(ctx))
}

// changesToInstructions returns what has changed from the start of the work to the tip, among the
// instructions that the author's editor loads.
func (r *comparison) changesToInstructions(ctx context.Context) []*coordv1.ResourceChange {
	blob := func(hash string) ([]byte, bool) {
		for _, v := range []commitContext{r.tip, r.base} {
			if content, ok := v.Contents[hash]; ok {
				return content, true
			}
		}
		content, ok, _ := r.history.Blob(ctx, hash) // The change then says that it has no patch.
		return content, ok
	}
	opts := diff.Options{Client: cmp.Or(r.author.Client, "any"), LaunchDir: r.author.LaunchDir, Blob: blob}
	changes := diff.Between(r.rowsAtStart(), r.tip.Rows, opts)
	return slices.DeleteFunc(changes, func(c *coordv1.ResourceChange) bool { return c.GetKind() != snapshot.Instructions })
}

// rowsAtStart returns the rows of the work's base, less the changes that its author missed on the way.
func (r *comparison) rowsAtStart() []*coordv1.Resource {
	rows := slices.DeleteFunc(slices.Clone(r.base.Rows), func(row *coordv1.Resource) bool { return r.wasMissed(row.Id) })
	for _, row := range snapshot.ApplyIncoming(r.told.GetResources()) {
		if r.wasMissed(row.Id) {
			rows = append(rows, row)
		}
	}
	return rows
}

func (r *comparison) wasMissed(id string) bool {
	_, missed := r.author.Missed[id]
	return missed && r.told != nil
}

// withoutExcused returns the changes by id, less those that hold nothing: the ones that the author had been
// told of, that the work makes itself, and that are changes in its base and not on the target.
func (r *comparison) withoutExcused(ctx context.Context, changes []*coordv1.ResourceChange) (map[string]hold, error) {
	if len(changes) == 0 {
		return nil, nil
	}
	if target, err := r.repo.Target(ctx, r.work.GetTarget()); err == nil && target.Tip == r.target.Tip {
		r.target = target
	}
	shared, err := sharedContexts(ctx, r.opts.Contexts, r.repo, r.work.GetBase(), r.target)
	if err != nil {
		return nil, err
	}
	own, err := scanContext(ctx, r.opts.Contexts, r.repo, r.work.GetCommit())
	if err != nil {
		return nil, err
	}

	told := instructionHashes(r.told)
	holds := map[string]hold{}
	for _, c := range changes {
		id := c.GetId()
		hash := r.tip.byID[id].GetContentHash()
		wasTold := r.told != nil && told[id] == hash
		isFromWork := !r.wasMissed(id) && (r.tip.agrees(own, id) || r.tip.anyAgrees(shared, id))
		if !wasTold && !isFromWork {
			holds[id] = hold{change: c, hash: hash}
		}
	}
	return holds, nil
}

// changesOf returns the changes of holds, sorted by id.
func changesOf(holds map[string]hold) []*coordv1.ResourceChange {
	var changes []*coordv1.ResourceChange
	for _, id := range slices.Sorted(maps.Keys(holds)) {
		changes = append(changes, holds[id].change)
	}
	return snapshot.FitInMessage(changes)
}

// diffText returns the patches of changes, with a line for each that has none.
func diffText(changes []*coordv1.ResourceChange) string {
	var text strings.Builder
	for _, c := range changes {
		text.WriteString(c.GetPatch())
		if c.GetPatch() == "" {
			words := append([]string{c.GetSource() + " " + c.GetChange()}, c.GetDetails()...)
			text.WriteString(strings.Join(words, "; ") + "\n")
		}
	}
	if text.Len() <= maxDiff {
		return text.String()
	}
	const cut = "\n(The rest is left out; `coord context catch-up` shows it.)\n"
	return strings.ToValidUTF8(text.String()[:maxDiff], "") + cut
}
