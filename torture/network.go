package main

import (
	"context"
	"errors"
	"time"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/torture/internal/rig"
)

// These name the two kinds of link in the report.
const (
	toHub      = "links to the hub"
	toPostgres = "links to PostgreSQL"
)

// troubleNames says in the report what each trouble does to a link.
var troubleNames = [...]string{
	rig.Cut:    "cut",
	rig.Silent: "silent",
	rig.OneWay: "one-way",
	rig.Slow:   "slow",
}

func troubleKind(t rig.Trouble, links string) string { return troubleNames[t] + " " + links }

// networkFaultKinds returns the kinds of all faults of the network.
func networkFaultKinds() (kinds []string) {
	for t := range troubleNames {
		kinds = append(kinds, troubleKind(rig.Trouble(t), toHub), troubleKind(rig.Trouble(t), toPostgres))
	}
	return kinds
}

// networkFaults returns a fault for each trouble on each kind of link.
func (in *injector) networkFaults() (faults []fault) {
	for t := range troubleNames {
		faults = append(faults,
			in.trouble(rig.Trouble(t), toHub, in.rig.HubWires),
			in.trouble(rig.Trouble(t), toPostgres, in.rig.PostgresWires))
	}
	return faults
}

// trouble returns a fault that starts a trouble on one of the wires, and ends it in the
// background. A trouble that no traffic meets does not count, and the next wire gets one.
func (in *injector) trouble(t rig.Trouble, links string, wires []*rig.Wire) fault {
	return func(ctx context.Context) error {
		length := in.randomLength()
		if t == rig.Silent && links == toHub && !in.hadLongSilence {
			in.hadLongSilence = true // Even a short run has a link that both ends give up.
			length = longPause
		}
		first := in.rand.IntN(len(wires))

		ctx, cancel := context.WithTimeoutCause(ctx, patience, errors.New("the "+links+" carry no traffic"))
		defer cancel()
		for i := first; ctx.Err() == nil; i++ {
			endFault := in.beginFault(troubleKind(t, links))
			felt, endTrouble := wires[i%len(wires)].Begin(t)
			if !pollFor(ctx, 200*time.Millisecond, felt) {
				endTrouble()
				continue
			}
			in.background.Go(func() error {
				defer endFault()
				defer endTrouble()
				return retry.Sleep(context.WithoutCancel(ctx), length)
			})
			return nil
		}
		return context.Cause(ctx)
	}
}

// pollFor reports whether done has reported true within the limit.
func pollFor(ctx context.Context, limit time.Duration, done func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	return pollUntil(ctx, done) == nil
}
