// Package night is a night's work of a fleet: a person sends tasks to the pool, scripted editors do
// them, and coord lands them, while its processes are killed and paused.
package night

import (
	"context"
	"database/sql"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/torture/internal/check/landcheck"
)

const (
	// lookPause is the time between two of the person's looks at the fleet.
	lookPause = 300 * time.Millisecond
	// patience is how long no task may change before the run ends. A landing that waits is tried
	// again within 30 seconds.
	patience = 90 * time.Second
)

// Options describes a night.
type Options struct {
	// Machine is where the fleet works. The program editor lies beside its coord.
	Machine *testenv.Machine
	// Store is the workspace's database.
	Store *sql.DB
	// Hub says that the machine is linked, so that there are replicas to kill.
	Hub   bool
	Seed  uint64
	Kills int
}

// A Night is the state of one run.
type Night struct {
	Options

	// Repository is the person's checkout.
	Repository landcheck.Repository

	journal landcheck.Journal
	jobs    []sentJob
	log     *log.Logger
	// changes counts the completions and landings that the person has seen.
	changes atomic.Int64
	// faultsAreOver has the person send no more jobs.
	faultsAreOver atomic.Bool
	// stoodStill says that the night has ended before its last fault, since no task changed.
	stoodStill bool

	mu     sync.Mutex // mu guards counts.
	counts map[string]int
}

// New returns a night that has not begun.
func New(opts Options) *Night { return &Night{Options: opts, counts: map[string]int{}} }

// LogPath returns the file with the faults, the editors' prompts and failures, and what the person did.
func (n *Night) LogPath() string { return filepath.Join(n.Machine.Home, "night.log") }

// completionsPath returns the file in which the editors note what was acknowledged.
func (n *Night) completionsPath() string { return filepath.Join(n.Machine.Home, "completions") }

// Run has the fleet work through the faults, and then until it has nothing left to do. It returns nil
// also if the fleet comes to a standstill, and the checker then says what is missing.
func (n *Night) Run(ctx context.Context) error {
	logFile, err := os.OpenFile(n.LogPath(), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer logFile.Close()
	n.log = log.New(logFile, "", log.Lmicroseconds)
	if err := n.setUp(ctx); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	faultsCtx, stopFaults := context.WithCancel(ctx)
	group.Go(func() error {
		defer stopFaults()
		return n.attend(ctx)
	})
	group.Go(func() error {
		defer n.faultsAreOver.Store(true)
		err := n.injectFaults(faultsCtx)
		if faultsCtx.Err() != nil {
			return nil
		}
		return err
	})
	return group.Wait()
}

// attend has the person look after the fleet until the night is over.
func (n *Night) attend(ctx context.Context) error {
	p := &person{Night: n, rand: rand.New(rand.NewPCG(n.Seed, 0)), answered: map[string]time.Time{}}
	var tasks landcheck.Tasks
	for lastChange := time.Now(); time.Since(lastChange) < patience; {
		if err := retry.Sleep(ctx, lookPause); err != nil {
			return err
		}
		latest, err := landcheck.LoadTasks(ctx, n.Store)
		if err != nil {
			n.log.Printf("person: %v", err)
			continue
		}
		if changed := countProgress(tasks, latest); changed > 0 {
			n.changes.Add(changed)
			lastChange = time.Now()
		}
		tasks = latest

		backlog := len(tasks.Outstanding(n.journal.Jobs))
		isLate := n.faultsAreOver.Load()
		if err := p.look(ctx, tasks); err != nil {
			return err
		}
		if isLate && backlog == 0 {
			return nil
		}
		if !isLate && backlog < maxBacklog {
			if err := p.sendJobs(ctx); err != nil {
				return err
			}
		}
	}
	n.stoodStill = !n.faultsAreOver.Load()
	return nil
}

// countProgress returns how many tasks have newly completed or landed.
func countProgress(before, after landcheck.Tasks) (changed int64) {
	for id, t := range after {
		if t.Status == "completed" && (before[id].Status != t.Status || before[id].Landed != t.Landed) {
			changed++
		}
	}
	return changed
}

// Journal returns what has been acknowledged. Call it after [Night.Run].
func (n *Night) Journal() (*landcheck.Journal, error) {
	ids, err := os.ReadFile(n.completionsPath())
	n.journal.Completed = strings.Fields(string(ids))
	return &n.journal, err
}

// note counts and logs something that was done to the fleet.
func (n *Night) note(what string, detail any) {
	n.log.Printf("%s: %v", what, detail)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.counts[what]++
}
