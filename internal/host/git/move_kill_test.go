package git_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/host/git"
)

func TestAFastForwardWhoseTransactionIsKilledLeavesNothingStaged(t *testing.T) {
	// The hook notes which git holds the branch's lock, and the filter kills that while the files change.
	c := newCheckout(t, `
		git checkout -qb next; echo two > tracked; echo new > added; git add .; git commit -qm Two; git checkout -q main
		echo mine > staged; git add staged
		mkdir ~/hooks
		printf '#!/bin/sh\necho $PPID > ~/holder\n' > ~/hooks/reference-transaction; chmod +x ~/hooks/*
		echo 'added filter=kill' > .git/info/attributes
		git config filter.kill.smudge 'kill -KILL $(cat ~/holder); cat'`)
	ctx := t.Context()
	g := git.ForCaller(c.env, c.dir).WithConfig("core.hooksPath=" + c.home + "/hooks")
	branch := git.RefUpdate{Name: "refs/heads/main", ID: g.BranchTip(ctx, "next"), OldID: g.BranchTip(ctx, "main")}

	if err := g.FastForward(ctx, "land", []git.Runner{g.At(c.dir+"/.git", c.dir)}, branch); err == nil {
		t.Fatal("the move has succeeded")
	}
	if status, err := g.Run(ctx, "status", "--porcelain"); status != "A  staged" {
		t.Errorf("the checkout has %q (%v), want only what was staged before", status, err)
	}
}
