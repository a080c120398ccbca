// Package rig sets up the environment of a torture run: its machines and its hub.
// It also has the means to find their processes, fill their disk, move their clocks and
// disturb their network.
package rig

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	_ "github.com/jackc/pgx/v5/stdlib" // The checker reads a hub's store with this driver.
	_ "modernc.org/sqlite"             // It reads a daemon's store with this one.

	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
)

// Needs tells the user what the host must offer.
const Needs = "a torture run needs Linux, and the right to make user namespaces (try: unshare -Urmnpf --mount-proc true)"

// Options describes a rig.
type Options struct {
	// Bin is the folder that holds coord and mockserver.
	Bin string
	// Dir is an empty folder for the rig's files.
	Dir string
	// Hub links three machines to two replicas on PostgreSQL. Without it there is one machine.
	Hub bool
	// Fillable puts the stores on a disk that [Rig.FillDisk] can fill.
	Fillable bool
}

// Rig is the running environment of one run.
type Rig struct {
	// Machines are where agents work.
	Machines []*testenv.Machine
	// Stderr receives the standard error of the replicas and the bridges.
	Stderr *os.File
	// Postgres is nil without a hub.
	Postgres *storetest.PostgresServer
	// HubWires join each machine to the replicas, and PostgresWires each replica to PostgreSQL.
	HubWires, PostgresWires []*Wire

	// Elsewhere is a machine with a workspace of its own. Nothing kills its processes or fills its disk.
	Elsewhere *testenv.Machine
	// Rover is one more linked machine, which is there to be unlinked. RoverLinkArgs link it again.
	Rover         *testenv.Machine
	RoverLinkArgs []string

	opts     Options
	token    string   // token is the hub's for machines.
	clocks   []string // clocks holds the path of each clock's file.
	cleanups []func() error
}

// Start sets a rig up. The process must have been started by [Isolated].
func Start(ctx context.Context, opts Options) (*Rig, error) {
	r := &Rig{opts: opts}
	if err := r.start(ctx); err != nil {
		closeErr := r.Close()
		return nil, errors.Join(err, closeErr)
	}
	return r, nil
}

func (r *Rig) start(ctx context.Context) error {
	if err := setUpNamespaces(); err != nil {
		return err
	}
	if err := r.makeDisk(); err != nil {
		return err
	}
	stderr, err := os.OpenFile(filepath.Join(r.opts.Dir, "stderr.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	r.Stderr = stderr
	r.cleanups = append(r.cleanups, stderr.Close)

	machines := 1
	if r.opts.Hub {
		machines = linkedMachines
		if err := r.startHub(ctx); err != nil {
			return err
		}
	}
	for i := range machines {
		m, _, err := r.newAgentMachine(ctx, fmt.Sprint("machine-", i))
		if err != nil {
			return err
		}
		r.Machines = append(r.Machines, m)
	}
	return nil
}

// AddOutposts adds [Rig.Elsewhere] and, if there is a hub, [Rig.Rover].
func (r *Rig) AddOutposts(ctx context.Context) (err error) {
	r.Elsewhere, err = r.newMachine(ctx, filepath.Join(r.opts.Dir, "elsewhere"))
	if err != nil {
		return err
	}
	if err := r.Elsewhere.Coord(ctx, "alerts", "off"); err != nil || !r.opts.Hub {
		return err
	}
	r.Rover, r.RoverLinkArgs, err = r.newAgentMachine(ctx, "rover")
	return err
}

// newMachine creates a machine in the folder top, with a clock of its own.
func (r *Rig) newMachine(ctx context.Context, top string) (*testenv.Machine, error) {
	m, err := testenv.NewMachine(ctx, filepath.Join(r.opts.Bin, "coord"), top)
	if err != nil {
		return nil, err
	}
	r.clocks = append(r.clocks, filepath.Join(m.Home, "clock"))
	if err := r.SetClock(len(r.clocks)-1, 0); err != nil {
		return nil, err
	}
	return m, nil
}

// newAgentMachine creates a machine on the rig's disk, with a shared MCP server. If there
// is a hub, it links the machine, and returns the arguments with which it has done so.
func (r *Rig) newAgentMachine(ctx context.Context, name string) (_ *testenv.Machine, linkArgs []string, _ error) {
	m, err := r.newMachine(ctx, filepath.Join(r.diskDir(), name))
	if err != nil {
		return nil, nil, err
	}
	config := fmt.Appendf(nil, "[servers.mock]\ncommand = %q\n", filepath.Join(r.opts.Bin, "mockserver"))
	if err := os.WriteFile(filepath.Join(m.Dir, ".coord.toml"), config, 0o600); err != nil {
		return nil, nil, err
	}
	if r.opts.Hub {
		linkArgs, err = r.wireToHub(ctx)
		if err != nil {
			return nil, nil, err
		}
		if err := m.Coord(ctx, linkArgs...); err != nil {
			return nil, nil, err
		}
	}

	// An alert would look for a desktop.
	if err := m.Coord(ctx, "alerts", "off"); err != nil {
		return nil, nil, err
	}
	return m, linkArgs, m.Coord(ctx, "servers", "trust", "--all", "--wait", "1m")
}

// OpenStore opens the workspace's database directly, without going through coord.
// That is the hub's PostgreSQL if there is a hub, and otherwise the daemon's SQLite.
func (r *Rig) OpenStore() (*sql.DB, error) {
	if r.opts.Hub {
		return sql.Open("pgx", r.Postgres.URL)
	}
	return openSQLite(r.Machines[0])
}

// OpenRoverStore opens the database of the rover's daemon directly.
func (r *Rig) OpenRoverStore() (*sql.DB, error) { return openSQLite(r.Rover) }

func openSQLite(m *testenv.Machine) (*sql.DB, error) {
	stores := stateFiles(m, "coord.db")
	if len(stores) != 1 {
		return nil, fmt.Errorf("found the stores %q, not one", stores)
	}
	db, err := sql.Open("sqlite", "file:"+stores[0]+"?mode=ro&_pragma=busy_timeout(60000)")
	if err != nil {
		return nil, err
	}
	// An idle connection would keep SQLite's shared memory alive through a
	// daemon's death, and spare the next one its recovery.
	db.SetMaxIdleConns(0)
	return db, nil
}

// StateFiles returns the files of all daemons whose names match.
func (r *Rig) StateFiles(pattern string) (paths []string) {
	for _, m := range slices.Concat(r.Machines, []*testenv.Machine{r.Rover, r.Elsewhere}) {
		if m != nil {
			paths = append(paths, stateFiles(m, pattern)...)
		}
	}
	return paths
}

func stateFiles(m *testenv.Machine, pattern string) []string {
	paths, _ := filepath.Glob(filepath.Join(m.State(), "workspaces", "*", pattern)) // Only a malformed pattern fails.
	return paths
}

// Logs returns the paths of all that coord has logged to.
func (r *Rig) Logs() []string { return append(r.StateFiles("daemon.log*"), r.Stderr.Name()) }

// Close stops what would not end with the namespaces alone.
func (r *Rig) Close() error {
	var errs []error
	for _, cleanup := range slices.Backward(r.cleanups) {
		err := cleanup()
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
