package hooks

import (
	"context"
	"fmt"
	"net"
	"runtime/debug"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/delivery/hookclient"
	"github.com/agentcoord/coord/internal/delivery/hookrelay"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// ServeRelay answers the one hook that comes on a connection of package hookrelay, and
// closes the connection.
//
// It hangs up on a hook that is in any way unusual, and when ctx ends. That hook then
// takes the ordinary path, which explains errors and can start or replace a daemon.
func (s *Service) ServeRelay(ctx context.Context, conn net.Conn) {
	defer func() {
		if v := recover(); v != nil {
			s.opts.Log.Error(ctx, "recovered a panic",
				slog.F("panic", fmt.Sprint(v)), slog.F("stack", string(debug.Stack())))
		}
	}()
	connCtx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	defer conn.Close()
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	defer stop()

	peer := hookrelay.Peer{Conn: conn}
	call, req := s.receiveRelayed(peer)
	if req == nil {
		return
	}
	err := s.answerRelayed(rpc.WithHangup(proc.WithPeer(connCtx, call.PID)), peer, call, req)
	if ctx.Err() == nil {
		peer.Done(err)
	}
}

// receiveRelayed reads a relayed hook. It returns a nil request unless the ordinary path
// would send the same request to this very daemon.
func (s *Service) receiveRelayed(peer hookrelay.Peer) (call hookclient.Call, _ *coordv1.HookRequest) {
	process, input, err := peer.Receive(s.buildID)
	if err != nil || s.buildID == "" || process.Dir == "" {
		return call, nil
	}
	editor, err := editors.ByName(process.Editor)
	if err != nil {
		return call, nil
	}
	event, err := editor.Parse(input)
	if err != nil || event.Kind == "" {
		return call, nil
	}
	call = hookclient.Call{Call: process, Event: event}
	if call.OversizeDenial() != nil {
		return call, nil
	}

	ws, err := workspace.ResolveIn(call.StateHome(), call.Folder())
	if err != nil || ws.Dir() != s.opts.Workspace.Dir() || ws.Moved {
		return call, nil
	}
	req := call.Request(ws.Checkout)

	// If the hook runs in a container of its own, its pid means another process here.
	lineage := req.GetCaller().GetOrigin().GetLineage()
	if len(lineage) == 0 || int(lineage[0].GetPid()) != call.Parent {
		return call, nil
	}
	return call, req
}

// answerRelayed has the hook's process print the reply, and confirms what it has printed.
func (s *Service) answerRelayed(
	ctx context.Context, peer hookrelay.Peer, call hookclient.Call, req *coordv1.HookRequest,
) error {
	hookCtx, cancel := context.WithTimeout(ctx, call.Timeout())
	defer cancel()
	resp, err := s.Hook(hookCtx, req)
	if err != nil {
		return err
	}
	if output := call.Output(resp); len(output) > 0 {
		if err := peer.Print(output); err != nil {
			return err
		}
	}
	if resp.GetLease() == "" && resp.GetReceipt() == "" {
		return nil
	}

	// The editor has the text, so the confirmation gets a timeout of its own.
	confirmCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), call.Timeout())
	defer cancel()
	return s.confirm(confirmCtx, resp.GetLease(), resp.GetReceipt())
}
