package change

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// markerPattern matches the first and the last line of a conflict from [git.Runner.MergeTree],
// which labels them with the id of a commit. Other markers, as in a manual for git, do not match.
const markerPattern = `^(<{7,}|>{7,}) [0-9a-f]{40}`

// Unresolved returns the files in which a change has left the markers of a conflict that coord
// handed to its author. Base and commit can be trees.
func (r Repo) Unresolved(ctx context.Context, base, commit string) ([]string, error) {
	// This also finds the files that the change has removed markers from.
	suspects, err := r.Git.Items(ctx, "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--no-textconv",
		"--diff-filter=AM", "-G"+markerPattern, base, commit)
	if err != nil {
		return nil, err
	}

	var files []string
	literal := r.Git.WithEnv("GIT_LITERAL_PATHSPECS=1")
	for paths := range slices.Chunk(suspects, git.PathsPerCommand) {
		args := append([]string{"grep", "--no-color", "-l", "-z", "-E", "-e", markerPattern, commit, "--"}, paths...)
		matches, err := literal.Items(ctx, args...)
		if failure, ok := errors.AsType[*git.Error](err); ok && failure.ExitCode == 1 {
			continue // None of them has a marker.
		}
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			files = append(files, strings.TrimPrefix(match, commit+":"))
		}
	}
	return files, nil
}
