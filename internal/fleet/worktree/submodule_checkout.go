package worktree

// This file checks out a worktree's submodules from the main checkout's copies of them.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// copiedFile is in the git folder of a submodule's clone. It lists the ids that came from the main
// checkout's copy, and so are nobody's work in this worktree. The last is the latest to be checked out.
const copiedFile = "coord-copied"

// A submodule is one that a checkout pins, and that the main checkout has a copy of.
type submodule struct {
	name string
	path string // relative to the parent's checkout
	pin  string

	parent git.Runner
	source git.Runner // runs in the main checkout's copy
	clone  git.Runner // runs in this checkout's own
}

// checkOutSubmodules does so for the checkout of parent, and then for those inside each.
// Main is the same checkout in the main one.
func (p *preparation) checkOutSubmodules(ctx context.Context, parent git.Runner, main string) {
	submodules, err := listSubmodules(ctx, parent, main)
	if err != nil {
		p.add("The submodules in %s are not checked out: %s.", parent.Dir(), causeOf(err))
	}
	for _, s := range submodules {
		if err := p.checkOutSubmodule(ctx, s); err != nil {
			p.add("The submodule %s is not checked out at %.12s: %s. Run `git submodule update --init --recursive` in %s.",
				strings.TrimPrefix(s.clone.Dir(), p.top+"/"), s.pin, causeOf(err), p.top)
			continue
		}
		p.checkOutSubmodules(ctx, s.clone, s.source.Dir())
	}
}

func listSubmodules(ctx context.Context, parent git.Runner, main string) ([]submodule, error) {
	if info, err := os.Lstat(filepath.Join(parent.Dir(), ".gitmodules")); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // Without that file there are none.
	}
	settings, err := parent.Items(ctx, "config", "-z", "--file", ".gitmodules", "--list")
	if err != nil {
		return nil, err
	}
	names := map[string]string{} // by path
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "\n")
		if name, ok := strings.CutSuffix(strings.TrimPrefix(key, "submodule."), ".path"); ok {
			names[value] = name
		}
	}

	entries, err := parent.Index(ctx)
	var submodules []submodule
	for _, e := range entries {
		if !e.IsSubmodule() || e.IsUnmerged() || names[e.Path] == "" {
			continue
		}
		source := filepath.Join(main, e.Path)
		checkout := filepath.Join(parent.Dir(), e.Path)
		// A sparse checkout has no folder for a submodule outside its patterns.
		if sourceGitDir := workspace.GitDirOf(source); sourceGitDir != "" && exists(checkout) {
			submodules = append(submodules, submodule{
				name:   names[e.Path],
				path:   e.Path,
				pin:    e.ID,
				parent: parent,
				source: parent.At(sourceGitDir, source),
				clone:  parent.At(filepath.Join(parent.GitDir(), "modules", names[e.Path]), checkout),
			})
		}
	}
	return submodules, err
}

func (p *preparation) checkOutSubmodule(ctx context.Context, s submodule) error {
	if slices.Contains(strings.Split(s.name, "/"), "..") {
		return errors.New("its name leads out of the git folder")
	}
	if gitDir := workspace.GitDirOf(s.clone.Dir()); gitDir != "" {
		s.clone = s.clone.At(gitDir, s.clone.Dir())
		return s.follow(ctx)
	}
	if entries, err := os.ReadDir(s.clone.Dir()); err != nil || len(entries) > 0 {
		return errors.New("other files are in its place")
	}

	if !exists(s.clone.GitDir()) {
		if err := s.makeClone(ctx, p.outside); err != nil {
			return errors.Join(err, workspace.RemoveAll(s.clone.GitDir()), s.empty())
		}
	}
	err := s.attach(ctx, s.parent.Dir() != p.top)
	if err == nil {
		err = s.checkOutPin(ctx, "--force")
	}
	if err != nil { // With half of its files, it would look like a change of the agent's.
		return errors.Join(err, s.empty())
	}
	return nil
}

// empty removes what a failed checkout has put in the submodule's folder, which was empty before.
func (s submodule) empty() error {
	if err := workspace.RemoveAll(s.clone.Dir()); err != nil {
		return err
	}
	return os.Mkdir(s.clone.Dir(), 0o777) //nolint:gosec // Git leaves the mode to the umask too.
}

// makeClone clones the main checkout's copy, which shares its objects by hard links.
func (s submodule) makeClone(ctx context.Context, outside git.Runner) error {
	if s.source.ResolveCommit(ctx, s.pin) == "" {
		return errNoSuchCommit
	}
	if err := os.MkdirAll(filepath.Dir(s.clone.GitDir()), 0o700); err != nil {
		return err
	}
	_, err := outside.Run(ctx, "clone", "--quiet", "--no-checkout", "--template=", "--origin=origin",
		"--separate-git-dir="+s.clone.GitDir(), "--", s.source.GitDir(), s.clone.Dir())
	if err != nil {
		return err
	}
	if err := s.adoptRemote(ctx); err != nil {
		return err
	}

	ids, err := s.clone.Lines(ctx, "rev-parse", "--all")
	if err != nil {
		return err
	}
	return s.noteCopied(append(ids, s.clone.Reflog(ctx, "HEAD")...)...)
}

var errNoSuchCommit = errors.New("the main checkout's copy does not have that commit")

// adoptRemote gives the clone the origin of its source, so that a fetch or a push goes where it would there.
func (s submodule) adoptRemote(ctx context.Context) error {
	url, _ := s.source.Run(ctx, "config", "remote.origin.url") // It fails if there is none.
	if url == "" {
		return nil
	}
	for _, args := range [][]string{
		{"remote", "remove", "origin"},
		{"remote", "add", "--", "origin", url},
	} {
		if _, err := s.clone.Run(ctx, args...); err != nil {
			return err
		}
	}
	return s.fetch(ctx, "+refs/remotes/origin/*:refs/remotes/origin/*")
}

func (s submodule) fetch(ctx context.Context, refspec string) error {
	_, err := s.clone.WithConfig("protocol.version=2").Run(ctx, "fetch", "--quiet", "--update-shallow", "--no-tags",
		"--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc", "--", s.source.GitDir(), refspec)
	return err
}

// attach ties the clone to its folder, as `git submodule update --init` does. The settings of a
// submodule at the top are the main checkout's, but a nested one needs its own.
func (s submodule) attach(ctx context.Context, isNested bool) error {
	link := "gitdir: " + s.clone.GitDir() + "\n"
	if err := os.WriteFile(filepath.Join(s.clone.Dir(), ".git"), []byte(link), 0o600); err != nil {
		return err
	}
	if _, err := s.clone.Run(ctx, "config", "core.worktree", s.clone.Dir()); err != nil || !isNested {
		return err
	}
	_, err := s.parent.Run(ctx, "submodule", "--quiet", "init", "--", ":(literal)"+s.path)
	return err
}

// follow moves a submodule that is checked out to its pin, unless someone has put it elsewhere on purpose.
func (s submodule) follow(ctx context.Context) error {
	head := s.clone.ResolveCommit(ctx, "HEAD")
	if head == s.pin || !s.wasPinned(ctx, head) {
		return nil
	}
	return s.checkOutPin(ctx)
}

// wasPinned reports whether the submodule is at a commit only because its parent used to pin that.
func (s submodule) wasPinned(ctx context.Context, commit string) bool {
	if copied := copiedIDs(s.clone.GitDir()); len(copied) > 0 && copied[len(copied)-1] == commit {
		return true
	}
	const lookBack = 10 // how many of the parent's latest positions count
	positions := s.parent.Reflog(ctx, "HEAD")
	return slices.ContainsFunc(positions[:min(len(positions), lookBack)], func(position string) bool {
		pin, err := s.parent.Run(ctx, "rev-parse", "--verify", "--quiet", position+":"+s.path)
		return err == nil && pin == commit
	})
}

func (s submodule) checkOutPin(ctx context.Context, flags ...string) error {
	inSource := s.source.ResolveCommit(ctx, s.pin) != ""
	switch {
	case s.clone.ResolveCommit(ctx, s.pin) != "":
	case !inSource:
		return errNoSuchCommit
	default:
		if err := s.fetch(ctx, s.pin); err != nil {
			return err
		}
	}

	// Git LFS would otherwise download what the source has.
	g := s.clone.WithConfig("lfs.storage=" + filepath.Join(s.source.GitDir(), "lfs"))
	args := slices.Concat([]string{"checkout", "--quiet", "--no-recurse-submodules", "--detach"}, flags)
	if _, err := g.Run(ctx, append(args, s.pin, "--")...); err != nil || !inSource {
		return err
	}
	return s.noteCopied(s.pin)
}

// noteCopied appends to the clone's [copiedFile].
func (s submodule) noteCopied(ids ...string) error {
	file, err := os.OpenFile(filepath.Join(s.clone.GitDir(), copiedFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, strings.Join(ids, "\n"))
	return errors.Join(err, file.Close())
}

// copiedIDs reads the [copiedFile] in a submodule's git folder.
func copiedIDs(gitDir string) []string {
	ids, _ := objectIDsIn(filepath.Join(gitDir, copiedFile)) // A clone that someone else made has none.
	return ids
}
