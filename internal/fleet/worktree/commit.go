package worktree

import (
	"context"

	"github.com/agentcoord/coord/internal/host/proc"
)

// CommitAll commits what is uncommitted in the worktree at dir, as a removal does, and returns
// the commit that then holds all of its files.
func CommitAll(ctx context.Context, env proc.Env, dir, agent, message string) (string, error) {
	return "", nil
} // SKELETON
