package supervisor

import (
	"context"
	"os"

	"github.com/agentcoord/coord/internal/host/proc"
)

// Environment asks the supervisor in dir for the environment of its command.
func Environment(context.Context, string) (proc.Env, error) { return proc.EnvOf(os.Environ()...), nil } // SKELETON
