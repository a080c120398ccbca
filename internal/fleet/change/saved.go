package change

import (
	"context"
	"fmt"
	"path"
	"strings"
)

// SavedRef returns the ref that keeps a commit with what an agent's branch had outside any task.
func SavedRef(branch, commit string) string {
	return fmt.Sprintf("refs/coord/saved/%s-%.12s", path.Base(branch), commit)
}

// SavedRefs returns the names of the refs that [SavedRef] has given for a branch.
func (r Repo) SavedRefs(ctx context.Context, branch string) ([]string, error) {
	anyCommit := strings.Repeat("?", 12)
	return r.Git.Lines(ctx, "for-each-ref", "--format=%(refname)", SavedRef(branch, anyCommit))
}
