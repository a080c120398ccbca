// Package crowd runs simulated agents on real bridges, and keeps the journal of
// what each asked and was told.
package crowd

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/torture/internal/check"
)

// Size is the number of agents.
const Size = 30

// agentsPerRole is how many agents share a role. Each asks its own role for approval,
// so two others can race to decide, and it can try to decide its own request.
const agentsPerRole = 3

// Options describes a crowd.
type Options struct {
	// Machines are where the agents run. They are assigned round-robin.
	Machines []*testenv.Machine
	// Rover, if set, is a machine that is unlinked now and then. The last few agents run there.
	Rover *testenv.Machine
	// Elsewhere is the machine of the visitor, which has a workspace of its own.
	Elsewhere *testenv.Machine
	// Seed decides the agents' random choices.
	Seed uint64
	// Stderr receives the standard error of the bridges.
	Stderr io.Writer
}

// Crowd is the agents of one run.
type Crowd struct {
	// Calls counts the calls that have ended, in any way.
	Calls atomic.Int64
	// DiskFull counts the calls that failed for a full disk.
	DiskFull atomic.Int64

	opts    Options
	began   time.Time
	agents  []*agent
	tasks   recentIDs
	visitor *agent
	// trips counts the rovers' departures and returns, so it is odd while they are apart.
	trips atomic.Int64
	// thinkTime is an agent's mean pause between two steps, in nanoseconds.
	thinkTime atomic.Int64
}

// New returns a crowd that has yet to join.
func New(opts Options) *Crowd {
	c := &Crowd{opts: opts, began: time.Now()}
	approvalsByRole := make([]recentIDs, Size/agentsPerRole)
	for i := range Size {
		role := i / agentsPerRole
		a := &agent{
			crowd:        c,
			machine:      opts.Machines[i%len(opts.Machines)],
			name:         agentName(i),
			role:         fmt.Sprint("crew-", role),
			rand:         rand.New(rand.NewPCG(opts.Seed, uint64(i))),
			approvals:    &approvalsByRole[role],
			cancelsCalls: i%2 == 0,
			hasHooks:     i%5 == 0,
			roves:        opts.Rover != nil && i >= Size-roverCount,
		}
		if a.roves {
			a.machine = opts.Rover
			a.cancelsCalls = false // An unlink cannot wait for a write whose caller has left.
		}
		c.agents = append(c.agents, a)
	}
	c.visitor = &agent{crowd: c, machine: opts.Elsewhere, name: check.Visitor}
	return c
}

func agentName(i int) string { return fmt.Sprint("agent-", i) }

// Now reads the journal's clock, which is the time since the crowd was created.
func (c *Crowd) Now() time.Duration { return time.Since(c.began) }

// SetThinkTime sets an agent's mean pause between two steps. At first there is none.
func (c *Crowd) SetThinkTime(mean time.Duration) { c.thinkTime.Store(int64(mean)) }

// Join starts the bridges and registers the agents.
func (c *Crowd) Join(ctx context.Context) error { return c.forEachAgent(ctx, (*agent).join) }

// Work has every agent take random steps until stop is closed.
func (c *Crowd) Work(ctx context.Context, stop <-chan struct{}) error {
	return c.forEachAgent(ctx, func(a *agent, ctx context.Context) error { return a.work(ctx, stop) })
}

// Drain has every agent read what waits for it. It reports whether all found nothing.
func (c *Crowd) Drain(ctx context.Context) (bool, error) {
	var busy atomic.Bool
	err := c.forEachAgent(ctx, func(a *agent, ctx context.Context) error {
		read := a.newRead()
		err := a.do(ctx, read)
		if read.Outcome != check.Done || len(read.Mail) > 0 {
			busy.Store(true)
		}
		return err
	})
	return !busy.Load(), err
}

// Leave ends the bridges, and returns the journal without its faults.
func (c *Crowd) Leave() *check.Journal {
	j := &check.Journal{Files: allFiles()}
	for _, a := range c.agents {
		j.Agents = append(j.Agents, a.name)
	}
	for _, a := range append(c.agents, c.visitor) {
		if a.bridge != nil {
			a.bridge.kill()
			a.bridge = nil
		}
		j.Calls = append(j.Calls, a.calls...)
	}
	return j
}

// forEachAgent calls run for all agents concurrently. The first error cancels the rest.
func (c *Crowd) forEachAgent(ctx context.Context, run func(*agent, context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, a := range c.agents {
		group.Go(func() error {
			if err := run(a, ctx); err != nil {
				return fmt.Errorf("%s: %w", a.name, err)
			}
			return nil
		})
	}
	return group.Wait()
}

// recentIDs holds the ids of the last few tasks or approvals. There are few of
// them so that agents often compete for the same one.
type recentIDs struct {
	mu  sync.Mutex
	ids []string
}

// add stores an id, and drops the oldest if there are too many.
func (r *recentIDs) add(id string) {
	const keep = 3
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ids = append(r.ids, id)
	if len(r.ids) > keep {
		r.ids = r.ids[1:]
	}
}

// pick returns one of the ids at random, or [unknownID] if there is none yet.
func (r *recentIDs) pick(random *rand.Rand) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.ids) == 0 {
		return unknownID
	}
	return r.ids[random.IntN(len(r.ids))]
}
