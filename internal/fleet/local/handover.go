package local

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A handover is the move of an agent's work to another editor.
type handover struct {
	// Serves is set while a fallback's command runs. It is the role whose tasks, prompt and tools the agent keeps.
	Serves string `json:"serves,omitempty"`
}

// handoverOptions are the services that a handover needs.
type handoverOptions struct{} // SKELETON

// fallBack hands the agent's work to its role's fallback, and reports whether it has. The caller
// holds [agent.lock].
func (a *agent) fallBack(_ context.Context, _ *coordv1.Failure) (bool, error) { return false, nil } // SKELETON

// handoverRecap is [worker.recap] for the first prompt after a handover. It is empty for any other.
func (a *agent) handoverRecap(_ context.Context, _ record) (words, quoted string) { return "", "" } // SKELETON
