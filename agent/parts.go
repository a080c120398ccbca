package agent

import (
	"context"

	"storj.io/drpc"

	"github.com/agentcoord/coord/agentcontext"
	"github.com/agentcoord/coord/internal/bus/activity"
	"github.com/agentcoord/coord/internal/bus/notes"
	"github.com/agentcoord/coord/internal/context/stale"
	"github.com/agentcoord/coord/internal/delivery/hooks"
	"github.com/agentcoord/coord/internal/delivery/tmuxpush"
	"github.com/agentcoord/coord/internal/fleet/check"
	"github.com/agentcoord/coord/internal/fleet/instructions"
	"github.com/agentcoord/coord/internal/fleet/local"
	"github.com/agentcoord/coord/internal/fleet/meter"
	"github.com/agentcoord/coord/internal/fleet/work"
	"github.com/agentcoord/coord/internal/guard"
	"github.com/agentcoord/coord/internal/guard/editcheck"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/hub/link"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/rpc/liveness"
	"github.com/agentcoord/coord/internal/store"
)

// A part starts one piece of the daemon. It builds its service from d and from earlier
// parts, registers any RPCs on d.router, and hands its goroutines to d.startWorker and its
// clean-up to d.onClose. It returns at once, since the first command waits for all parts.
// Ctx ends when the daemon shuts down.
//
// To add a local service, write its part in parts_local.go, where [startTmuxPush] is a
// short example, and add that to the list in [parts].
type part func(ctx context.Context, d *daemon) error

// parts returns all parts, in the order in which they start.
func parts() []part {
	return []part{
		startStore,        // The machine's SQLite database.
		startCoordination, // The bus, or the link to a hub that stands in for it.
		startControl,      // The RPCs that describe and stop the daemon.
		startGuard,        // Tells agents from the person, and checks each call.
		startTmuxPush,     // Types mail into tmux panes.
		startContext,      // Keeps a snapshot of each checkout's context.
		startLint,         // Says what is wrong with that context, and repairs it.
		startServers,      // Runs the shared MCP servers, and adds their tools to the snapshots.
		startNotes,        // Adds the agents' notes to the snapshots.
		startEditCheck,    // Checks edits against reservations.
		startStale,        // Finds the agents whose context has changed.
		startActivity,     // Logs what hooks report.
		startHooks,        // Answers editors' hooks, and wakes idle editors.
		startAlerts,       // Tells the person of approvals and messages.
		startLedger,       // Knows what each agent has been told.
		startLinkService,  // Offers snapshots to a hub, once every part that adds to them has started.
		openFleet,         // Finds the agents that the last daemon left.
		startWork,         // Ties tasks to their code, and checks it.
		startLanding,      // Puts completed work on its target.
		startConflicts,    // Forecasts the merges of agents' work.
		startInstructions, // Brings changed instructions from the target to agents.
		startMeter,        // Reads the counts of tokens from editors' transcripts.
		startSpend,        // Prices those, and holds the fleet to its budgets.
		startHandover,     // Moves an agent's work to another editor.
		startFleet,        // Runs agents. It follows the link, to watch their tasks on the right bus.
		startHookReplay,   // Reports the hooks that the bus has missed, once all who observe hooks are there.
		startHookRelay,    // Accepts relayed hooks. It is last, since it serves at once.
	}
}

// services holds what parts leave for later parts. A service that no other part uses needs
// no field here.
type services struct {
	// store is this machine's, also while a hub answers for the bus.
	store *store.Workspace

	// router has the services of this machine, and hands any other RPC to the bus.
	router *rpc.Router
	// authority is how local services call the bus, whether that is here or on a hub.
	authority drpc.Conn
	// link decides which of those two it is.
	link *link.Manager
	// liveness notices when a hub has stopped answering.
	liveness *liveness.Monitor

	guard    *guard.Guard
	tmuxPush *tmuxpush.Service
	contexts *agentcontext.Service
	trust    *trust.Store
	notes    *notes.Mirror
	edits    *editcheck.Service
	stale    *stale.Service
	activity *activity.Log
	hooks    *hooks.Service
	ledger   *instructions.Ledger
	fleet    *local.Fleet
	checks   *check.Runner
	work     *work.Service
	meter    *meter.Meter
}
