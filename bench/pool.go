package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// poolWorker stands in for an editor. It fires an editor's hooks and completes each task that
// is typed, and reports both in the pipe ~/events.
const poolWorker = `
hook() { echo "{\"hook_event_name\":\"$1\",\"session_id\":\"$COORD_AGENT\"}" | "$0" hook claude > /dev/null; }
hook SessionStart
while read -r line; do
	id=${line#*Task }; id=${id%% *}
	echo "typed $id" > ~/events
	hook UserPromptSubmit
	"$0" task done "$id" > /dev/null
	hook Stop
	echo "done $id" > ~/events
done`

// poolTimeout is how long the workers may be silent.
const poolTimeout = 2 * time.Minute

// A poolRun is a fleet of [poolWorker] commands.
type poolRun struct {
	client *agentsocket.Client
	pipe   *os.File
	events *bufio.Scanner
}

// benchPool measures how soon one of 30 idle workers gets a task that is for anyone, and how
// long they take over a backlog.
func benchPool(ctx context.Context, b *bench) error {
	const workers = 30
	p, err := startPool(ctx, b, workers)
	if err != nil {
		return err
	}
	// The first tasks wait for the workers to start, and are not timed.
	if err := p.workOff(ctx, workers); err != nil {
		return err
	}

	var handOvers samples
	for range b.scale(50) {
		err := handOvers.add(func() error {
			if err := p.send(ctx); err != nil {
				return err
			}
			return p.await("typed", 1)
		})
		if err != nil {
			return err
		}
		if err := p.await("done", 1); err != nil {
			return err
		}
	}
	reportAtMost("a task for anyone, from ready to typed and entered, 30 idle workers", handOvers.median(), 500, "ms")
	reportValue("the same, 95th percentile", handOvers.percentile(95), "ms")

	backlog := b.scale(300)
	whole, err := sample(1, func() error { return p.workOff(ctx, backlog) })
	if err != nil {
		return err
	}
	reportValue(fmt.Sprintf("%d tasks at once, 30 workers, for each task", backlog), whole.median()/float64(backlog), "ms")
	return nil
}

func startPool(ctx context.Context, b *bench, workers int) (*poolRun, error) {
	m, err := b.newMachine(ctx)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(m.Home, "events")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	pipe, err := os.OpenFile(path, os.O_RDWR, 0) // It is open for writing too, so it does not end between two workers.
	if err != nil {
		return nil, err
	}
	b.addCleanup(func() {
		_ = m.Coord(context.WithoutCancel(ctx), "fleet", "delete", "--all")
		_ = pipe.Close()
	})

	for i := range workers {
		if err := m.Coord(ctx, "fleet", "create", fmt.Sprint("w", i), "--", "sh", "-c", poolWorker, m.Bin); err != nil {
			return nil, err
		}
	}
	client, err := m.client(agentsocket.Options{})
	if err != nil {
		return nil, err
	}
	b.addCleanup(func() { _ = client.Close() })
	return &poolRun{client: client, pipe: pipe, events: bufio.NewScanner(pipe)}, nil
}

func (p *poolRun) send(ctx context.Context) error {
	_, err := p.client.Tasks().SendTask(ctx, &coordv1.SendTaskRequest{Description: "Do nothing"})
	return err
}

// workOff sends n tasks, and waits until they are done.
func (p *poolRun) workOff(ctx context.Context, n int) error {
	for range n {
		if err := p.send(ctx); err != nil {
			return err
		}
	}
	return p.await("done", n)
}

// await waits for n events of a kind, and passes over the others.
func (p *poolRun) await(kind string, n int) error {
	for n > 0 {
		_ = p.pipe.SetReadDeadline(time.Now().Add(poolTimeout)) // Not every system has deadlines for a named pipe.
		if !p.events.Scan() {
			return errors.Join(fmt.Errorf("%d tasks were not %s", n, kind), p.events.Err())
		}
		if strings.HasPrefix(p.events.Text(), kind) {
			n--
		}
	}
	return nil
}
