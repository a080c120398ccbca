package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/rpc/tunnel"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// The numbers of waiting claims. The time for each task must be about the same with both.
const (
	fewClaims  = 30
	manyClaims = 299
)

// A claimBus is a bus on which claims wait: a client and a process id for each of its servers.
type claimBus struct {
	servers []coordv1.DRPCTaskServiceClient
	pids    []int
}

// benchWaitingClaims measures the CPU time that a daemon, and a hub, take to hand tasks to claims that wait.
func benchWaitingClaims(ctx context.Context, b *bench) error {
	if err := measureLocalClaims(ctx, b); err != nil {
		return err
	}
	c, err := b.newCluster(ctx)
	if err != nil {
		return err
	}
	return measureHubClaims(ctx, c)
}

func measureLocalClaims(ctx context.Context, b *bench) error {
	m, err := b.newMachine(ctx)
	if err != nil {
		return err
	}
	if err := m.Coord(ctx, "who"); err != nil {
		return err
	}
	c, err := m.client(agentsocket.Options{})
	if err != nil {
		return err
	}
	defer c.Close()
	pid, err := m.DaemonPID(ctx)
	if err != nil {
		return err
	}

	bus := claimBus{servers: []coordv1.DRPCTaskServiceClient{c.Tasks()}, pids: []int{pid}}
	if err := bus.measure(ctx, b, "", "anyone"); err != nil {
		return err
	}

	for i := range b.scale(manyClaims) {
		if _, err := c.Agents().Register(ctx, &coordv1.RegisterRequest{Caller: claimer(i), Role: "dev"}); err != nil {
			return err
		}
	}
	return bus.measure(ctx, b, "for a role: ", "dev")
}

// measureHubClaims has half of the claims wait on each replica. It leaves out PostgreSQL's own time.
func measureHubClaims(ctx context.Context, c *cluster) error {
	bus := claimBus{pids: c.pids[:]}
	for replica := range c.urls {
		client, err := c.connect(replica, "claims", tunnel.ClientOptions{})
		if err != nil {
			return err
		}
		bus.servers = append(bus.servers, coordv1.NewDRPCTaskServiceClient(client))
	}
	return bus.measure(ctx, c.bench, "hub: ", "anyone")
}

// measure prints the rows of tasks for one target, whose labels start with prefix.
func (bus claimBus) measure(ctx context.Context, b *bench, prefix, target string) error {
	few := b.scale(fewClaims)
	many := b.scale(manyClaims)
	withFew, err := bus.handOut(ctx, few, target)
	if err != nil {
		return err
	}
	withMany, err := bus.handOut(ctx, many, target)
	if err != nil {
		return err
	}

	label := func(n int) string { return fmt.Sprintf("%s%d tasks to %d waiting claims, CPU", prefix, n, n) }
	reportValue(label(few), withFew.Seconds()*1000, "ms")
	reportAtMost(label(many), withMany.Seconds()*1000, 1000, "ms")
	growth := (withMany.Seconds() / float64(many)) / (withFew.Seconds() / float64(few))
	reportAtMost(fmt.Sprintf("%s for each, against %d", label(many), few), growth, 2, "times")
	return nil
}

// handOut has n agents wait for a task, and sends n tasks to the target, one after the other.
// It returns the servers' CPU time from the first send until every claim has its task.
func (bus claimBus) handOut(ctx context.Context, n int, target string) (time.Duration, error) {
	claims, ctx := errgroup.WithContext(ctx)
	for i := range n {
		claims.Go(func() error {
			req := &coordv1.ClaimTaskRequest{Caller: claimer(i), WaitMs: 120_000}
			resp, err := bus.servers[i%len(bus.servers)].ClaimTask(ctx, req)
			if resp.GetTimedOut() {
				return errors.New("a waiting claim got no task")
			}
			return err
		})
	}

	var before time.Duration
	claims.Go(func() (err error) {
		before, err = bus.awaitRest(ctx)
		for i := 0; i < n && err == nil; i++ {
			task := newTask(i)
			task.Target = target
			_, err = bus.servers[0].SendTask(ctx, task)
		}
		return err
	})
	if err := claims.Wait(); err != nil {
		return 0, err
	}
	after, err := bus.cpuTime(context.WithoutCancel(ctx)) // The group has ended ctx.
	return after - before, err
}

func claimer(i int) *coordv1.Caller { return &coordv1.Caller{Name: fmt.Sprint("worker-", i)} }

// awaitRest waits until the servers have next to nothing to do, which is when
// all the claims wait. It returns their CPU time so far.
func (bus claimBus) awaitRest(ctx context.Context) (time.Duration, error) {
	const interval = 500 * time.Millisecond
	var last time.Duration
	for {
		if err := retry.Sleep(ctx, interval); err != nil {
			return 0, err
		}
		now, err := bus.cpuTime(ctx)
		if err != nil || now-last < interval/50 {
			return now, err
		}
		last = now
	}
}

func (bus claimBus) cpuTime(ctx context.Context) (time.Duration, error) {
	var total time.Duration
	for _, pid := range bus.pids {
		used, err := cpuTime(ctx, pid)
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}
