package check

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/retry"
)

// clockSlack is how far the times of files can lag behind the clock.
const clockSlack = 20 * time.Millisecond

// A scratch is a worktree in which checks run, one after another. Its git folder lies beside it and
// not in the repository, so neither git nor coord lists it, and removing its folder removes all of it.
type scratch struct {
	dir          string
	repository   string
	sharedGitDir string
}

func (s *scratch) tree() string { return filepath.Join(s.dir, "tree") }

func (s *scratch) gitDir() string { return filepath.Join(s.dir, "admin") }

// lastUsed returns when a check last ended here, or the zero time.
func (s *scratch) lastUsed() time.Time {
	info, err := os.Stat(s.dir)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (s *scratch) markUsed() {
	now := time.Now()
	_ = os.Chtimes(s.dir, now, now) // The check may have removed the folder.
}

// reservePorts returns the first of the worktree's ports, which it has until it is removed.
func (s *scratch) reservePorts(ctx context.Context, ports worktree.Ports) (int, error) {
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return 0, err
	}
	return ports.Reserve(ctx, s.dir)
}

// checkOut gives the worktree exactly the files of a commit, and keeps only those others that
// git ignores, which are the caches of builds. It returns what [worktree.Prepare] could not do.
func (s *scratch) checkOut(ctx context.Context, env proc.Env, commit string) (warnings []string, _ error) {
	isReused := exists(s.gitDir())
	warnings, err := s.reset(ctx, env, commit)
	if err == nil || !isReused || ctx.Err() != nil {
		return warnings, err
	}

	// An earlier check, or a kill, may have left it in any state.
	if err := errors.Join(workspace.RemoveAll(s.tree()), workspace.RemoveAll(s.gitDir())); err != nil {
		return nil, err
	}
	return s.reset(ctx, env, commit)
}

func (s *scratch) reset(ctx context.Context, env proc.Env, commit string) (warnings []string, _ error) {
	// Even if the person's checkout is sparse, the check sees all files.
	g := git.ForCaller(env, s.tree()).At(s.gitDir(), s.tree()).WithConfig("core.sparseCheckout=false")
	if err := s.resetFiles(ctx, g, commit); err != nil {
		return nil, err
	}

	reusesSubmodules := exists(filepath.Join(s.gitDir(), "modules"))
	if reusesSubmodules {
		const clean = "git reset --quiet --hard && git clean -ffdq"
		if _, err := g.Run(ctx, "submodule", "foreach", "--quiet", "--recursive", clean); err != nil {
			return nil, err
		}
	}
	if main := settings.MainCheckout(ctx, s.repository); main != "" {
		warnings = worktree.Prepare(ctx, env, main, s.tree())
	}
	if reusesSubmodules {
		return warnings, checkSubmodulePins(ctx, g)
	}
	return warnings, nil
}

// resetFiles checks out a commit, less its submodules.
func (s *scratch) resetFiles(ctx context.Context, g git.Runner, commit string) error {
	if err := s.waitOutSecond(ctx, g); err != nil {
		return err
	}
	if err := s.link(ctx, g, commit); err != nil {
		return err
	}
	worktree.ShareFilterFiles(ctx, g)
	_, err := g.Run(ctx, "read-tree", "--reset", "-u", "--no-recurse-submodules", "--end-of-options", commit)
	if err != nil {
		return err
	}
	_, err = g.Run(ctx, "clean", "-ffdq")
	return err
}

// checkSubmodulePins fails if a submodule is still where an earlier check had it, with other code.
func checkSubmodulePins(ctx context.Context, g git.Runner) error {
	lines, err := g.Lines(ctx, "submodule", "status", "--recursive")
	if slices.ContainsFunc(lines, func(line string) bool { return strings.HasPrefix(line, "+") }) {
		return errors.New("a submodule is not at the commit that is pinned")
	}
	return err
}

// link writes the files that make the folder a worktree of the repository, with its HEAD detached at
// commit. It does so each time, since the last check may have switched to a branch.
func (s *scratch) link(ctx context.Context, g git.Runner, commit string) error {
	for _, dir := range []string{s.tree(), s.gitDir()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	err := errors.Join(
		writeLine(filepath.Join(s.tree(), ".git"), "gitdir: "+s.gitDir()),
		writeLine(filepath.Join(s.gitDir(), "commondir"), s.sharedGitDir),
		writeLine(filepath.Join(s.gitDir(), "HEAD"), commit),
	)
	if err != nil || !workspace.UsesReftable(s.sharedGitDir) {
		return err
	}

	// With a reftable, the file HEAD only marks the folder as git's.
	if err := os.MkdirAll(filepath.Join(s.gitDir(), "reftable"), 0o700); err != nil {
		return err
	}
	_, err = g.Run(ctx, "update-ref", "--no-deref", "HEAD", commit)
	return err
}

func writeLine(path, line string) error { return os.WriteFile(path, []byte(line+"\n"), 0o600) }

// waitOutSecond waits for the second in which the last check ended to pass, if that check left any
// file. Python and some makes compare times in whole seconds, and would take a cache for up to date.
func (s *scratch) waitOutSecond(ctx context.Context, g git.Runner) error {
	nextSecond := s.lastUsed().Truncate(time.Second).Add(time.Second + clockSlack)
	wait := time.Until(nextSecond)
	// A longer wait means that the clock has been set back.
	if wait <= 0 || wait > time.Second+clockSlack || !exists(s.gitDir()) {
		return nil
	}
	left, err := g.Items(ctx, "ls-files", "-z", "--others", "--directory")
	if err != nil || len(left) == 0 {
		return err
	}
	return retry.Sleep(ctx, time.Until(nextSecond))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
