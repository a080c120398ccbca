package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/delivery/hookclient"
	"github.com/agentcoord/coord/internal/delivery/hookrelay"
	"github.com/agentcoord/coord/internal/delivery/hooks"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (a *app) hookCommand() *cobra.Command {
	var wait, verbose bool
	cmd := &cobra.Command{
		Use:   "hook CLIENT",
		Short: "Answer one of an editor's hooks",
		Long: `Answer one of an editor's hooks, whose JSON is on stdin, with the agent's mail and
notices. Editors run this command themselves; "coord init" sets that up.

It prints nothing when there is nothing to say or anything goes wrong, and gives
up after 2 seconds (COORD_HOOK_TIMEOUT). An edit is then still checked against the
last known reservations.`,
		Example:   `  echo '{"hook_event_name":"SessionStart","session_id":"1"}' | coord hook claude --verbose`,
		ValidArgs: editors.Names(),
		Args:      cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return a.hookUsageError(errors.New("name one editor, as in: coord hook claude"))
			}
			ed, err := editors.ByName(args[0])
			if err != nil {
				return a.hookUsageError(err)
			}

			err = a.runHook(cmd.Context(), ed, wait)
			if _, isWakeUp := errors.AsType[exitStatus](err); isWakeUp {
				return err
			}
			// Errors are silent by default, because Gemini takes anything on stderr for a reply.
			if err != nil && verbose {
				a.errOut.Printf("coord: %v\n", err)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait in the background, and wake the idle editor when mail comes")
	cmd.Flags().BoolVar(&verbose, "verbose", false, "say on stderr why there was no answer")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return a.hookUsageError(err) })
	return cmd
}

// hookUsageError reports wrong usage of "coord hook". It avoids the usual exit status 2,
// which editors take as an order to block the prompt or the tool.
func (a *app) hookUsageError(err error) error {
	a.errOut.Printf("coord: %v\n", err)
	return exitFailed
}

// runHook answers one hook through the daemon's RPCs. Most hooks never get here, because
// package hookrelay answers them before main runs.
func (a *app) runHook(ctx context.Context, ed *editors.Editor, wait bool) error {
	call := hookclient.Call{Call: hookrelay.Call{As: a.as, Workspace: a.dir}.WithProcess()}
	timeoutCtx, cancel := context.WithTimeout(ctx, call.Timeout())
	defer cancel()

	event, err := readHookEvent(timeoutCtx, ed)
	if err != nil {
		return err
	}
	if event.Kind == "" { // It is an event that coord has no use for.
		return nil
	}
	call.Event = event

	if wait {
		return a.waitForWakeUp(ctx, call)
	}
	if refusal := call.OversizeDenial(); refusal != nil {
		_, err := os.Stdout.Write(refusal)
		return err
	}
	return a.answerHook(ctx, timeoutCtx, call)
}

// connectForHook returns a client of the daemon for the folder that the hook is about.
func (a *app) connectForHook(call hookclient.Call) (*agentsocket.Client, error) {
	opts := a.clientOptions()
	opts.Dir = call.Folder()
	opts.Name = ""                                // The request says who acts.
	opts.Fallback = nil                           // A hook ends too soon to run a daemon in its process.
	opts.NoStart = call.Event.Kind == editors.End // The end of a session is no reason to start one.
	return a.connect(opts)
}

// answerHook writes the daemon's reply to stdout. It waits for the daemon only until
// timeoutCtx ends. An edit is then still checked, against the last known reservations, and the
// event is left for the daemon.
func (a *app) answerHook(ctx, timeoutCtx context.Context, call hookclient.Call) error {
	client, err := a.connectForHook(call)
	if err != nil {
		return err
	}
	req := call.Request(client.Checkout())

	answered := false
	write := func(out []byte) error {
		answered = true
		_, err := os.Stdout.Write(out)
		return err
	}
	if hookrelay.TimedOut() { // The relay has already used up the timeout.
		err = fmt.Errorf("gave up after %s: the daemon has not answered", call.Timeout())
	} else {
		err = call.Send(timeoutCtx, client.Hooks(), req, write)
	}

	ws, resolveErr := workspace.Resolve(call.Folder())
	if resolveErr != nil {
		return err
	}
	// This lets the folder's next hook take the relay. If it fails, that hook is only slower.
	_ = hookrelay.LinkFolder(ws.Home, hookrelay.SocketPath(ws.Dir()))

	if err == nil || answered || errors.Is(err, agentsocket.ErrNotRunning) {
		return err
	}
	offline := hooks.Offline{Workspace: ws}
	if len(req.GetEvent().GetEdits()) > 0 {
		err = errors.Join(err, call.Send(ctx, offline, req, write))
	}
	return errors.Join(err, offline.Keep(req))
}

// readHookEvent reads the editor's event from stdin. It gives up when ctx ends, in case
// the editor never closes stdin.
func readHookEvent(ctx context.Context, ed *editors.Editor) (editors.Event, error) {
	var event editors.Event
	finished := make(chan error, 1)
	go func() { // If the read never returns, this goroutine ends with the process.
		var err error
		event, err = ed.Read(hookrelay.Stdin())
		finished <- err
	}()

	select {
	case err := <-finished:
		return event, err
	case <-ctx.Done():
		return editors.Event{}, fmt.Errorf("stdin was not closed: %w", ctx.Err())
	}
}

// waitForWakeUp is "coord hook --wait". It blocks until the idle agent should be woken,
// and then returns the exitStatus that has the editor do so.
func (a *app) waitForWakeUp(ctx context.Context, call hookclient.Call) error {
	event := call.Event
	if event.Subagent || !event.CanWait(os.Getenv) {
		return nil
	}

	client, err := a.connectForHook(call)
	if err != nil {
		return err
	}
	req := call.Request(client.Checkout())
	resp, err := client.Hooks().Doze(ctx, &coordv1.DozeRequest{
		Caller: req.GetCaller(),
		Source: event.Source,
		Routes: req.GetRoutes(),
	})
	if resp.GetLine() == "" {
		return err
	}

	// Errors of these writes are ignored, because a wake-up that is lost is tried again.
	stdout, stderr, status := event.RenderWake(resp.GetLine())
	_, _ = os.Stdout.WriteString(stdout)
	_, _ = os.Stderr.WriteString(stderr)
	return exitStatus(status)
}
