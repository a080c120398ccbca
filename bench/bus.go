package main

import (
	"bytes"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// messageText is a message of the length that agents send.
	messageText = "The auth change is on branch feature/auth and its tests pass. Please review the token refresh first."
	// settleTime is the pause that lets a reader begin to wait.
	settleTime = 20 * time.Millisecond
	// ackMarker is in the result of a send that was stored.
	ackMarker = `\"id\"`
	// senderCount is how many agents send at once when throughput is measured.
	senderCount = 8
)

// benchBus measures the latency and the throughput of messages, each beside its
// floor (see floor.go).
func benchBus(ctx context.Context, b *bench) error {
	ours, theirs, err := compare(ctx, b, measureWake)
	if err != nil {
		return err
	}
	reportValue("send to waiting reader awake, p50", ours, "ms")
	b.reportBesidePeer("send to waiting reader awake", theirs, "ms", theirs/ours)
	floor, err := measureFloorWake(ctx, b)
	if err != nil {
		return err
	}
	reportValue("the floor of that: two relays, a socket and one synced write", floor, "ms")
	reportAtMost("send to waiting reader awake, against the floor", ours/floor, 2, "times")

	rate, theirRate, err := compare(ctx, b, measureSenders)
	if err != nil {
		return err
	}
	reportValue("8 senders to one room", rate, "messages/s")
	b.reportBesidePeer("8 senders", theirRate, "messages/s", rate/theirRate)
	floor, err = measureFloorSenders(ctx, b)
	if err != nil {
		return err
	}
	reportValue("the floor of that, with shared syncs", floor, "messages/s")
	reportAtLeast("8 senders, against the floor", rate/floor, 0.5, "times")
	return nil
}

// startWait calls wait_for_message, and leaves the response for the caller to read.
func (e *editor) startWait() {
	e.Call("wait_for_message", `"agentId":%q,"source":"inbox","timeoutMs":10000`, e.name)
}

// measureWake returns the median time, in milliseconds, from the start of a send
// until a waiting reader has the message.
func measureWake(ctx context.Context, b *bench, s subject) (float64, error) {
	agents, stop, err := s.startAgents(ctx, 2)
	defer stop()
	if err != nil {
		return 0, err
	}
	sender := agents[0]
	reader := agents[1]

	var times samples
	for range b.scale(300) {
		reader.startWait()
		time.Sleep(settleTime)
		began := time.Now()
		sender.Call("send_message", `"from":%q,"to":%q,"text":%q`, sender.name, reader.name, messageText)
		if _, err := reader.Expect(messageText); err != nil {
			return 0, err
		}
		times = append(times, time.Since(began))
		if _, err := sender.Expect(ackMarker); err != nil {
			return 0, err
		}
	}
	return times.median(), nil
}

// measureSenders returns how many messages a second are acknowledged. The peer
// refuses some calls under load, and those are not counted.
func measureSenders(ctx context.Context, b *bench, s subject) (float64, error) {
	agents, stop, err := s.startAgents(ctx, senderCount)
	defer stop()
	if err != nil {
		return 0, err
	}
	return b.measureSendRate(func(i int) (bool, error) {
		e := agents[i]
		e.Call("send_message", `"from":%q,"text":%q`, e.name, messageText)
		line, err := e.Expect(ackMarker)
		if err != nil && s.isPeer && bytes.Contains(line, []byte("isError")) {
			return false, nil
		}
		return true, err
	})
}

// measureSendRate has each sender send in a loop, one message at a time, and
// returns how many messages a second are stored.
func (b *bench) measureSendRate(send func(sender int) (stored bool, _ error)) (float64, error) {
	var count atomic.Int64
	var group errgroup.Group
	period := time.Duration(b.scale(50)) * 100 * time.Millisecond
	began := time.Now()
	for i := range senderCount {
		group.Go(func() error {
			for time.Since(began) < period {
				stored, err := send(i)
				if err != nil {
					return err
				}
				if stored {
					count.Add(1)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(count.Load()) / time.Since(began).Seconds(), err
}
