package main

import (
	"context"
	"time"

	"github.com/agentcoord/coord/agentsocket"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func benchDaemon(ctx context.Context, b *bench) error {
	var m *machine
	var first, restart samples
	for range b.scale(20) {
		var err error
		if m, err = b.newMachine(ctx); err != nil {
			return err
		}
		// The first start makes the store; the second finds it.
		for _, times := range []*samples{&first, &restart} {
			one, err := sample(1, func() error { return m.Coord(ctx, "who") })
			if err != nil {
				return err
			}
			*times = append(*times, one...)
			if err := m.Coord(ctx, "daemon", "stop"); err != nil {
				return err
			}
		}
	}
	atMost("first command with no daemon, new workspace", first.median(), 100, "ms")
	atMost("first command with no daemon, known workspace", restart.median(), 100, "ms")

	if err := m.Coord(ctx, "context"); err != nil {
		return err
	}
	if err := benchCall(ctx, b, m); err != nil {
		return err
	}
	return benchIdle(ctx, b, m)
}

func benchCall(ctx context.Context, b *bench, m *machine) error {
	commands, err := sample(b.scale(100), func() error { return m.Coord(ctx, "who") })
	if err != nil {
		return err
	}
	observed("`coord who` with the daemon running", commands.median(), "ms")

	client, err := m.client(agentsocket.Options{})
	if err != nil {
		return err
	}
	defer client.Close()
	calls, err := sample(b.scale(2000), func() error {
		_, err := client.Daemon().Hello(ctx, &coordv1.HelloRequest{})
		return err
	})
	if err != nil {
		return err
	}
	observed("one call over the socket", calls.median()*1000, "µs")
	return nil
}

func benchIdle(ctx context.Context, b *bench, m *machine) error {
	pid, err := m.DaemonPID(ctx)
	if err != nil {
		return err
	}
	span := time.Duration(b.scale(20)) * time.Second
	time.Sleep(span / 4) // Work that the last command set off ends first.
	before, err := cpuTime(ctx, pid)
	if err != nil {
		return err
	}
	time.Sleep(span)
	after, err := cpuTime(ctx, pid)
	if err != nil {
		return err
	}
	resident, err := residentMB(ctx, pid)
	if err != nil {
		return err
	}
	atMost("idle daemon, memory", resident, 40, "MB")
	atMost("idle daemon, CPU", 100*float64(after-before)/float64(span), 0.05, "% of a core")
	return nil
}
