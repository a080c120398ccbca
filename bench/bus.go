package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// note is a message of the length that agents send.
	note = "The auth change is on branch feature/auth and its tests pass. Please review the token refresh first."
	// settling is the pause that lets a reader begin to wait.
	settling = 20 * time.Millisecond
	// acknowledged is in the result of a send that was stored.
	acknowledged = `\"id\"`
)

func benchBus(ctx context.Context, b *bench) error {
	ours, theirs, err := compare(ctx, b, measureWake)
	if err != nil {
		return err
	}
	observed("send to waiting reader awake, p50", ours, "ms")
	b.against("send to waiting reader awake", theirs, "ms", theirs/ours, 5)
	floor, err := measureFloor(ctx, b)
	if err != nil {
		return err
	}
	observed("the floor of that: two relays, a socket and one synced write", floor, "ms")

	rate, theirRate, err := compare(ctx, b, measureSenders)
	if err != nil {
		return err
	}
	observed("8 senders to one room", rate, "messages/s")
	b.against("8 senders", theirRate, "messages/s", rate/theirRate, 10)
	return nil
}

func (e *editor) wait() {
	e.Call("wait_for_message", `"agentId":%q,"source":"inbox","timeoutMs":10000`, e.name)
}

func measureWake(ctx context.Context, b *bench, s subject) (float64, error) {
	agents, stop, err := s.agents(ctx, 2)
	defer stop()
	if err != nil {
		return 0, err
	}
	sender, reader := agents[0], agents[1]
	var times samples
	for range b.scale(300) {
		reader.wait()
		time.Sleep(settling)
		began := time.Now()
		sender.Call("send_message", `"from":%q,"to":%q,"text":%q`, sender.name, reader.name, note)
		if _, err := reader.Expect(note); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
		if _, err := sender.Expect(acknowledged); err != nil {
			return 0, err
		}
	}
	return times.median(), nil
}

// measureSenders counts acknowledged messages. Each sender has one call open at
// a time. The peer refuses some calls under load, and those count for nothing.
func measureSenders(ctx context.Context, b *bench, s subject) (float64, error) {
	agents, stop, err := s.agents(ctx, 8)
	defer stop()
	if err != nil {
		return 0, err
	}
	var stored atomic.Int64
	var senders errgroup.Group
	began, span := time.Now(), time.Duration(b.scale(50))*100*time.Millisecond
	for _, e := range agents {
		senders.Go(func() error {
			for time.Since(began) < span {
				e.Call("send_message", `"from":%q,"text":%q`, e.name, note)
				line, err := e.Expect(acknowledged)
				if err == nil {
					stored.Add(1)
				} else if !s.isPeer || !bytes.Contains(line, []byte("isError")) {
					return err
				}
			}
			return nil
		})
	}
	err = senders.Wait()
	return float64(stored.Load()) / time.Since(began).Seconds(), err
}

// benchCrowd has 30 agents each send 10 messages a second to the next, which waits for them.
func benchCrowd(ctx context.Context, b *bench) error {
	s, err := b.ourSubject(ctx)
	if err != nil {
		return err
	}
	times, err := measureCrowd(ctx, b, s)
	if err != nil {
		return err
	}
	observed("30 agents at 10 messages/s each, send to reader awake, p50", times.median(), "ms")
	observed("30 agents at 10 messages/s each, send to reader awake, p99", times.percentile(99), "ms")
	return nil
}

func measureCrowd(ctx context.Context, b *bench, s subject) (samples, error) {
	const gap = 100 * time.Millisecond
	agents, stop, err := s.agents(ctx, 30)
	defer stop()
	if err != nil {
		return nil, err
	}
	each, began := b.scale(150), time.Now()
	times := make(samples, len(agents)*each)
	var crowd errgroup.Group
	for i, e := range agents {
		crowd.Go(func() error { return e.collect(began, times[i*each:][:each]) })
		crowd.Go(func() error {
			for n := range each {
				time.Sleep(time.Until(began.Add(gap*time.Duration(n+1) + rand.N(gap))))
				_, err := fmt.Fprintf(e.In, `{"jsonrpc":"2.0","id":"s%d","method":"tools/call","params":{"name":"send_message","arguments":{"to":%q,"text":"%d"}}}`+"\n",
					n, agents[(i+1)%len(agents)].name, time.Since(began))
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return times, crowd.Wait()
}

// collect waits for messages that hold the time of their sending, until times is full.
func (e *editor) collect(began time.Time, times samples) error {
	for e.wait(); len(times) > 0; {
		line, err := e.Expect(acknowledged)
		now := time.Since(began)
		if err != nil {
			return err
		}
		found, err := texts(line)
		if err != nil {
			return err
		}
		for _, text := range found {
			sent, err := strconv.ParseInt(text, 10, 64)
			if err != nil || len(times) == 0 {
				return fmt.Errorf("%s got %q, which was not sent", e.name, text)
			}
			times[0], times = now-time.Duration(sent), times[1:]
		}
		if len(found) > 0 {
			e.wait()
		}
	}
	return nil
}
