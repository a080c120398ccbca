package landcheck

import (
	"bytes"
	"context"
	"os"
	"slices"
)

// checkGreen runs the check, in a clone, on each commit in the target's history or reflog.
func (ck *checker) checkGreen(ctx context.Context) error {
	history, err := ck.repo.git(ctx, "rev-list", target)
	if err != nil {
		return err
	}
	former, err := ck.repo.git(ctx, "rev-list", "--walk-reflogs", target)
	if err != nil {
		return err
	}
	inHistory := setOf(history)
	former = slices.DeleteFunc(former, func(commit string) bool { return inHistory[commit] })

	clone := ck.repo
	clone.Dir, err = os.MkdirTemp("", "coord-torture-clone")
	if err != nil {
		return err
	}
	defer os.RemoveAll(clone.Dir)
	if _, err := clone.git(ctx, "clone", "--shared", ck.repo.Dir, "."); err != nil {
		return err
	}

	for _, commit := range slices.Concat(history, former) {
		if _, err := clone.git(ctx, "checkout", "--detach", commit); err != nil {
			return err
		}
		if out, err := clone.command(ctx, "sh", "-c", clone.Check).CombinedOutput(); err != nil {
			ck.violate(Green, "the target was at %.12s, which fails the check: %s", commit, bytes.TrimSpace(out))
		}
	}
	return ctx.Err()
}
