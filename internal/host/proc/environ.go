package proc

import (
	"context"
	"maps"
	"strings"

	"github.com/agentcoord/coord/internal/text/shellwords"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

type peerKey struct{}

// WithPeer returns a context for the calls that a process makes over a socket.
func WithPeer(ctx context.Context, pid int) context.Context {
	return context.WithValue(ctx, peerKey{}, pid)
}

// EnvOfEditor returns the variables with which the program behind a call was started. The caller is its
// hook or its bridge, to which some editors pass few of them. The result is empty unless ctx is from
// [WithPeer].
func EnvOfEditor(ctx context.Context) Env {
	pid, ok := ctx.Value(peerKey{}).(int)
	if !ok {
		return nil
	}
	env := startingEnv(pid)
	for _, p := range AncestorsToStarter(pid) {
		if !shellwords.IsWrapper(p.GetName()) {
			inherit(env, p)
		}
	}
	return env
}

// inherit adds the variables of an editor to those of its child, unless the two have different homes.
func inherit(env Env, editor *coordv1.Process) {
	if own := startingEnv(int(editor.GetPid())); own["HOME"] == env["HOME"] {
		maps.Copy(env, own)
	}
}

// startingEnv is empty for a process that has gone or is another user's.
func startingEnv(pid int) Env { return EnvOf(strings.Split(string(environment(pid)), "\x00")...) }
