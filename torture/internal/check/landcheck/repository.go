package landcheck

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// target is the branch that work lands on.
const target = "refs/heads/main"

// A Repository is the person's checkout, which has the target.
type Repository struct {
	Dir string
	// Env is the whole environment of git and the check.
	Env []string
	// Start is the commit that the target had before the run.
	Start string
	// Check is the shell script that every commit of the target has to pass.
	Check string
}

func (r Repository) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = r.Dir
	cmd.Env = r.Env
	return cmd
}

// git returns the lines that a git command prints, less the empty ones.
func (r Repository) git(ctx context.Context, args ...string) ([]string, error) {
	var stderr strings.Builder
	cmd := r.command(ctx, "git", args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w: %s", cmd, err, &stderr)
	}
	return strings.FieldsFunc(string(out), func(c rune) bool { return c == '\n' }), nil
}

// hasWorkOf reports whether a file of a commit holds the id of a task.
func (r Repository) hasWorkOf(ctx context.Context, commit, file, task string) bool {
	lines, _ := r.git(ctx, "cat-file", "blob", commit+":"+file) // It fails if either is missing.
	return len(lines) == 1 && lines[0] == task
}

// Uncommitted returns a line for each file that is staged, edited, deleted, untracked or ignored.
// It has the file's versions in the commit and in the index, and its text.
func (r Repository) Uncommitted(ctx context.Context) ([]string, error) {
	lines, err := r.git(ctx, "--no-optional-locks", "status", "--porcelain=v2", "--no-renames",
		"--untracked-files=all", "--ignored")
	for i, line := range lines {
		path := line[strings.LastIndexByte(line, ' ')+1:]
		text, _ := os.ReadFile(filepath.Join(r.Dir, path)) // The line says if it is deleted.
		lines[i] = fmt.Sprintf("%s %q", line, text)
	}
	return lines, err
}

func setOf(items []string) map[string]bool {
	set := map[string]bool{}
	for _, item := range items {
		set[item] = true
	}
	return set
}
