package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"storj.io/drpc"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/editors/toolsets"
	"github.com/agentcoord/coord/internal/host/buildinfo"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/mcpbridge"
)

// mcpFlags are the flags of "coord mcp".
type mcpFlags struct {
	tools        []string
	httpAddress  string
	allowedHosts []string
	mesh         meshFlags
}

func (a *app) mcpCommand() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve coord's tools to an editor",
		Long: `Serve coord's tools, and this checkout's context, over MCP. Editors run this
command themselves, on stdio; "coord init" sets that up. A fleet agent gets the
tool sets of its role, which are in COORD_TOOLS, in place of those of --tools.

With --http it serves Streamable HTTP instead, to clients with a bearer token:
AGENT_COORD_TOKEN for all, or a tokens.json with one for each agent.

With CONTROLLER_URL and MESH_JWT_TOKEN set, it takes messages and tasks straight
to that hub, and this repository needs no link.`,
		Example: `  coord mcp --tools core,fleet
  AGENT_COORD_TOKEN=secret coord mcp --http 8765`,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serveMCP(cmd.Context(), f) },
	}
	cmd.Flags().StringSliceVar(&f.tools, "tools", []string{"core"},
		"offer the tools of these `SETS`: "+strings.Join(mcpbridge.SetNames(), ", "))
	cmd.Flags().StringVar(&f.httpAddress, "http", "",
		"serve HTTP on `ADDR`, a port or HOST:PORT (AGENT_COORD_HTTP_PORT, AGENT_COORD_BIND)")
	cmd.Flags().StringSliceVar(&f.allowedHosts, "allow-host", nil,
		"let in this `NAME` as a request's Host or Origin, as for a proxy")
	f.mesh.addTo(cmd)
	completeFlagWords(cmd, "tools", mcpbridge.SetNames()...)
	return cmd
}

// serveMCP runs a bridge, over HTTP if an address is given and otherwise on stdio.
func (a *app) serveMCP(ctx context.Context, f mcpFlags) error {
	sets, err := offeredSets(f.tools)
	if err != nil {
		return usageError{err}
	}
	if err := loadMeshEnvFile(f.mesh.envFile); err != nil {
		return err
	}
	if slices.ContainsFunc(os.Environ(), isAgentCoordSetting) {
		sets |= mcpbridge.AgentCoord
	}

	opts := mcpbridge.Options{Version: buildinfo.Version(), Sets: sets, Getenv: os.Getenv, Environ: os.Environ()}
	f.httpAddress = cmp.Or(f.httpAddress, os.Getenv("AGENT_COORD_HTTP_PORT"))
	if f.httpAddress != "" {
		client, conn, err := a.connectBridge(&opts, f.mesh)
		if err != nil {
			return err
		}
		runtime.SetDefaultGOMAXPROCS() // Package early has limited the process to one thread.
		return a.serveMCPOverHTTP(ctx, client, conn, opts, f)
	}

	if len(f.allowedHosts) > 0 {
		return usagef("--allow-host goes with --http")
	}
	opts.Bound = cmp.Or(a.as, os.Getenv("AGENT_COORD_BOUND_AGENT"))
	return a.serveMCPOverStdio(ctx, opts, f.mesh)
}

// connectBridge returns the workspace's client and the connection that a bridge is to use,
// and sets the checkout in opts.
func (a *app) connectBridge(opts *mcpbridge.Options, mesh meshFlags) (*agentsocket.Client, drpc.Conn, error) {
	clientOpts := a.clientOptions()
	clientOpts.Name = "" // Each call names its own agent.
	client, err := a.connect(clientOpts)
	if err != nil {
		return nil, nil, err
	}
	opts.Checkout = client.Checkout()
	conn, err := a.bridgeConn(client, opts, mesh)
	return client, conn, err
}

// offeredSets returns the sets that the editor's entry names or, for a fleet agent, those of its
// role. The shared servers stay, since the editor has no other way to them.
func offeredSets(inEntry []string) (mcpbridge.Sets, error) {
	sets, err := mcpbridge.ParseSets(inEntry)
	ofRole := os.Getenv(toolsets.Variable)
	if err != nil || ofRole == "" {
		return sets, err
	}
	roleSets, err := mcpbridge.ParseSets([]string{ofRole})
	if err != nil {
		return 0, fmt.Errorf("%s: %w", toolsets.Variable, err)
	}
	return roleSets | sets&mcpbridge.Servers, nil
}

// isAgentCoordSetting reports whether a NAME=VALUE pair is a setting of agent-coord-mcp.
// With one, the user expects that program's tools.
func isAgentCoordSetting(variable string) bool {
	name, value, _ := strings.Cut(variable, "=")
	return value != "" && (strings.HasPrefix(name, "AGENT_COORD_") || name == "CLAUDE_COORD_DIR")
}

// serveMCPOverStdio serves one editor, until it closes stdin, sends a signal or dies.
func (a *app) serveMCPOverStdio(ctx context.Context, opts mcpbridge.Options, mesh meshFlags) error {
	// Claude sends two signals in quick succession, and neither they nor a closed
	// stdout may end the process before delivered mail is confirmed.
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go watchParent(ctx, os.Getppid(), cancel)

	connect := func() (drpc.Conn, string, error) {
		client, conn, err := a.connectBridge(&opts, mesh)
		if err == nil && opts.Sets&mcpbridge.AgentCoord != 0 {
			conn = a.adoptBeforeUse(ctx, client, conn)
		}
		return conn, opts.Checkout, err
	}
	opts.LaunchDir, _ = os.Getwd() // Without it, the editor counts as started at the checkout's root.
	if a.isStartedOutsideProject() {
		a.dir = editorFolder()
		opts.LaunchDir = a.dir
	}
	if a.isStartedOutsideProject() {
		opts.Move = func(dir string) (drpc.Conn, string, error) {
			a.dir = dir
			return connect()
		}
	}
	conn, _, err := connect()
	if err != nil {
		return err
	}

	bridge := mcpbridge.New(conn, opts)
	defer bridge.Close()
	in, out, restore := singleThreadedStdio()
	defer restore()
	shrinkHeapSoon()
	return bridge.ServeStdio(ctx, in, out)
}

// watchParent calls onExit when the parent process has ended. Stdin does not always show
// that an editor has died, because another process may keep it open. Linux's parent-death
// signal does not do either: it comes when the thread that started this process ends, and
// editors have many threads.
func watchParent(ctx context.Context, parent int, onExit func()) {
	proc.AwaitExit(ctx, proc.Find(parent))

	// That has returned at once if the parent cannot be seen, as from a sandbox.
	tick := time.NewTicker(250 * time.Millisecond)
	defer tick.Stop()
	for os.Getppid() == parent {
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
	onExit()
}
