package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/torture/internal/check"
	"github.com/agentcoord/coord/torture/internal/crowd"
)

// pruneDays is the age from which a prune takes messages. It is a tenth of a second,
// so that some of them are unread or leased.
const pruneDays = "0.000001"

// A person looks after the workspace while the agents work and the faults strike.
type person struct {
	*run

	rand *rand.Rand
	// calls are the person's part of the journal.
	calls []*check.Call
	// took holds how long each kind of command took when it last worked undisturbed.
	took map[check.Op]time.Duration
	// interrupted is the set of the kinds of command during which something was killed.
	interrupted map[check.Op]bool

	// visitorMail is how many messages the visitor's backup holds.
	visitorMail int
	// roverStore is the store of the machine that unlinks, or nil without a hub.
	roverStore *sql.DB
}

// commandOps returns the kinds of command that the person runs.
func (p plan) commandOps() []check.Op {
	switch {
	case p.Soak > 0:
		return nil
	case p.Hub:
		return []check.Op{check.Export, check.Import, check.Prune, check.Restore, check.Unlink, check.Link}
	}
	return []check.Op{check.Export, check.Import, check.Prune, check.Restore}
}

// newPerson returns the person of a run whose agents have joined. It gives the visitor's
// workspace a copy of this one, so that the visitor knows them.
func (r *run) newPerson(ctx context.Context) (*person, error) {
	p := &person{
		run:         r,
		rand:        rand.New(rand.NewPCG(r.Seed, crowd.Size+1)),
		took:        map[check.Op]time.Duration{},
		interrupted: map[check.Op]bool{},
	}
	if err := saveBackup(ctx, p.rig.Machines[0], p.ownBackup()); err != nil {
		return nil, err
	}
	if err := p.rig.Elsewhere.Coord(ctx, "import", p.ownBackup()); err != nil {
		return nil, err
	}
	if p.rig.Rover == nil {
		return p, nil
	}
	var err error
	p.roverStore, err = p.rig.OpenRoverStore()
	return p, err
}

func (p *person) ownBackup() string     { return filepath.Join(p.Dir, "own.jsonl") }
func (p *person) visitorBackup() string { return filepath.Join(p.Dir, "visitor.jsonl") }

// saveBackup exports a workspace that nothing disturbs.
func saveBackup(ctx context.Context, m *testenv.Machine, path string) error {
	backup, err := testenv.Output(m.Command(ctx, m.Bin, "export"))
	if err != nil {
		return err
	}
	return os.WriteFile(path, backup, 0o600)
}

// work does rounds of chores until each kind of command has been interrupted, and then
// until faultsEnded is closed. The chores take longer as the history grows, so after
// each of the later rounds the agents get as many calls without them.
func (p *person) work(ctx context.Context, faultsEnded <-chan struct{}) error {
	isUntested := func(op check.Op) bool { return !p.interrupted[op] }
	for {
		before := p.crowd.Calls.Load()
		if err := p.doRound(ctx); err != nil {
			return err
		}
		if slices.ContainsFunc(p.commandOps(), isUntested) {
			continue
		}

		due := 2*p.crowd.Calls.Load() - before
		err := pollUntil(ctx, func() bool { return isClosed(faultsEnded) || p.crowd.Calls.Load() >= due })
		if err != nil || isClosed(faultsEnded) {
			return err
		}
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// doRound does each chore once. A chore has two halves, and those of the others come between them at random.
func (p *person) doRound(ctx context.Context) error {
	chores := [][]fault{
		{p.prune, p.restore},
		{p.export, p.importOwn},
		{p.visit, p.importVisitors},
	}
	if p.Hub {
		chores = append(chores, []fault{p.unlink, p.link})
	}

	for len(chores) > 0 {
		due := p.crowd.Calls.Load() + p.rand.Int64N(meanGap/2)
		if err := pollUntil(ctx, func() bool { return p.crowd.Calls.Load() >= due }); err != nil {
			return err
		}
		i := p.rand.IntN(len(chores))
		if err := chores[i][0](ctx); err != nil {
			return err
		}
		chores[i] = chores[i][1:]
		chores = slices.DeleteFunc(chores, func(halves []fault) bool { return len(halves) == 0 })
	}
	return nil
}

// atWork returns a command for the first machine, which is never unlinked.
func (p *person) atWork(op check.Op, args ...string) command {
	return command{op: op, args: args, machine: p.rig.Machines[0], store: p.store}
}

// prune prunes until the archive holds something. After a clock has gone back, no message may be old enough.
func (p *person) prune(ctx context.Context) error {
	for range maxTries {
		if err := p.complete(ctx, p.atWork(check.Prune, "prune", "--days", pruneDays)); err != nil {
			return err
		}
		if p.calls[len(p.calls)-1].Census.Archived > 0 {
			break
		}
	}
	return nil
}

func (p *person) restore(ctx context.Context) error {
	c := p.atWork(check.Restore, "prune", "--restore")
	c.alreadyDone = "the archive is empty"
	return p.complete(ctx, c)
}

func (p *person) export(ctx context.Context) error {
	c := p.atWork(check.Export, "export")
	c.output = p.ownBackup()
	return p.complete(ctx, c)
}

// importOwn imports an earlier state of the workspace itself, which must undo nothing.
func (p *person) importOwn(ctx context.Context) error {
	return p.complete(ctx, p.atWork(check.Import, "import", p.ownBackup()))
}

// visit has the visitor write more mail, and exports its workspace.
func (p *person) visit(ctx context.Context) (err error) {
	p.visitorMail, err = p.crowd.Visit(ctx)
	if err != nil {
		return err
	}
	return saveBackup(ctx, p.rig.Elsewhere, p.visitorBackup())
}

// importVisitors imports the visitor's backup twice. It also holds the mail of all earlier rounds.
func (p *person) importVisitors(ctx context.Context) error {
	c := p.atWork(check.Import, "import", p.visitorBackup())
	c.carries = p.visitorMail
	if err := p.complete(ctx, c); err != nil {
		return err
	}
	return p.complete(ctx, c)
}

func (p *person) unlink(ctx context.Context) error {
	p.crowd.Depart()
	return p.complete(ctx, command{
		op:          check.Unlink,
		args:        []string{"hub", "unlink"},
		machine:     p.rig.Rover,
		store:       p.roverStore,
		alreadyDone: "is not linked",
	})
}

func (p *person) link(ctx context.Context) error {
	defer p.crowd.Return()
	return p.complete(ctx, command{op: check.Link, args: p.rig.RoverLinkArgs, machine: p.rig.Rover, store: p.store})
}

// takeCensus waits until the store has finished what a command began, and counts what it holds.
func (p *person) takeCensus(ctx context.Context) (census *check.Census, err error) {
	counted := pollFor(ctx, patience, func() bool {
		census, err = check.TakeCensus(ctx, p.store) // It also fails while PostgreSQL is down.
		return err == nil
	})
	if !counted && errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("the store is still half way through the work after %s", patience)
	}
	return census, err
}
