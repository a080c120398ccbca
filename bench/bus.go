package main

import (
	"bytes"
	"context"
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
	senders      = 8
)

func benchBus(ctx context.Context, b *bench) error {
	ours, theirs, err := compare(ctx, b, measureWake)
	if err != nil {
		return err
	}
	observed("send to waiting reader awake, p50", ours, "ms")
	b.against("send to waiting reader awake", theirs, "ms", theirs/ours, 5)
	floor, err := floorWake(ctx, b)
	if err != nil {
		return err
	}
	observed("the floor of that: two relays, a socket and one synced write", floor, "ms")
	atMost("send to waiting reader awake, against the floor", ours/floor, 2, "times")

	rate, theirRate, err := compare(ctx, b, measureSenders)
	if err != nil {
		return err
	}
	observed("8 senders to one room", rate, "messages/s")
	b.against("8 senders", theirRate, "messages/s", rate/theirRate, 10)
	if floor, err = floorSenders(ctx, b); err != nil {
		return err
	}
	observed("the floor of that, with shared syncs", floor, "messages/s")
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

// measureSenders counts acknowledged messages. The peer refuses some calls under
// load, and those count for nothing.
func measureSenders(ctx context.Context, b *bench, s subject) (float64, error) {
	agents, stop, err := s.agents(ctx, senders)
	defer stop()
	if err != nil {
		return 0, err
	}
	return b.rate(func(i int) (bool, error) {
		e := agents[i]
		e.Call("send_message", `"from":%q,"text":%q`, e.name, note)
		line, err := e.Expect(acknowledged)
		if err != nil && s.isPeer && bytes.Contains(line, []byte("isError")) {
			return false, nil
		}
		return true, err
	})
}

// rate has each sender keep one send open, and returns how many a second are stored.
func (b *bench) rate(send func(sender int) (stored bool, _ error)) (float64, error) {
	var count atomic.Int64
	var group errgroup.Group
	began, span := time.Now(), time.Duration(b.scale(50))*100*time.Millisecond
	for i := range senders {
		group.Go(func() error {
			for time.Since(began) < span {
				if stored, err := send(i); err != nil {
					return err
				} else if stored {
					count.Add(1)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return float64(count.Load()) / time.Since(began).Seconds(), err
}
