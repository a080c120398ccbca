package worktree

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// The files in a git folder are of three kinds. These patterns, which start at its top, name
// two of them. Any other file may hold what someone wrote, such as a patch or the plan of a rebase.
var (
	// internalFiles hold no work, or are accounted for by other means.
	internalFiles = []string{
		"commondir", "gitdir", "index", "sharedindex.*", "*.lock", "fsmonitor--daemon*", "reftable", "modules",
		scratchDir, includedFile, copiedFile, filtersFile,
		// Only a submodule's git folder has these.
		"objects", "lfs", "config", "description", "packed-refs", "shallow", "gc.log", "logs/refs/remotes",
		"hooks/*.sample", "info/exclude", "info/refs",
	}
	// refFiles hold nothing but the ids of objects.
	refFiles = []string{"HEAD", "*_HEAD", "AUTO_MERGE", "MERGE_AUTOSTASH", "refs", "logs"}
)

// objectID matches a SHA-1 or a SHA-256 in hexadecimal.
var objectID = regexp.MustCompile(`\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b`)

// gitDirContents is what would be lost with the git folder of a worktree or a submodule.
type gitDirContents struct {
	commits     []string // all commits that its files name
	filesToKeep []string // the absolute paths of the files that may hold what someone wrote
}

// readGitDir reads the git folder of g. It does not rely on a list of git's operations, to
// which a later git may add: any id in any file counts, and any unknown file is kept.
func readGitDir(ctx context.Context, g git.Runner) (gitDirContents, error) {
	var files, ids []string
	err := walk(g.GitDir(), func(name string, d fs.DirEntry) error {
		switch {
		case matchesAny(internalFiles, name):
			return skip(d)
		case !d.Type().IsRegular():
			return nil
		}
		file := filepath.Join(g.GitDir(), name)
		if top, _, _ := strings.Cut(name, "/"); !matchesAny(refFiles, top) {
			files = append(files, file)
		}
		found, err := objectIDsIn(file)
		ids = append(ids, found...)
		return err
	})
	if err != nil {
		return gitDirContents{}, err
	}

	// With a reftable, HEAD and its reflog are not in text files.
	ids = append(ids, "HEAD")
	ids = append(ids, g.Reflog(ctx, "HEAD")...)
	commits, err := g.ResolveCommits(ctx, ids)
	if err != nil {
		return gitDirContents{}, err
	}

	files = slices.DeleteFunc(files, func(file string) bool {
		if filepath.Dir(file) == filepath.Join(g.GitDir(), "hooks") {
			return isLFSHook(file)
		}
		return file == filepath.Join(g.GitDir(), "COMMIT_EDITMSG") && isCommittedMessage(ctx, g, file, commits)
	})
	return gitDirContents{commits: commits, filesToKeep: files}, nil
}

func objectIDsIn(file string) ([]string, error) {
	const maxSize = 64 << 20 // Git writes no list of ids that is longer.
	if info, err := os.Stat(file); err != nil || info.Size() > maxSize {
		return nil, err
	}
	text, err := os.ReadFile(file)
	return objectID.FindAllString(string(text), -1), err
}

// isLFSHook reports whether a hook is just as Git LFS writes it into each submodule that it meets.
func isLFSHook(file string) bool {
	text, _ := os.ReadFile(file) // On failure, it is kept.
	return regexp.MustCompile(`^#!/bin/sh\ncommand -v git-lfs .*\ngit lfs [a-z-]+ "\$@"\n$`).Match(text)
}

// isCommittedMessage reports whether the messages of commits have all the text in a file.
// They do not if a hook refused the commit for which it was written.
func isCommittedMessage(ctx context.Context, g git.Runner, file string, commits []string) bool {
	draft, err := os.ReadFile(file)
	if err != nil {
		return false
	}
	messages, err := g.WithStdin(commits, "\n").Run(ctx, "rev-list", "--no-walk", "--format=%B", "--stdin")
	if err != nil {
		return false
	}

	for line := range strings.Lines(string(draft)) {
		if !strings.HasPrefix(line, "#") && !strings.Contains(messages, strings.TrimSpace(line)) {
			return false
		}
	}
	return true
}
