package agent

import (
	"context"
	"net"
	"os"
	"os/user"
	"path/filepath"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/agent/internal/codersocket"
	"github.com/agentcoord/coord/agentcontext"
	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/bus/notes"
	"github.com/agentcoord/coord/internal/context/stale"
	"github.com/agentcoord/coord/internal/delivery/alert"
	"github.com/agentcoord/coord/internal/delivery/hookrelay"
	"github.com/agentcoord/coord/internal/delivery/hooks"
	"github.com/agentcoord/coord/internal/delivery/tmuxpush"
	"github.com/agentcoord/coord/internal/guard"
	"github.com/agentcoord/coord/internal/guard/editcheck"
	"github.com/agentcoord/coord/internal/host/buildinfo"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/ui/overview"
	"github.com/agentcoord/coord/mcpbridge/servers"
	agentsocketv1 "github.com/agentcoord/coord/proto/coder/agentsocket/v1"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// This file has the parts that touch the machine, in the order in which they start. The
// list in parts.go says what each is for.

func startControl(_ context.Context, d *daemon) error {
	return coordv1.DRPCRegisterDaemonService(d.router, control{daemon: d, build: buildinfo.Current()})
}

func startGuard(ctx context.Context, d *daemon) error {
	d.guard = guard.New(guard.Options{
		Sessions:  guard.Sessions{Home: d.ws.Home},
		Workspace: d.ws.Name,
		Authority: d.authority,
		Away:      d.link.Away,
		// The hooks start later, but before any client can call.
		CheckSubagent: func(c *coordv1.Caller) error { return d.hooks.CheckCommand(c) },
		Stopping:      d.serving.Done(),
		Log:           d.log.Named("guard"),
	})
	d.startWorker(ctx, "guard", d.guard.Run)
	return nil
}

func startTmuxPush(ctx context.Context, d *daemon) error {
	d.tmuxPush = tmuxpush.New(tmuxpush.Options{
		Store:     d.store,
		Authority: d.authority,
		Hold:      d.idle.Hold,
		Log:       d.log,
		LogPath:   d.ws.LogPath(),
	})
	d.startWorker(ctx, "panes", d.tmuxPush.Run)
	return coordv1.DRPCRegisterPaneService(d.router, d.tmuxPush)
}

func startContext(ctx context.Context, d *daemon) error {
	home, _ := os.UserHomeDir() // Without one, only the checkouts are read.
	d.contexts = agentcontext.New(agentcontext.Options{
		Checkouts: d.ws.Checkouts,
		Home:      home,
		StateDir:  d.ws.Dir(),
		Store:     d.store,
		Log:       d.log.Named("context"),
	})
	d.startWorker(ctx, "context", d.contexts.Run)
	if err := coordv1.DRPCRegisterContextService(d.router, d.contexts); err != nil {
		return err
	}
	return agentsocketv1.DRPCRegisterAgentSocket(d.router, codersocket.Server{Contexts: d.contexts})
}

func startServers(ctx context.Context, d *daemon) error {
	d.trust = trust.New(d.store, d.repositoryID)
	manager := servers.New(servers.Options{
		Store:    d.store,
		Trust:    d.trust,
		Roster:   coordv1.NewDRPCAgentServiceClient(d.authority),
		Contexts: d.contexts,
		Started:  d.guard.AddProgram,
		LoginDir: filepath.Join(d.ws.Home, "logins"),
		Log:      d.log.Named("servers"),
	})
	d.contexts.AddProvider(manager.Rows)
	d.startWorker(ctx, "servers", manager.Run)
	if err := coordv1.DRPCRegisterLoginService(d.router, manager); err != nil {
		return err
	}
	return coordv1.DRPCRegisterServerService(d.router, manager)
}

// repositoryID identifies the repository of a checkout, since a workspace can have several.
// It is empty for a folder that is gone.
func (d *daemon) repositoryID(checkout string) string {
	ws, err := workspace.ResolveIn(d.ws.Home, checkout)
	if err != nil {
		return ""
	}
	return ws.Identity()
}

func startNotes(ctx context.Context, d *daemon) (err error) {
	rescanAllCheckouts := func() { d.contexts.ProviderChanged("") }
	d.notes, err = notes.OpenMirror(ctx, d.store, d.authority, rescanAllCheckouts)
	if err != nil {
		return err
	}
	d.contexts.AddProvider(d.notes.Rows)
	d.startWorker(ctx, "notes", d.notes.Run)
	return nil
}

func startEditCheck(ctx context.Context, d *daemon) error {
	d.edits = editcheck.New(editcheck.Options{
		Store:     d.store,
		Dir:       d.ws.Dir(),
		Authority: d.authority,
		Liveness:  d.liveness,
		Linked:    d.link.Linked,
		Log:       d.log.Named("reservations"),
	})
	d.startWorker(ctx, "reservations", d.edits.Run)
	return d.edits.Register(d.router)
}

func startStale(ctx context.Context, d *daemon) error {
	d.stale = stale.New(ctx, stale.Options{
		Contexts:  d.contexts,
		Authority: d.authority,
		Checkouts: d.ws.Checkouts,
		Log:       d.log.Named("hooks"),
	})
	d.startWorker(ctx, "stale context", d.stale.Run)
	return coordv1.DRPCRegisterStaleService(d.router, d.stale)
}

func startActivity(ctx context.Context, d *daemon) error {
	d.activity = activity.New(d.store, d.authority)
	d.startWorker(ctx, "activity", d.activity.Run)
	return coordv1.DRPCRegisterActivityService(d.router, d.activity)
}

func startHooks(ctx context.Context, d *daemon) (err error) {
	d.hooks, err = hooks.Open(ctx, hooks.Options{
		Workspace:      d.ws,
		Store:          d.store,
		Authority:      d.authority,
		Liveness:       d.liveness,
		Edits:          d.edits,
		Stale:          d.stale,
		Activity:       d.activity,
		Nudge:          d.tmuxPush.Nudge,
		OnConversation: d.guard.AddConversation,
		Log:            d.log.Named("hooks"),
	})
	if err != nil {
		return err
	}
	return coordv1.DRPCRegisterHookService(d.router, d.hooks)
}

func startAlerts(ctx context.Context, d *daemon) error {
	notifier := &alert.Notifier{
		Approvals:  coordv1.NewDRPCApprovalServiceClient(d.authority),
		Home:       d.ws.Home,
		Workspace:  d.ws.Name,
		CursorFile: filepath.Join(d.ws.Dir(), "alerted"),
		ToldFile:   filepath.Join(d.ws.Dir(), "alerted-concerns"),
		Log:        d.log.Named("alerts"),
	}
	if person, err := user.Current(); err == nil {
		notifier.Person = person.Username
	}
	d.startWorker(ctx, "alerts", notifier.Run)

	source := overview.Source{Conn: d.authority, Host: proc.Origin(os.Getenv).GetHost()}
	d.startWorker(ctx, "concerns", func(ctx context.Context) error { return source.WatchUntold(ctx, notifier.Consider) })
	return nil
}

func startHookReplay(ctx context.Context, d *daemon) error {
	d.startWorker(ctx, "hooks", d.hooks.Run)
	d.startWorker(ctx, "missed hooks", d.hooks.WatchBacklog)
	return nil
}

func startHookRelay(ctx context.Context, d *daemon) error {
	socket := hookrelay.SocketPath(d.ws.Dir())
	ln, err := agentsocket.Listen(socket)
	if err != nil {
		// The path may be too long for a socket. Hooks work without the relay, only slower.
		d.log.Debug(ctx, "hooks take their ordinary way", slog.Error(err))
		return nil
	}
	d.onClose(func() error { return hookrelay.RemoveLinks(d.ws.Home, socket) })

	serveHook := func(ctx context.Context, conn net.Conn) {
		release := d.idle.Hold()
		defer release()
		d.hooks.ServeRelay(ctx, conn)
	}
	// Hooks are clients, so they are cut off with the others, before the parts stop.
	d.startWorker(ctx, "hook relay", func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		stop := context.AfterFunc(d.serving, cancel)
		defer stop()
		return rpc.Accept(ctx, d.log, ln, serveHook)
	})
	return nil
}
