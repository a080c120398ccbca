package git

import (
	"context"
	"strings"
)

// Trailer returns the commit that a revision names, and the value of its last trailer with a key.
// The commit is empty if the revision names none, and the value if there is no such trailer.
func (r Repo) Trailer(ctx context.Context, revision, key string) (commit, value string) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	runner := r.runner(ctx)

	// These are two steps, since a revision such as ":/text" would take a suffix for more text.
	object, err := runner.Run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	if err != nil {
		return "", ""
	}
	format := "--format=%H%n%(trailers:key=" + key + ",valueonly,unfold)"
	lines, _ := runner.Lines(ctx, "rev-list", "-1", "--no-commit-header", format, object+"^{commit}", "--")
	switch len(lines) {
	case 0:
		return "", ""
	case 1:
		return lines[0], ""
	}
	return lines[0], strings.TrimSpace(lines[len(lines)-1])
}
