package main

import (
	"context"
	"time"
)

type startCost struct{ ms, mb float64 }

func benchBridge(ctx context.Context, b *bench) error {
	ours, theirs, err := compare(ctx, b, measureStart)
	if err != nil {
		return err
	}
	atMost("bridge, spawn to `tools/list`", ours.ms, 12, "ms")
	b.against("spawn to `tools/list`", theirs.ms, "ms", theirs.ms/ours.ms, 20)
	atMost("bridge, memory once it has joined", ours.mb, 22, "MB")
	b.against("memory per editor", theirs.mb, "MB", theirs.mb/ours.mb, 3)
	return nil
}

func measureStart(ctx context.Context, b *bench, s subject) (startCost, error) {
	var times samples
	for range b.scale(40) {
		began := time.Now()
		e, err := s.launch(ctx)
		if err != nil {
			return startCost{}, err
		}
		times = append(times, time.Since(began))
		e.Close()
	}
	agents, stop, err := s.agents(ctx, 1)
	defer stop()
	if err != nil {
		return startCost{}, err
	}
	mb, err := residentMB(ctx, agents[0].Cmd.Process.Pid)
	return startCost{times.median(), mb}, err
}
