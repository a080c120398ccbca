package tasks_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// startClaim starts a claim that waits. The channel gets the title of its task, or its error.
func (f *fixture) startClaim(ctx context.Context, c *coordv1.Caller) <-chan string {
	got := make(chan string, 1)
	go func() {
		resp, err := f.ClaimTask(ctx, &coordv1.ClaimTaskRequest{Caller: c, WaitMs: time.Hour.Milliseconds()})
		if err != nil {
			got <- err.Error()
			return
		}
		got <- resp.GetTask().GetTitle()
	}()
	return got
}

// parkClaim is [fixture.startClaim] on fake time. It returns once the claim waits.
func (f *fixture) parkClaim(ctx context.Context, c *coordv1.Caller) <-chan string {
	defer synctest.Wait()
	return f.startClaim(ctx, c)
}

// wantAtOnce checks on fake time that a claim has got a task, with no time passing.
func (f *fixture) wantAtOnce(claim <-chan string, title string) {
	f.t.Helper()
	synctest.Wait()
	select {
	case got := <-claim:
		bustest.Equal(f.t, got, title)
	default:
		f.t.Errorf("the claim still waits, want %q", title)
	}
}

func TestATaskGoesToTheClaimThatHasWaitedLongest(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		var claims []<-chan string
		for i := range 5 {
			claims = append(claims, f.parkClaim(t.Context(), bustest.As(fmt.Sprint("worker", i))))
		}
		for i, claim := range claims {
			f.send("", fmt.Sprint("task ", i))
			f.wantAtOnce(claim, fmt.Sprint("task ", i))
		}
	})
}

func TestATaskPassesOverClaimsThatCannotTakeIt(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		ctx, cancel := context.WithCancel(t.Context())
		f.parkClaim(ctx, f.Join("canceled", "dev"))
		paused := f.parkClaim(t.Context(), f.Join("paused", "dev"))
		f.parkClaim(t.Context(), f.Join("moved", "dev"))
		f.parkClaim(t.Context(), f.Join("other", "qa"))
		last := f.parkClaim(t.Context(), f.Join("last", "dev"))

		cancel()
		bustest.Must(coordv1.NewDRPCBrakeServiceClient(f.Bus).Pause(t.Context(), &coordv1.PauseRequest{Caller: lead, Name: "paused"}))
		f.Join("moved", "qa")
		synctest.Wait()
		if len(paused) == 0 {
			t.Error("the claim of a paused agent still waits")
		}

		f.send("dev", "build")
		f.wantAtOnce(last, "build")
	})
}

func TestAClaimThatTakesAnotherTaskLeavesItsTurnToTheNext(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		first := f.parkClaim(t.Context(), f.Join("first", "dev"))
		second := f.parkClaim(t.Context(), f.Join("second", "qa"))

		// Both become ready in one commit. The one for anyone wakes the first claim, which prefers the other.
		gate := f.send("ada", "gate")
		f.send("", "for anyone", gate)
		urgent := &coordv1.SendTaskRequest{Caller: lead, Target: "dev", Description: "urgent", Priority: "high", DependsOn: []string{gate}}
		bustest.Must(f.SendTask(t.Context(), urgent))
		f.claimAndEnd(gate, "completed")

		f.wantAtOnce(first, "urgent")
		f.wantAtOnce(second, "for anyone")
	})
}

func TestAWaitingClaimFollowsItsAgentToANewRoleOrName(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		f.send("dev", "for the role")
		claim := f.parkClaim(t.Context(), f.Join("ada", ""))
		f.Join("ada", "dev")
		f.wantAtOnce(claim, "for the role")

		f.send("eve", "for the name")
		claim = f.parkClaim(t.Context(), ada)
		bustest.Must(f.Agents.Rename(t.Context(), &coordv1.RenameRequest{Caller: ada, NewName: "eve"}))
		f.wantAtOnce(claim, "for the name")
	})
}

func TestClaimsOnTwoReplicasTakeEveryTask(t *testing.T) {
	t.Parallel()
	url := storetest.PostgresURL(t)
	replicas := []*fixture{
		newFixture(t, bustest.Start(t, storetest.OpenPostgres(t, url))),
		newFixture(t, bustest.Start(t, storetest.OpenPostgres(t, url))),
	}
	const tasks = 20
	var claims []<-chan string
	for i := range tasks {
		claims = append(claims, replicas[i%2].startClaim(t.Context(), bustest.As(fmt.Sprint("worker", i))))
	}

	// Half become ready in one commit, of which the other replica hears once.
	gate := replicas[0].send("ada", "gate")
	unclaimed := map[string]bool{}
	for i := range tasks {
		title := fmt.Sprint("task ", i)
		unclaimed[title] = true
		replicas[0].send("", title, []string{gate}[:i%2]...)
	}
	replicas[0].claimAndEnd(gate, "completed")

	for _, claim := range claims {
		delete(unclaimed, <-claim)
	}
	bustest.Equal(t, len(unclaimed), 0)
}

func TestOnlyATaskThatNoWaitingClaimTakesIsAnnounced(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		waiter := f.Join("waiter", "dev")
		f.Join("bob", "dev")
		claim := f.parkClaim(t.Context(), waiter)
		f.send("dev", "taken")
		f.wantAtOnce(claim, "taken")
		bustest.Equal(t, f.Mail(bob), "")

		gate := f.send("ada", "gate")
		f.send("dev", "first", gate)
		f.send("dev", "second", gate)
		claim = f.parkClaim(t.Context(), waiter)
		f.claimAndEnd(gate, "completed")
		f.wantAtOnce(claim, "first")
		f.wantMail(bob, "is ready", "(second)")
	})
}
