package main

import (
	"context"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const pageAgents = 30

// A watchedBus is a large workspace whose page is open.
type watchedBus struct {
	tab    tab
	agents []*editor
	tasks  coordv1.DRPCTaskServiceClient
}

// benchPage measures the page of "coord ui" in Chromium, up to the frame that shows the result.
func benchPage(ctx context.Context, b *bench) error {
	messages := b.scale(100_000)
	tasks := b.scale(10_000)
	w, err := newWatchedBus(ctx, b, messages, tasks)
	if err != nil {
		return err
	}

	loads, err := collect(b.scale(10), func(int) (time.Duration, error) { return w.tab.timeLoad(pageAgents) })
	if err != nil {
		return err
	}
	size := fmt.Sprintf("%s messages, %d agents and %s tasks",
		humanize.Comma(int64(messages)), pageAgents, humanize.Comma(int64(tasks)))
	reportAtMost("the page's first screen, with "+size, loads.median(), 300, "ms")

	posts, err := collect(b.scale(300), w.timePost)
	if err != nil {
		return err
	}
	reportPainted("a post", posts)

	claims, err := collect(b.scale(300), func(i int) (time.Duration, error) { return w.timeClaim(ctx, i) })
	if err != nil {
		return err
	}
	reportPainted("a claim", claims)

	if b.soak == 0 {
		return nil
	}
	return w.measureGrowth(ctx, b.soak)
}

func reportPainted(event string, times samples) {
	reportValue(event+" painted on the page, from the call", times.median(), "ms")
	reportAtMost(event+" painted on the page, 99th percentile", times.percentile(99), 100, "ms")
}

// collect returns the times that n calls of measure give.
func collect(n int, measure func(i int) (time.Duration, error)) (_ samples, err error) {
	times := make(samples, n)
	for i := range times {
		times[i], err = measure(i)
		if err != nil {
			return nil, err
		}
	}
	return times, nil
}

// newWatchedBus leaves all tasks pending, which gives the overview the most to look through.
func newWatchedBus(ctx context.Context, b *bench, messages, tasks int) (*watchedBus, error) {
	s, err := b.newCoordSubject(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.seedHistory(ctx, messages); err != nil {
		return nil, err
	}
	if err := s.Coord(ctx, "join", "worker", "--role", "dev"); err != nil {
		return nil, err
	}
	worker, err := s.client(agentsocket.Options{Name: "worker"})
	if err != nil {
		return nil, err
	}
	b.addCleanup(func() { _ = worker.Close() })
	if err := seedTasks(ctx, worker, tasks); err != nil {
		return nil, err
	}

	// The page is opened first. Once this process has bridges it counts as their
	// editor, and would get a read-only page.
	tab, err := openPage(ctx, b, s.machine)
	if err != nil {
		return nil, err
	}
	agents, stop, err := s.startAgents(ctx, pageAgents)
	b.addCleanup(stop)
	return &watchedBus{tab: tab, agents: agents, tasks: worker.Tasks()}, err
}

func (w *watchedBus) post(i int, text string) error {
	sender := w.agents[i%len(w.agents)]
	sender.Call("send_message", `"from":%q,"text":%q`, sender.name, text)
	_, err := sender.Expect(ackMarker)
	return err
}

func (w *watchedBus) timePost(i int) (time.Duration, error) {
	text := fmt.Sprintf("post %d.", i)
	return w.tab.timeEvent(text, func() error { return w.post(i, text) })
}

// timeClaim takes a new task through its life, and times its claim, which shows in its holder's row.
func (w *watchedBus) timeClaim(ctx context.Context, i int) (time.Duration, error) {
	title := fmt.Sprintf("claim %d.", i)
	id, err := w.sendTask(ctx, title)
	if err != nil {
		return 0, err
	}
	took, err := w.tab.timeEvent(title, func() error { return w.claim(ctx, id) })
	if err != nil {
		return 0, err
	}
	return took, w.complete(ctx, id)
}

func (w *watchedBus) sendTask(ctx context.Context, title string) (id string, _ error) {
	req := newTask(0)
	req.Description = title
	resp, err := w.tasks.SendTask(ctx, req)
	return resp.GetTask().GetId(), err
}

func (w *watchedBus) claim(ctx context.Context, id string) error {
	_, err := w.tasks.ClaimTask(ctx, &coordv1.ClaimTaskRequest{Id: id})
	return err
}

func (w *watchedBus) complete(ctx context.Context, id string) error {
	_, err := w.tasks.UpdateTask(ctx, &coordv1.UpdateTaskRequest{Id: id, Status: "completed", ContextHash: "bench"})
	return err
}
