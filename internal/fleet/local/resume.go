package local

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/supervisor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A conversation is the latest one of an agent's editor.
type conversation struct{} // SKELETON

// noteConversation keeps what a hook shows of the editor's conversation.
func (r *record) noteConversation(_ *coordv1.HookRequest) {} // SKELETON

// followRun does what is due once in each run of the command, and once after each crash.
func (w *worker) followRun(_ context.Context, _ record, _ supervisor.State) error { return nil } // SKELETON

// recap returns what a new run of the editor has to be told about the task that it finds begun.
// Its words are coord's own. The quoted ones are for the answer to that prompt's hook.
func (w *worker) recap(_ context.Context, _ record, _ supervisor.State) (words, quoted string) { // SKELETON
	return "", ""
}
