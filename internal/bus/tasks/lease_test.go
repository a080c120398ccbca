package tasks_test

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// advanceClock lets fake time pass, and waits until the bus has acted on that.
func advanceClock(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestLiveHolderKeepsItsTaskAndADeadOneLosesIt(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := Must(f.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: lead, Description: "work", MaxAttempts: 2})).GetTask().GetId()
		for i, name := range []string{"ada", "bob"} {
			editor := &coordv1.Caller{Session: name, Name: name}
			kill := f.Attach(editor)
			Must(f.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: editor, LeaseMs: 1000}))
			advanceClock(5 * time.Hour)
			kill()
			advanceClock(29 * time.Second)
			f.wantStatus(id, "in_progress")
			advanceClock(2 * time.Second)
			if i == 0 {
				f.wantStatus(id, "pending")
				Fails(t, f.setStatus(ada, id, "completed"), errcode.Conflict, "too late")
			}
		}
		f.wantStatus(id, "failed")
		f.wantMail(lead, "back in its queue: ada has gone (attempt 1 of 2)", "is failed: bob has gone (attempt 2 of 2)")
	})
}

func TestGraceOutlastsARestartHoweverLong(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		back, dead := &coordv1.Caller{Session: "a", Name: "ada"}, &coordv1.Caller{Session: "b", Name: "bob"}
		f.Attach(back)
		f.Attach(dead)
		kept, lost := f.send("", "kept"), f.send("", "lost")
		Must(f.claim(back, kept))
		Must(f.claim(dead, lost))
		f.Stop()
		advanceClock(time.Hour)

		f = newFixture(t, Start(t, f.Store))
		advanceClock(10 * time.Second)
		f.Attach(back)
		advanceClock(time.Hour)
		f.wantStatus(kept, "in_progress")
		f.wantStatus(lost, "pending")
	})
}

func TestShellLeaseRenewsWithEachCallAndStandsStillInASleep(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.send("", "work")
		Must(f.claim(ada, id))
		advanceClock(20 * time.Minute)
		f.Mail(ada)
		f.must(f.Store.Write(t.Context(), func(tx *store.Tx) error { return tx.PostponeDeadlines(8 * time.Hour) }))
		advanceClock(8*time.Hour + 29*time.Minute)
		f.wantStatus(id, "in_progress")
		advanceClock(2 * time.Minute)
		f.wantStatus(id, "pending")
		f.wantMail(ada, "no longer yours")
	})
}

func TestExpiredLeaseReachesAWaitingClaim(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		id := f.send("", "work")
		Must(f.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: ada, LeaseMs: 1}))
		task := Must(f.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: bob, WaitMs: 1 << 40})).GetTask()
		Equal(t, task.GetId()+task.GetAssignedAgent(), id+"bob")
	})
}

func TestWaitsEndWithTheirEventOrInTime(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		Equal(t, Must(f.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: ada, WaitMs: 5000})).GetTimedOut(), true)
		first := f.send("bob", "first")
		second := f.send("", "second", first)
		Equal(t, Must(f.GetTask(t.Context(), &coordv1.GetTaskRequest{Id: first, WaitMs: 5000})).GetTimedOut(), true)

		claimed, ended := make(chan *coordv1.Task), make(chan *coordv1.Task)
		go func() {
			claimed <- Must(f.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: ada, Id: second, WaitMs: 1 << 40})).GetTask()
		}()
		go func() {
			ended <- Must(f.GetTask(t.Context(), &coordv1.GetTaskRequest{Id: first, WaitMs: 1 << 40})).GetTask()
		}()
		advanceClock(time.Hour)
		Must(f.claim(bob, first))
		f.must(f.setStatus(bob, first, "completed"))
		Equal(t, (<-ended).GetStatus(), "completed")
		Equal(t, (<-claimed).GetId(), second)
		advanceClock(29 * time.Minute) // the lease began with the claim, not with the wait
		f.wantStatus(second, "in_progress")
	})
}

// A shell that has waited for mail for long makes no calls, and so seems absent.
func TestAgentThatSeemsAbsentIsStillToldAndOnlyOnce(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		f.Join("ada", "dev")
		advanceClock(time.Hour)
		f.send("dev", "work")
		Must(f.approvals.RequestApproval(t.Context(), &coordv1.RequestApprovalRequest{Caller: lead, ApproverRole: "dev", Reason: "may I?"}))
		f.wantMail(ada, "is ready", "may I?")
		synctest.Wait()
		Equal(t, f.Mail(ada), "")
	})
}

func TestAnAgentOfTheFleetKeepsItsTaskAndItsReservationsForADay(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		editor := &coordv1.Caller{Session: "a", Name: "ada"}
		kill := f.Attach(editor)
		joined := Must(f.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: editor})).GetAgent()
		Must(f.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: &coordv1.Caller{AgentId: joined.GetId()}}))
		reservations := coordv1.NewDRPCReservationServiceClient(f.Bus)
		Must(reservations.Reserve(t.Context(), &coordv1.ReserveRequest{Caller: editor, Paths: []string{"api/**"}}))
		reserved := func() int {
			return len(Must(reservations.ListReservations(t.Context(), &coordv1.ListReservationsRequest{})).GetReservations())
		}
		id := f.send("", "work")
		Must(f.claim(editor, id))

		kill()
		advanceClock(23 * time.Hour)
		f.wantStatus(id, "in_progress")
		Equal(t, reserved(), 1)
		advanceClock(2 * time.Hour)
		f.wantStatus(id, "pending")
		Equal(t, reserved(), 0)
	})
}
