package program

import (
	"slices"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/toolsets"
	"github.com/agentcoord/coord/internal/host/proc"
)

// NeutralEnv returns a caller's environment without the variables that say who the caller is and
// where it works. A program that inherited them would be taken for the caller.
func NeutralEnv(env proc.Env) proc.Env {
	callerVariables := []string{
		"COORD_AGENT", "COORD_WORKSPACE", "COORD_PORT", editors.OwnProcessVariable, "AGENT_COORD_BOUND_AGENT", "ROLE",
		proc.SupervisorVariable, toolsets.Variable,
		"TMUX", "TMUX_PANE", "COLUMNS", "LINES", "PWD", "OLDPWD", "_",
		"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX",
	}
	return env.Without(slices.Concat(callerVariables, editors.SessionVariables())...)
}
