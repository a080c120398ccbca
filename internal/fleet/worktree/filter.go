package worktree

// This file checks out a worktree whose files pass through filters. Some filters, such as
// git-crypt's, keep a key in the main git folder, and look for it in the worktree's own.

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// gitsOwnFiles match the names at the top of a git folder that are git's or coord's, and no filter's.
var gitsOwnFiles = []string{
	"HEAD", "*_HEAD", "*_MSG", "*_EDITMSG", "AUTO_MERGE", "BISECT_*", "MERGE_*", "NOTES_MERGE_*", "*.lock",
	"branches", "common", "commondir", "config", "config.worktree", "coord*", "description", "fsmonitor--daemon*",
	"gc.*", "gitdir", "hooks", "index", "info", "lfs", "locked", "logs", "modules", "objects", "packed-refs",
	"rebase-*", "refs", "reftable", "remotes", "rr-cache", "sequencer", "shallow", "sharedindex.*", "svn", "worktrees",
}

// filters has the commands of each filter that git's settings define, as one text, by its name.
type filters map[string]string

func readFilters(ctx context.Context, g git.Runner) filters {
	found := filters{}
	// It fails if there is no such setting.
	settings, _ := g.Items(ctx, "config", "-z", "--get-regexp", `^filter\..+\.(clean|smudge|process)$`)
	for _, setting := range settings {
		key, command, _ := strings.Cut(setting, "\n")
		name := key[len("filter."):strings.LastIndex(key, ".")]
		if command != "" {
			found[name] += " " + command
		}
	}
	return found
}

// mention reports whether a filter's name or commands have that of a file in them, or the other way round.
func (f filters) mention(file string) bool {
	for name, commands := range f {
		if strings.Contains(name+commands, file) || strings.Contains(file, name) {
			return true
		}
	}
	return false
}

// off returns a runner that uses none of the filters.
func (f filters) off(g git.Runner) git.Runner {
	for name := range f {
		for _, setting := range []string{"clean=", "smudge=", "process=", "required=false"} {
			g = g.WithConfig("filter." + name + "." + setting)
		}
	}
	return g
}

// ShareFilterFiles lets the filters in a scratch checkout find what they keep in the main git folder.
// G must have been given that checkout by [git.Runner.At]. Call it before files are checked out.
func ShareFilterFiles(ctx context.Context, g git.Runner) {
	if len(readFilters(ctx, g)) > 0 {
		linkFromCommonDir(g.GitDir(), anyName)
	}
}

func anyName(string) bool { return true }

// linkFromCommonDir links those files of the main git folder that are wanted and not git's own into a
// worktree's, and returns the new links. If one cannot be made, the filter that needs it fails and says so.
func linkFromCommonDir(gitDir string, isWanted func(name string) bool) (links []string) {
	commonDir := workspace.CommonDir(gitDir)
	up, _ := filepath.Rel(gitDir, commonDir) // Both are absolute.
	entries, _ := os.ReadDir(commonDir)
	for _, e := range entries {
		if matchesAny(gitsOwnFiles, e.Name()) || !isWanted(e.Name()) {
			continue
		}
		link := filepath.Join(gitDir, e.Name())
		if os.Symlink(filepath.Join(up, e.Name()), link) == nil {
			links = append(links, link)
		}
	}
	return links
}

// checkOut fills a worktree that has no files yet. Git gives up on all files when a filter fails on
// one, so this first checks them out as they are stored, and then applies one filter at a time.
func (f filters) checkOut(ctx context.Context, g git.Runner) (warnings, error) {
	if err := f.remember(g.GitDir()); err != nil {
		return nil, err
	}
	linkFromCommonDir(g.GitDir(), f.mention)
	if _, err := f.off(g).Run(ctx, "reset", "--quiet", "--hard", "--no-recurse-submodules"); err != nil {
		return nil, err
	}
	paths, err := f.pathsByFilter(ctx, g)
	if err != nil {
		return nil, err
	}

	var said warnings
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		failure := applyFilter(ctx, g, name, paths[name])
		if failure == nil {
			continue
		}
		missing, err := f.leaveOutFailures(ctx, g, paths[name])
		switch {
		case err != nil:
			return nil, err
		case len(missing) > 0:
			said.add("The filter %q failed (%s), so some files (%s) are left out. Once it works, get them with "+
				"`git restore --ignore-skip-worktree-bits PATH`.", name, causeOf(failure), firstFew(missing))
		default:
			said.add("The filter %q failed (%s), so some of its files (%s) are as git stores them.",
				name, causeOf(failure), firstFew(paths[name]))
		}
	}
	return said, nil
}

// pathsByFilter returns the regular files on disk that each filter applies to.
func (f filters) pathsByFilter(ctx context.Context, g git.Runner) (map[string][]string, error) {
	tracked, err := g.Items(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	groups, err := groupByFilter(ctx, g, tracked)

	paths := map[string][]string{}
	for name := range f {
		for _, path := range groups[name] {
			if isRegular(filepath.Join(g.Dir(), path)) {
				paths[name] = append(paths[name], path)
			}
		}
	}
	return paths, err
}

// groupByFilter returns paths by the value of their attribute "filter".
func groupByFilter(ctx context.Context, g git.Runner, paths []string) (map[string][]string, error) {
	out, err := g.WithStdin(paths, "\x00").Run(ctx, "check-attr", "-z", "--stdin", "filter")

	groups := map[string][]string{}
	// Each answer is a path, the name of the attribute and its value.
	for fields := strings.Split(out, "\x00"); len(fields) >= 3; fields = fields[3:] {
		name := fields[2]
		groups[name] = append(groups[name], fields[0])
	}
	return groups, err
}

// applyFilter checks out paths again. If their filter fails, it may need a file that its commands do not
// name, so it gets another try with all that the main git folder has.
func applyFilter(ctx context.Context, g git.Runner, name string, paths []string) error {
	if hasSmudge(ctx, g, name) {
		g = g.WithConfig("filter." + name + ".required=true") // Git would pass over a failure.
	}
	err := checkOutAgain(ctx, g, paths)
	if err == nil {
		return nil
	}

	links := linkFromCommonDir(g.GitDir(), anyName)
	if len(links) > 0 && checkOutAgain(ctx, g, paths) == nil {
		return nil
	}
	for _, link := range links {
		_ = os.Remove(link) // One that stays does no harm.
	}
	return err
}

// hasSmudge reports whether a filter does anything at a checkout.
func hasSmudge(ctx context.Context, g git.Runner, name string) bool {
	return slices.ContainsFunc([]string{".smudge", ".process"}, func(key string) bool {
		command, _ := g.Run(ctx, "config", "filter."+name+key) // It fails if that is not set.
		return command != ""
	})
}

func checkOutAgain(ctx context.Context, g git.Runner, paths []string) error {
	for _, path := range paths {
		// Git would not write a file that it takes to be up to date.
		if err := os.Remove(filepath.Join(g.Dir(), path)); err != nil && !errors.Is(err, os.ErrNotExist) {
			return err
		}
	}
	_, err := g.WithStdin(paths, "\x00").Run(ctx, "checkout-index", "--index", "-z", "--stdin")
	return err
}

// leaveOutFailures checks out as many of paths as the user's settings allow, and returns the others. Git is
// told to overlook those, so that they are neither committed as deleted nor given to a filter that fails.
func (f filters) leaveOutFailures(ctx context.Context, g git.Runner, paths []string) (missing []string, _ error) {
	_ = checkOutAgain(ctx, g, paths) // What it has not written is missing.
	missing = slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return exists(filepath.Join(g.Dir(), path)) })
	_, err := f.off(g).WithStdin(missing, "\x00").Run(ctx, "update-index", "--skip-worktree", "-z", "--stdin")
	return missing, err
}
