package proc

import (
	"context"
	"maps"
	"strings"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

type peerKey struct{}

// WithPeer returns a context for the calls that a process makes over a socket.
func WithPeer(ctx context.Context, pid int) context.Context {
	return context.WithValue(ctx, peerKey{}, pid)
}

// EditorOfPeer returns the program whose hook or bridge makes a call, and the variables with which it
// was started. Some editors pass few of them on. Both are nil unless ctx is from [WithPeer].
func EditorOfPeer(ctx context.Context) (*coordv1.Process, Env) {
	pid, _ := ctx.Value(peerKey{}).(int)
	if pid == 0 {
		return nil, nil
	}
	editor := EditorOf(&coordv1.Origin{Lineage: AncestorsToStarter(pid)})
	env := startingEnv(pid)
	// A program with another home folder has made up its child's environment on purpose.
	if own := startingEnv(int(editor.GetPid())); own["HOME"] == env["HOME"] {
		maps.Copy(env, own)
	}
	return editor, env
}

// startingEnv is empty for a process that has gone or is another user's.
func startingEnv(pid int) Env { return EnvOf(strings.Split(string(environment(pid)), "\x00")...) }
