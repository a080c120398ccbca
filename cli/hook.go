package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/editor"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// hookPatience is the longest that an editor waits for a hook, whatever the
// daemon does. Mail that misses one hook comes with the next.
const hookPatience = 2 * time.Second

func (a *app) hookCommand() *cobra.Command {
	var wait, verbose bool
	cmd := &cobra.Command{
		Use:   "hook CLIENT",
		Short: "Answer one of an editor's hooks",
		Long: `Answer one of an editor's hooks, whose JSON is on stdin, with the agent's mail and
notices. Editors run this command themselves; "coord init" sets that up.

It prints nothing when there is nothing to say or anything goes wrong, and gives
up after 2 seconds (COORD_HOOK_TIMEOUT).`,
		Example:   `  echo '{"hook_event_name":"SessionStart","session_id":"1"}' | coord hook claude --verbose`,
		ValidArgs: editor.Names(),
		Args:      cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return a.hookMisused(errors.New("name one editor, as in: coord hook claude"))
			}
			ed, err := editor.Named(args[0])
			if err != nil {
				return a.hookMisused(err)
			}
			err = a.runHook(cmd.Context(), ed, wait)
			if _, wakes := errors.AsType[exitStatus](err); wakes {
				return err
			}
			if err != nil && verbose { // Gemini takes anything on stderr for a reply
				a.errOut.Printf("coord: %v\n", err)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&wait, "wait", false, "wait in the background, and wake the idle editor when mail comes")
	cmd.Flags().BoolVar(&verbose, "verbose", false, "say on stderr why there was no answer")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return a.hookMisused(err) })
	return cmd
}

// hookMisused avoids the usual status for wrong usage, which editors take as an
// order to block the prompt or the tool.
func (a *app) hookMisused(err error) error {
	a.errOut.Printf("coord: %v\n", err)
	return exitFailed
}

func (a *app) runHook(ctx context.Context, ed *editor.Editor, wait bool) error {
	patience, err := time.ParseDuration(os.Getenv("COORD_HOOK_TIMEOUT"))
	if err != nil || patience <= 0 {
		patience = hookPatience
	}
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	ev, err := readEvent(limited, ed)
	if err != nil || ev.Kind == "" || (wait && (ev.Subagent || !ev.CanWait(os.Getenv))) {
		return err
	}
	opts := a.options()
	opts.Name, opts.Fallback, opts.NoStart = "", nil, ev.Kind == editor.End
	opts.SkipHello = ev.Kind == editor.BeforeTool || ev.Kind == editor.AfterTool // the next prompt finds an old daemon
	opts.Dir = cmp.Or(a.dir, os.Getenv("COORD_WORKSPACE"), projectDir(ev))
	client, err := a.connect(opts)
	if err != nil {
		return err
	}
	req := a.hookRequest(ev)
	if wait {
		return doze(ctx, client, ev, req)
	}
	resp, err := client.Hooks().Hook(limited, req)
	if err != nil {
		return err
	}
	if out := ev.Render(editor.Reply{Text: resp.GetText(), Deny: resp.GetDeny(), Notice: resp.GetNotice()}); len(out) > 0 {
		_, err = os.Stdout.Write(out)
	}
	if err != nil || resp.GetLease() == "" {
		return err // hanging up gives the mail back
	}
	ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	_, err = client.Messages().Confirm(ctx, &coordv1.ConfirmRequest{Lease: resp.GetLease()})
	return err
}

// readEvent gives up on an editor that never closes our stdin.
func readEvent(ctx context.Context, ed *editor.Editor) (editor.Event, error) {
	input := make(chan []byte, 1)
	go func() { // it ends with the process
		data, _ := io.ReadAll(io.LimitReader(os.Stdin, editor.MaxInput+1)) // what was cut short does not parse
		_, _ = io.Copy(io.Discard, os.Stdin)                               // a broken pipe would be the editor's error
		input <- data
	}()
	select {
	case data := <-input:
		return ed.Parse(data)
	case <-ctx.Done():
		return editor.Event{}, fmt.Errorf("stdin was not closed: %w", ctx.Err())
	}
}

func doze(ctx context.Context, client *agentsocket.Client, ev editor.Event, req *coordv1.HookRequest) error {
	resp, err := client.Hooks().Doze(ctx, &coordv1.DozeRequest{Caller: req.GetCaller(), Source: ev.Source, Routes: req.GetRoutes()})
	if resp.GetLine() == "" {
		return err
	}
	stdout, stderr, status := ev.RenderWake(resp.GetLine())
	_, _ = os.Stdout.WriteString(stdout) // a wake-up that is lost is tried again
	_, _ = os.Stderr.WriteString(stderr)
	return exitStatus(status)
}
