package work

// This file puts the code that a task builds on into a member's worktree.

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A baseBuilder prepares a worktree for a task. It makes all its merges first, and then moves the worktree
// once. So a failure leaves the files as they were.
type baseBuilder struct {
	*holder

	rec   record
	needs needs
	// afresh says that the task starts from the target, and not from the agent's earlier work.
	afresh bool
	// inPlace says that the worktree keeps what it has. It does so also for a task that starts
	// afresh, while another one is open in it.
	inPlace bool

	repo    repo
	target  change.Target
	present map[string]bool
	// old is the worktree's commit before, and tip the one that it is going to have.
	old string
	tip string
	// hasTarget says that tip has merged the target.
	hasTarget bool
}

func (b *baseBuilder) run(ctx context.Context) error {
	if err := b.load(ctx); err != nil {
		return err
	}
	start := b.rec.Start
	if b.rec.End != b.state.End || b.rec.Interleaved {
		start = b.state.End
	}
	unsaved, err := b.changeSince(ctx, b.repo, start, b.old, b.target, b.rec.Foreign)
	if err != nil {
		return err
	}

	if b.inPlace {
		err = b.mergeTarget(ctx)
	} else {
		err = b.leaveBehind(ctx, unsaved)
	}
	if err != nil {
		return err
	}
	withoutDependencies := b.tip
	if err := b.mergeDependencies(ctx); err != nil {
		return err
	}
	// Where the task has no change yet, it begins after the merges, and so has a real commit as its base.
	end := b.state.End
	if !b.inPlace || (unsaved.isEmpty() && b.rec.Saved.isEmpty()) {
		end = b.tip
		b.rec.DependencyMerge = commitRange{Base: withoutDependencies, Commit: end}
		b.rec.Start = end
		b.rec.End = end
	}

	if b.needs.carried != nil {
		if err := b.carry(ctx); err != nil {
			return err
		}
	}
	if b.rec.Interleaved && unsaved.isEmpty() {
		end = b.tip
		b.rec.End = end
	}
	return b.finish(ctx, end)
}

// load commits what is in the worktree, and reads the target.
func (b *baseBuilder) load(ctx context.Context) (err error) {
	b.repo = b.worktree(ctx)
	if b.repo.cannotMerge != nil && !b.needs.isEmpty() {
		return b.repo.cannotMerge
	}
	if b.afresh {
		b.rec.Target = cmp.Or(b.needs.carriedTarget(), b.targetBranch(ctx, b.member.Path, ""), b.rec.Target)
	}
	b.target, err = b.repo.findTarget(ctx, b.rec.Target)
	if err != nil {
		return err
	}
	b.present, err = b.repo.present(ctx, b.needs.commits()...)
	if err != nil {
		return err
	}
	b.old, err = b.commitAll(ctx, "Save work before task "+b.rec.TaskID)
	b.tip = b.old
	return err
}

// leaveBehind starts from the target, and keeps what no task has recorded.
func (b *baseBuilder) leaveBehind(ctx context.Context, unsaved commitRange) error {
	b.tip = cmp.Or(b.target.Tip, b.member.Base)
	b.hasTarget = b.target.Tip != ""
	if b.tip != b.old {
		b.rec.addNote("Your worktree has started afresh from %q for this task.", cmp.Or(b.target.Branch, b.tip))
	}
	if unsaved.isEmpty() {
		return nil
	}
	ref, err := b.keepCommit(ctx, b.repo, b.old)
	b.rec.addNote("What it had outside any task is kept at %s.", ref)
	return err
}

// mergeTarget merges the target if the task needs that. It also does so once anything has landed,
// which a dependency may have in another form than the worktree, unless that would be a clash.
func (b *baseBuilder) mergeTarget(ctx context.Context) error {
	isNeeded := b.afresh || slices.ContainsFunc(b.needs.tasks, func(task *coordv1.Task) bool {
		return b.present[task.GetLanded()] && !b.has(ctx, task.GetLanded()) && !b.has(ctx, task.GetWork().GetCommit())
	})
	if b.target.Tip == "" || (!isNeeded && b.target.Landed == "") {
		return nil
	}

	commit, merge, err := b.repo.mergeTarget(ctx, b.tip, b.target)
	if err != nil || (!merge.Clean && !isNeeded) {
		return err
	}
	b.rec.noteMerge(merge, "your worktree", "the target")
	b.tip = commit
	b.hasTarget = true
	return nil
}

// has reports whether a commit that the task needs is in the history of tip.
func (b *baseBuilder) has(ctx context.Context, commit string) bool {
	return b.present[commit] && b.repo.Git.IsAncestor(ctx, commit, b.tip)
}

func (b *baseBuilder) mergeDependencies(ctx context.Context) error {
	var brought []string
	for _, task := range b.needs.tasks {
		commit := task.GetWork().GetCommit()
		switch {
		case b.has(ctx, task.GetLanded()):
			if revert := b.findRevert(ctx, task.GetLanded()); revert != "" {
				b.rec.addNote("Task %s has landed, but commit %.12s has reverted it, so your worktree may lack its code.",
					shortID(task), revert)
				continue
			}
		case !b.present[commit]:
			b.noteMissing(&b.rec, task)
			continue
		default:
			b.rec.Foreign = append(b.rec.Foreign, commit)
			if err := b.mergeWork(ctx, task); err != nil {
				return err
			}
		}
		brought = append(brought, shortID(task))
	}
	if len(brought) > 0 {
		b.rec.addNote("The code of %s is in your worktree.", listTaskIDs(brought))
	}
	return nil
}

// findRevert returns the commit in the history of tip that `git revert` made of another, or "".
func (b *baseBuilder) findRevert(ctx context.Context, commit string) string {
	reverts, _ := b.repo.Git.RevList(ctx, []string{b.tip}, []string{commit}, "--grep=^This reverts commit "+commit)
	if len(reverts) == 0 || b.findRevert(ctx, reverts[0]) != "" {
		return ""
	}
	return reverts[0]
}

func (b *baseBuilder) mergeWork(ctx context.Context, task *coordv1.Task) error {
	var landed string
	if b.hasTarget {
		landed = b.target.Landed
	}
	message := "Merge the work of task " + task.GetId()
	commit, merge, err := b.repo.mergeCommit(ctx, b.tip, landed, task.GetWork().GetCommit(), message)
	if err != nil {
		return err
	}
	b.rec.noteMerge(merge, "the code that you had so far", "task "+shortID(task))
	b.tip = commit
	return nil
}

// carry puts the carried work on top, as the first part of the task's own change.
func (b *baseBuilder) carry(ctx context.Context) error {
	carried := rangeOf(b.needs.carried.GetWork())
	if !b.present[carried.Base] || !b.present[carried.Commit] {
		b.rec.LacksCarried = true
		b.noteMissing(&b.rec, b.needs.carried)
		return nil
	}
	b.rec.Carried = carried
	whose := "The work of task " + shortID(b.needs.carried)
	if b.needs.carried.GetId() == b.rec.TaskID {
		whose = "The earlier work on this task"
	}
	b.rec.addNote("%s is in your worktree, and is part of this task's change.", whose)

	// An earlier holder may have left a clash as it was handed over.
	marked, err := b.repo.Unresolved(ctx, carried.Base, carried.Commit)
	if err != nil {
		return err
	}
	if len(marked) > 0 {
		b.rec.noteClashes("that work and the code that it was merged with", marked)
	}
	if b.inPlace {
		return b.carryInPlace(ctx)
	}

	merge, err := b.repo.Apply(ctx, b.tip, carried.Base, carried.Commit)
	if err != nil {
		return err
	}
	b.rec.noteMerge(merge, "the target", "the work that you take over")
	b.tip, err = b.repo.Git.CommitTree(ctx, merge.Tree, "Go on with the work of task "+b.needs.carried.GetId(), b.tip)
	return err
}

// carryInPlace merges the carried work into a worktree that has other tasks' changes too. The
// task's own change begins apart from those, as the carried work on top of the target.
func (b *baseBuilder) carryInPlace(ctx context.Context) error {
	if err := b.mergeWork(ctx, b.needs.carried); err != nil {
		return err
	}
	base := cmp.Or(b.target.Tip, b.rec.Carried.Base)
	merge, err := b.repo.Apply(ctx, base, b.rec.Carried.Base, b.rec.Carried.Commit)
	if err != nil {
		return err
	}
	// The agent is going to resolve the clashes as its worktree shows them.
	tree, err := b.repo.replacePaths(ctx, merge.Tree, b.tip, merge.Conflicts)
	if err != nil {
		return err
	}
	commit, err := b.repo.Git.CommitTree(ctx, tree, "Go on with the work of task "+b.needs.carried.GetId(), base)
	b.rec.Saved = commitRange{Base: base, Commit: commit}
	b.rec.Interleaved = true
	return err
}

// finish moves the worktree, in which all changes up to end then count as saved.
func (b *baseBuilder) finish(ctx context.Context, end string) error {
	if b.tip != b.old {
		warnings, err := b.moveWorktree(ctx, b.repo, b.tip)
		if err != nil {
			return err
		}
		b.rec.Note = joinSentences(b.rec.Note, joinSentences(warnings...))
		b.noteExposed(ctx)
	}
	b.state.End = end
	if b.hasTarget {
		b.state.addTargetTip(b.target.Tip)
	}

	if b.afresh && b.rec.Target != b.member.Target {
		b.warn(ctx, "cannot store an agent's target", b.opts.Members.SetTarget(ctx, b.id, b.rec.Target))
	}
	return nil
}

// noteExposed names the files that were ignored by rules which a fresh start has left behind.
func (b *baseBuilder) noteExposed(ctx context.Context) {
	if b.inPlace {
		return
	}
	paths, _ := b.repo.uncommitted(ctx) // On failure there is no note.
	copied := worktree.Copied(b.member.Path, paths)
	paths = slices.DeleteFunc(paths, func(path string) bool { return slices.Contains(copied, path) })
	if len(paths) > 0 {
		b.rec.addNote("These are not ignored here, and become part of this task unless you remove or ignore them: %s.",
			listPaths(paths))
	}
}
