package tasks_test

import (
	"strings"
	"testing"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (f *fixture) reassign(c *coordv1.Caller, id, target string) error {
	return f.update(&coordv1.UpdateTaskRequest{Caller: c, Id: id, Target: target})
}

func TestAPendingTaskMovesToAnotherQueue(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		f.Join("ada", "")
		f.Join("bob", "reviewer")
		id := f.send("ada", "paging")

		f.must(f.reassign(Person("pat"), id, "reviewer"))

		Equal(t, f.get(id).GetTarget(), "reviewer")
		f.wantMail(bob, "is ready for reviewer")
		f.wantMail(lead, "was given to reviewer by pat")
		Equal(t, Must(f.claim(ada, "")), nil)
		Equal(t, Must(f.claim(bob, "")).GetId(), id)
		Equal(t, f.actionsOn(id), "send reassign claim")
	})
}

func TestAHeldTaskIsReassignedOnlyByForce(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		f.Join("ada", "")
		f.Join("bob", "")
		id := f.send("ada", "paging")
		Must(f.claim(ada, id))
		Fails(t, f.reassign(lead, id, "bob"), errcode.Forbidden, "held by ada")
		Fails(t, f.reassign(ada, id, "bob"), errcode.Forbidden, "lead's to manage")

		forced := &coordv1.UpdateTaskRequest{Caller: lead, Id: id, Target: "ada", Force: true}
		Fails(t, f.update(forced), errcode.Refused, "ada holds task")
		forced.Target = "bob"
		f.must(f.update(forced))

		f.wantStatus(id, "pending")
		Equal(t, f.get(id).GetAttempts(), 0)
		f.wantMail(ada, "was taken from you by lead")
		f.wantMail(bob, "is ready for bob")
		Fails(t, f.setStatus(ada, id, "completed"), errcode.Conflict, "too late")
	})
}

func TestAReassignedTaskStillWaitsForItsDependencies(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		f.Join("bob", "")
		first := f.send("", "schema")
		second := f.send("", "migration", first)

		f.must(f.reassign(lead, second, "bob"))

		f.wantStatus(second, "blocked")
		Equal(t, f.Mail(bob), "")
		f.claimAndEnd(first, "completed")
		f.wantMail(bob, "is ready for bob")
	})
}

func TestWhatCannotBeReassigned(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.send("", "paging")
		Fails(t, f.reassign(lead, id, "Anyone"), errcode.Refused, "is for anyone already")
		Fails(t, f.reassign(bob, id, "bob"), errcode.Forbidden, "lead's to manage")
		Fails(t, f.reassign(lead, id, " "), errcode.Invalid, "target")
		withStatus := &coordv1.UpdateTaskRequest{Caller: lead, Id: id, Target: "bob", Status: "canceled"}
		Fails(t, f.update(withStatus), errcode.Invalid, "goes with no status")

		f.must(f.setStatus(lead, id, "canceled"))
		Fails(t, f.reassign(lead, id, "bob"), errcode.Refused, "canceled")
	})
}

func TestReassigningSaysIfNobodyWillTakeTheTask(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		req := &coordv1.UpdateTaskRequest{Caller: lead, Id: f.send("", "paging"), Target: "nobody"}
		if why := Must(f.UpdateTask(t.Context(), req)).GetTask().GetUnclaimable(); !strings.Contains(why, "nobody") {
			t.Errorf("the reason is %q", why)
		}
	})
}
