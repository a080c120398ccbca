package git

// This file moves a branch together with the checkouts that have it.

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// advanceScript defines the shell function advance, which changes the files and the index of one
// checkout as a fast-forward would. Its arguments are the git folder, the checkout and the git command.
// Git takes a file that was only touched for one that was edited, until it has refreshed the index.
const advanceScript = `advance() (
	export GIT_DIR="$1" GIT_WORK_TREE="$2"
	cd "$2" || exit
	shift 2
	read_tree() { "$@" read-tree -m -u --no-recurse-submodules "$COORD_FROM" "$COORD_TO"; }
	read_tree "$@" 2>/dev/null || { "$@" update-index -q --refresh; read_tree "$@"; }
) >&2
`

// FastForward moves a branch from its old id, together with the files of the checkouts that have it,
// and makes the other updates too. Each checkout is a runner from [Runner.At].
//
// The refs are locked first, so nobody else can move them meanwhile. One shell then changes the files
// and releases the refs, and it finishes even if this process is killed. Otherwise a kill could leave
// the change staged in a checkout. Git refuses to overwrite an edit, and the [*Error] then has the
// command "read-tree". FastForward returns once the objects, the refs and the files are on disk.
func (r Runner) FastForward(ctx context.Context, reason string, checkouts []Runner, branch RefUpdate, others ...RefUpdate) error {
	updates := append([]RefUpdate{branch}, others...)
	in, err := r.syncObjectsOf(ctx, updates)
	if err != nil {
		return err
	}
	if err := r.WithConfig(syncedByGit).moveTogether(ctx, reason, checkouts, updates); err != nil {
		return err
	}
	return errors.Join(r.syncCheckouts(ctx, checkouts, branch), in.syncRefs(updates))
}

// moveTogether makes the updates, of which the first is that of the checkouts' branch.
func (r Runner) moveTogether(ctx context.Context, reason string, checkouts []Runner, updates []RefUpdate) error {
	var stderr strings.Builder
	cmd := r.command(ctx, "update-ref", "-m", reason, "-z", "--stdin")
	cmd.Stderr = &stderr
	transaction, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}

	// A write fails only if git has ended, and Wait then says why.
	_, _ = io.WriteString(transaction, "start\x00")
	for _, u := range updates {
		_, _ = fmt.Fprintf(transaction, "update %s\x00%s\x00%s\x00", u.Name, u.ID, u.OldID)
	}
	_, _ = io.WriteString(transaction, "prepare\x00")

	branch := updates[0]
	isPrepared := awaitLine(answers, "prepare: ok")
	var advanceErr error
	if isPrepared {
		advanceErr = r.advanceAndCommit(ctx, checkouts, branch, transaction)
	}
	_ = transaction.Close() // Without a commit, this aborts.

	err = cmd.Wait()
	if err == nil || advanceErr != nil {
		return advanceErr
	}
	if isPrepared && r.ResolveCommit(ctx, branch.Name) == branch.OldID {
		// The files have moved and the branch has not, so the change is staged in the checkouts.
		back := RefUpdate{Name: branch.Name, ID: branch.OldID, OldID: branch.ID}
		_ = r.advanceAndCommit(ctx, checkouts, back, io.Discard) // If git refuses, the next move can still finish.
	}
	return newError(ctx, "update-ref", stderr.String(), err)
}

// advanceAndCommit runs the shell that changes the checkouts, and then commits a prepared transaction.
func (r Runner) advanceAndCommit(ctx context.Context, checkouts []Runner, branch RefUpdate, transaction io.Writer) error {
	// Paths reach the script in variables, so that none is read as shell syntax.
	env := slices.Concat(r.env, []string{"COORD_FROM=" + branch.OldID, "COORD_TO=" + branch.ID})
	var script strings.Builder
	script.WriteString(advanceScript)
	for i, checkout := range checkouts {
		env = append(env, fmt.Sprintf("COORD_GIT_DIR%d=%s", i, checkout.gitDir))
		env = append(env, fmt.Sprintf("COORD_CHECKOUT%d=%s", i, checkout.dir))
		fmt.Fprintf(&script, `advance "$COORD_GIT_DIR%d" "$COORD_CHECKOUT%[1]d" "$@" && `, i)
	}
	// If the transaction's git has ended, its own status says so.
	script.WriteString(`{ trap '' PIPE; printf 'commit\000' || :; }`)

	var stderr strings.Builder
	args := slices.Concat([]string{"-c", script.String(), "sh", r.program}, r.options)
	shell := exec.CommandContext(ctx, "/bin/sh", args...) //nolint:gosec // It runs the user's own git.
	shell.Env = env
	shell.Stdout = transaction
	shell.Stderr = &stderr
	shell.WaitDelay = time.Second // A filter can outlive git, and keep its standard error open.
	if err := shell.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return newError(ctx, "read-tree", stderr.String(), err)
	}
	return nil
}

// awaitLine reads up to a line, and reports whether that came.
func awaitLine(r io.Reader, want string) bool {
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		if lines.Text() == want {
			return true
		}
	}
	return false
}
