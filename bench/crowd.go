package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
)

// crowdSize is the number of agents in the crowd. Each sends 10 messages a second
// to the next one, which waits for them.
const crowdSize = 30

// An endpoint sends and receives texts. It stands for an agent on a bridge or for
// a relay of the floor, so that the same code times both.
type endpoint struct {
	send func(text string) error
	// receive waits for the texts that come next.
	receive func() ([]string, error)
}

// benchCrowd measures the latency of messages while many agents send at once.
func benchCrowd(ctx context.Context, b *bench) error {
	const measure = "30 agents at 10 messages/s each, send to reader awake"
	times, err := measureCrowd(ctx, b)
	if err != nil {
		return err
	}
	reportValue(measure+", p50", times.median(), "ms")
	reportValue(measure+", p99", times.percentile(99), "ms")

	floor, err := measureFloorCrowd(ctx, b)
	if err != nil {
		return err
	}
	reportValue("the floor of that, p50", floor.median(), "ms")
	reportValue("the floor of that, p99", floor.percentile(99), "ms")
	reportAtMost("30 agents, p99, against the floor's", times.percentile(99)/floor.percentile(99), 3, "times")
	return nil
}

func measureCrowd(ctx context.Context, b *bench) (samples, error) {
	s, err := b.newCoordSubject(ctx)
	if err != nil {
		return nil, err
	}
	agents, stop, err := s.startAgents(ctx, crowdSize)
	defer stop()
	if err != nil {
		return nil, err
	}

	var ring []endpoint
	for i, e := range agents {
		next := agents[(i+1)%crowdSize]
		ring = append(ring, e.endpointTo(next.name))
	}
	return b.timeCrowd(ring)
}

// endpointTo returns an endpoint that sends to the named agent, and receives e's messages.
func (e *editor) endpointTo(recipient string) endpoint {
	// A send runs while a wait is open in another goroutine, so it cannot use the
	// editor's counter of request ids. Its text serves as its id.
	const sendFormat = `{"jsonrpc":"2.0","id":%[2]q,"method":"tools/call",` +
		`"params":{"name":"send_message","arguments":{"to":%[1]q,"text":%[2]q}}}` + "\n"
	send := func(text string) error {
		_, err := fmt.Fprintf(e.In, sendFormat, recipient, text)
		return err
	}
	return endpoint{send: send, receive: e.waitForTexts}
}

// waitForTexts waits for messages and returns their texts. It skips the responses
// to e's own sends, which hold no texts.
func (e *editor) waitForTexts() ([]string, error) {
	e.startWait()
	for {
		line, err := e.Expect(ackMarker)
		if err != nil {
			return nil, err
		}
		texts, err := parseTexts(line)
		if err != nil || len(texts) > 0 {
			return texts, err
		}
	}
}

// timeCrowd has every endpoint send at a random moment of each interval, and
// returns how long each message took to arrive. The text of a message is the time
// at which it was sent.
func (b *bench) timeCrowd(ring []endpoint) (samples, error) {
	const interval = 100 * time.Millisecond
	perEndpoint := b.scale(150)
	began := time.Now()
	times := make(samples, len(ring)*perEndpoint)

	var group errgroup.Group
	for i, e := range ring {
		ownTimes := times[i*perEndpoint : (i+1)*perEndpoint]
		group.Go(func() error { return e.collect(began, ownTimes) })
		group.Go(func() error {
			for k := 1; k <= perEndpoint; k++ {
				due := began.Add(interval*time.Duration(k) + rand.N(interval))
				time.Sleep(time.Until(due))
				sentAt := strconv.FormatInt(int64(time.Since(began)), 10)
				if err := e.send(sentAt); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return times, err
}

// collect receives messages until it has filled times with their latencies.
func (e endpoint) collect(began time.Time, times samples) error {
	for len(times) > 0 {
		texts, err := e.receive()
		now := time.Since(began)
		if err != nil {
			return err
		}
		for _, text := range texts {
			sentAt, err := strconv.ParseInt(text, 10, 64)
			if err != nil || len(times) == 0 {
				return fmt.Errorf("an agent got %q, which was not sent", text)
			}
			times[0] = now - time.Duration(sentAt)
			times = times[1:]
		}
	}
	return nil
}
