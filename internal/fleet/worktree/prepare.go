package worktree

import (
	"context"

	"github.com/agentcoord/coord/internal/host/proc"
)

// Prepare gives the checkout at dir what git alone does not: the submodules that the checkout at
// main has initialised, and the ignored files that .worktreeinclude lists. It can be called again
// after dir has moved to another commit. It returns a sentence for each thing that it could not do.
func Prepare(ctx context.Context, env proc.Env, main, dir string) (warnings []string) { return nil } // SKELETON
