package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// crowd is how many agents each send 10 messages a second to the next, which waits for them.
const crowd = 30

// A neighbour is one agent of the crowd.
type neighbour struct {
	send func(text string) error
	// receive waits for the texts that come next.
	receive func() ([]string, error)
}

func benchCrowd(ctx context.Context, b *bench) error {
	const measure = "30 agents at 10 messages/s each, send to reader awake"
	times, err := ourCrowd(ctx, b)
	if err != nil {
		return err
	}
	observed(measure+", p50", times.median(), "ms")
	atMost(measure+", p99", times.percentile(99), 5, "ms")
	if times, err = floorCrowd(ctx, b); err != nil {
		return err
	}
	observed("the floor of that, p50", times.median(), "ms")
	observed("the floor of that, p99", times.percentile(99), "ms")
	return nil
}

func ourCrowd(ctx context.Context, b *bench) (samples, error) {
	s, err := b.ourSubject(ctx)
	if err != nil {
		return nil, err
	}
	agents, stop, err := s.agents(ctx, crowd)
	defer stop()
	if err != nil {
		return nil, err
	}
	var all []neighbour
	for i, e := range agents {
		all = append(all, e.beside(agents[(i+1)%crowd].name))
	}
	return b.chatter(all)
}

// beside makes e a neighbour that writes to next.
func (e *editor) beside(next string) neighbour {
	return neighbour{
		send: func(text string) error { // beside an open wait, so with an id of its own
			_, err := fmt.Fprintf(e.In, `{"jsonrpc":"2.0","id":%[2]q,"method":"tools/call","params":{"name":"send_message","arguments":{"to":%[1]q,"text":%[2]q}}}`+"\n", next, text)
			return err
		},
		receive: func() (found []string, err error) {
			for e.wait(); len(found) == 0 && err == nil; { // the answers to its sends hold no texts
				var line []byte
				if line, err = e.Expect(acknowledged); err == nil {
					found, err = texts(line)
				}
			}
			return found, err
		},
	}
}

// chatter times messages that hold the moment of their sending.
func (b *bench) chatter(all []neighbour) (samples, error) {
	const gap = 100 * time.Millisecond
	each, began := b.scale(150), time.Now()
	times := make(samples, len(all)*each)
	var group errgroup.Group
	for i, n := range all {
		group.Go(func() error { return n.collect(began, times[i*each:][:each]) })
		group.Go(func() (err error) {
			for k := 1; k <= each && err == nil; k++ {
				time.Sleep(time.Until(began.Add(gap*time.Duration(k) + rand.N(gap))))
				err = n.send(strconv.FormatInt(int64(time.Since(began)), 10))
			}
			return err
		})
	}
	return times, group.Wait()
}

// collect receives until times is full.
func (n neighbour) collect(began time.Time, times samples) error {
	for len(times) > 0 {
		found, err := n.receive()
		now := time.Since(began)
		if err != nil {
			return err
		}
		for _, text := range found {
			sent, err := strconv.ParseInt(text, 10, 64)
			if err != nil || len(times) == 0 {
				return fmt.Errorf("an agent got %q, which was not sent", text)
			}
			times[0], times = now-time.Duration(sent), times[1:]
		}
	}
	return nil
}
