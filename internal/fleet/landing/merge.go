package landing

// This file merges work with its target, and decides whether the result may be committed.

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/instructions"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
)

// A mergeResult is the work as it would be on the target.
type mergeResult struct {
	git.Merge

	// changes are what it does to the target.
	changes []git.PathChange
}

func (m mergeResult) addsNothing() bool { return m.Clean && len(m.changes) == 0 }

// An inspection is what git and the ledger say of the work, before anything is committed.
type inspection struct {
	merge mergeResult
	// unresolved are the files that still have conflict markers.
	unresolved []string
	review     instructions.Review
	config     git.Config
}

// inspect asks its questions at the same time, since most of the time of each is that of starting git.
func (a *attempt) inspect(ctx context.Context) (inspection, error) {
	var found inspection
	var group errgroup.Group
	group.Go(func() (err error) {
		found.merge, err = a.merge(ctx)
		return err
	})
	group.Go(func() (err error) {
		found.review, err = a.opts.Ledger.Review(ctx, a.repo, a.target.Tip, a.work, a.AuthorID)
		return err
	})
	group.Go(func() (err error) {
		found.unresolved, err = a.repo.Unresolved(ctx, a.work.GetBase(), a.work.GetCommit())
		return err
	})
	group.Go(func() (err error) {
		found.config, err = a.repo.AsUser.Config(ctx)
		return err
	})
	err := group.Wait()
	return found, err
}

// mergeAndLand takes the work from a merge to the target.
func (a *attempt) mergeAndLand(ctx context.Context) (status, error) {
	found, err := a.inspect(ctx)
	if err != nil {
		return status{}, err
	}

	need := a.needOfEnv(found.config)
	switch {
	case found.merge.addsNothing():
		return a.landNothing(ctx)
	case found.review.Summary != "" && !a.Force:
		return a.cacheOutcome(a.held(found.review)), nil
	case !found.merge.Clean:
		return a.unlessInHistory(ctx, a.work, a.conflicted(ctx, found.merge.Conflicts))
	case len(found.unresolved) > 0:
		return sendBackFiles("it still has conflict markers", found.unresolved), nil
	case a.changesLandUnasked(ctx, found.merge):
		return a.cacheOutcome(waiting("it changes [land] or [fleet] setup in %s, which decide how work is checked; "+
			"read the change, and land it yourself with `coord land %s`", settings.FileName, a.handle())), nil
	case need != "" && len(a.env) == 0:
		return a.cacheOutcome(waiting("%s needs the environment of whoever asked, which was lost with the daemon or "+
			"the agent; run `coord land %s`", need, a.handle())), nil
	}

	m, err := a.renormalize(ctx, found.merge, found.config)
	if err != nil {
		return status{}, err
	}
	return a.commitAndLand(ctx, m, found.config, found.review.ContextHash)
}

// changesLandUnasked reports whether a merge alters the rules of landing, and the person has not asked
// for this very work. Removing the check needs no trust, so nothing else would stop that.
func (a *attempt) changesLandUnasked(ctx context.Context, m mergeResult) bool {
	return a.PersonAskedFor != a.work.GetCommit() && a.land.IsChangedBy(ctx, a.repo.Git, a.target.Tip, m.Tree, m.changes)
}

func (a *attempt) held(review instructions.Review) status {
	reason := fmt.Sprintf("instructions on %s have changed since it was done (%s); it lands once its author, or whoever "+
		"takes it over, has seen them, or with `coord land --force %s`", a.Onto, review.Summary, a.handle())
	return status{state: stateHeld, reason: reason, detail: asDetail(review.Diff)}
}

// conflicted returns the outcome of a merge that clashes in some files. It names a dependent task
// that changes them too, since that has often resolved the same clash.
func (a *attempt) conflicted(ctx context.Context, files []string) status {
	outcome := sendBackFiles("it conflicts with "+a.Onto, files)
	outcome.reason += a.abandonedHint(ctx, files)
	clashes := func(file string) bool { return slices.Contains(files, file) }
	for _, id := range a.dependentsOf(a.ID) {
		task, _ := a.getTask(ctx, id) // Without the bus, the hint is left out.
		if slices.ContainsFunc(task.GetWork().GetFiles(), clashes) {
			const hint = "; task %s builds on it, and `coord task diff %[1]s` may show a resolution"
			outcome.reason += fmt.Sprintf(hint, short(id))
			break
		}
	}
	return outcome
}

// merge applies the work to the target.
func (a *attempt) merge(ctx context.Context) (m mergeResult, err error) {
	base := a.work.GetBase()
	commit := a.work.GetCommit()
	tip := a.target.Tip
	var shared string
	if base != tip {
		shared, _ = a.repo.Git.Run(ctx, "merge-base", "--all", tip, commit) // It fails if there is none.
	}

	switch {
	case shared == commit:
		m.Clean = true // It was merged by hand, and what the target has done to it since then stands.
		return m, nil
	case base == tip:
		m.Merge = git.Merge{Tree: commit + "^{tree}", Clean: true}
	case base == shared:
		m.Merge, err = a.repo.Git.MergeTree(ctx, tip, commit)
	default:
		m.Merge, err = a.repo.Apply(ctx, tip, base, commit)
	}
	if err == nil && !m.Clean && !a.mainCheckoutHasTarget(ctx) {
		// A merge driver that needs the files of a checkout fails in this one, so only a success counts.
		if second, secondErr := a.applyWithTargetAttributes(ctx); secondErr == nil && second.Clean {
			m.Merge = second
		}
	}
	if err != nil || !m.Clean {
		return m, err
	}
	m.changes, err = a.repo.Git.Changes(ctx, tip, m.Tree)
	return m, err
}

func (a *attempt) mainCheckoutHasTarget(ctx context.Context) bool {
	return settings.MainCheckout(ctx, a.Repository) == a.Repository && settings.MainBranch(ctx, a.Repository) == a.Onto
}

func sendBackFiles(fault string, files []string) status {
	if len(files) > 0 {
		fault += " in " + nameFiles(files)
	}
	return status{state: stateSentBack, reason: fault, detail: asDetail(strings.Join(change.Printable(files), "\n"))}
}

// needOfEnv names what the daemon's own environment will not do for, if anything.
func (a *attempt) needOfEnv(config git.Config) string {
	switch {
	case len(a.land.Check) > 0:
		return "the check"
	case signs(config):
		return "signing"
	case a.OwnGitSettings:
		return "git's identity"
	}
	return ""
}
