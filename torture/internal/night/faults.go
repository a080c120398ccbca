package night

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
)

const (
	// killsPerRound is the number of kills in a round of faults.
	killsPerRound = 20
	// maxGap is how many tasks complete or land between two kills, at most. Since a run counts those
	// and not time, a slow machine makes it longer but no weaker.
	maxGap = 3
	// maxPause is the longest that a process is stopped.
	maxPause = time.Second
	// pollPause is the time between two looks for a process. A git lives hardly longer.
	pollPause = 5 * time.Millisecond
)

// A fault kills or pauses one process.
type fault struct {
	victim kind
	pauses bool
	// during, if it has a name, is a process that has to run at that moment.
	during kind
}

func (f fault) String() string {
	name := "kills of " + f.victim.name
	if f.pauses {
		name = "pauses of " + f.victim.name
	}
	if f.during.name != "" {
		name += ", beside " + f.during.name
	}
	return name
}

// round returns every kind of fault, so that even a short run has them all. [killsPerRound] of them are kills.
func (n *Night) round() []fault {
	var faults []fault
	add := func(count int, f fault) { faults = append(faults, slices.Repeat([]fault{f}, count)...) }

	add(2, fault{victim: daemon, during: completion})
	add(3, fault{victim: daemon, during: movingGit})
	add(2, fault{victim: supervisor})
	add(1, fault{victim: editor})
	add(1, fault{victim: editor, during: completion})
	add(1, fault{victim: tmuxServer})
	add(2, fault{victim: check})
	add(1, fault{victim: anyGit})
	add(1, fault{victim: worktreeGit})
	add(1, fault{victim: anyGit, during: completion})
	add(1, fault{victim: movingGit, during: checkoutGit})
	add(1, fault{victim: checkoutGit})
	if n.Hub {
		add(1, fault{victim: daemon})
		add(1, fault{victim: replica, during: completion})
		add(1, fault{victim: replica, during: movingGit})
		add(1, fault{victim: replica, pauses: true})
	} else {
		add(3, fault{victim: daemon})
	}
	for _, victim := range []kind{daemon, supervisor, editor, tmuxServer, check, anyGit, movingGit} {
		add(1, fault{victim: victim, pauses: true})
	}
	return faults
}

// injectFaults causes shuffled rounds of faults until the night has had its kills, and returns when the
// last pause has ended.
func (n *Night) injectFaults(ctx context.Context) error {
	var pauses sync.WaitGroup
	defer pauses.Wait()
	dice := rand.New(rand.NewPCG(n.Seed, 1))
	began := time.Now()

	for kills := 0; kills < n.Kills; kills += killsPerRound {
		if kills > 0 && kills%100 == 0 {
			fmt.Fprintf(os.Stderr, "fleet: %d kills after %s\n", kills, time.Since(began).Round(time.Second))
		}
		faults := n.round()
		dice.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
		for _, f := range faults {
			if err := n.inject(ctx, f, dice, &pauses); err != nil {
				return err
			}
		}
	}
	return nil
}

// inject causes one fault. A pause goes on in the background, so that the next fault can strike during it.
func (n *Night) inject(ctx context.Context, f fault, dice *rand.Rand, pauses *sync.WaitGroup) error {
	// The numbers are drawn first, so that the time spent polling does not change later draws.
	due := n.changes.Load() + dice.Int64N(maxGap+1)
	choice := int(dice.Uint32() >> 1)
	length := time.Duration(dice.Int64N(int64(maxPause)))

	signal := syscall.SIGKILL
	if f.pauses {
		signal = syscall.SIGSTOP
		due = 0
	}
	for {
		if err := retry.Sleep(ctx, pollPause); err != nil {
			return err
		}
		if n.changes.Load() < due {
			continue
		}
		victim, ok := n.choose(f, choice)
		if !ok || syscall.Kill(victim.pid, signal) != nil {
			continue
		}

		n.note(f.String(), victim)
		if f.pauses {
			pauses.Go(func() {
				_ = retry.Sleep(ctx, length)                  // The process is resumed even if ctx has ended.
				_ = syscall.Kill(victim.pid, syscall.SIGCONT) // It may have been killed meanwhile.
			})
		}
		return nil
	}
}

// choose returns a process for a fault to hit, if this is its moment.
func (n *Night) choose(f fault, choice int) (_ process, ok bool) {
	all := listProcesses()
	if f.during.name != "" && !slices.ContainsFunc(all, func(p process) bool { return f.during.matches(n, p) }) {
		return process{}, false
	}
	victims := slices.DeleteFunc(all, func(p process) bool { return !f.victim.matches(n, p) || p.isPersons() })
	if len(victims) == 0 {
		return process{}, false
	}
	return victims[choice%len(victims)], true
}
