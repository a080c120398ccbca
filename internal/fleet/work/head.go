package work

// This file reads the state of a checkout without changing it.

import (
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// A head is where a checkout stands.
type head struct {
	// commit is empty on a branch that has none yet.
	commit string
	// branch is empty if HEAD is detached.
	branch string
}

// readHead reads a checkout's HEAD. Every claim does so, and a process would cost several times
// as much as the claim, so it runs git only if the ref is not in a file of its own.
func readHead(ctx context.Context, env proc.Env, checkout string) head {
	gitDir := workspace.GitDirOf(checkout)
	if gitDir == "" {
		return head{}
	}
	value := readRefFile(gitDir, "HEAD")
	branch, isOnBranch := strings.CutPrefix(value, "ref: refs/heads/")
	if !isOnBranch && isObjectID(value) {
		return head{commit: value}
	}
	if isOnBranch {
		value = readRefFile(workspace.CommonDir(gitDir), "refs/heads/"+branch)
	}
	if isObjectID(value) {
		return head{commit: value, branch: branch}
	}

	g := openRepo(ctx, env, checkout).Git
	lines, err := g.Lines(ctx, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD", "--")
	if err != nil || len(lines) < 2 {
		return head{}
	}
	if branch, isOnBranch := strings.CutPrefix(lines[1], "refs/heads/"); isOnBranch {
		return head{commit: lines[0], branch: branch}
	}
	return head{commit: lines[0]}
}

// readRefFile returns "" if there is no such file.
func readRefFile(gitDir, name string) string {
	path := filepath.Join(gitDir, name)
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	text, _ := os.ReadFile(path) //nolint:gosec // It is a ref of the caller's own checkout.
	return strings.TrimSpace(string(text))
}

// isObjectID reports whether text is a full SHA-1 or SHA-256 id, and so no option or revision.
func isObjectID(text string) bool {
	_, err := hex.DecodeString(text)
	return err == nil && (len(text) == 40 || len(text) == 64)
}

// uncommitted returns the paths of a checkout that are changed or new. A new folder is one path.
func (r repo) uncommitted(ctx context.Context) ([]string, error) {
	items, err := r.Git.Items(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal")
	for i, item := range items {
		items[i] = item[len("XY "):]
	}
	return items, err
}

// present returns those of the ids that name a commit of the repository.
func (r repo) present(ctx context.Context, ids ...string) (map[string]bool, error) {
	var wellFormed []string
	for _, id := range ids {
		if isObjectID(id) {
			wellFormed = append(wellFormed, id)
		}
	}
	if len(wellFormed) == 0 {
		return map[string]bool{}, nil
	}

	commits, err := r.Git.ResolveCommits(ctx, wellFormed)
	found := make(map[string]bool, len(commits))
	for _, id := range commits {
		found[id] = true
	}
	return found, err
}
