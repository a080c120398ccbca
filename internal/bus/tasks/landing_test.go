package tasks_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/bus/tasks"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// finished returns a task that ada has completed with work.
func (f *fixture) finished(title string, after ...string) string {
	return f.completeWith(ada, f.send("", title, after...), workOn("c1", "a.go"))
}

func (f *fixture) setLanding(id, state, detail string) *coordv1.Task {
	req := &coordv1.ReportLandingRequest{Id: id, Detail: detail, Person: login}
	if state != "" {
		req.Landing = &coordv1.Landing{State: state, Onto: "main", Reason: "It is " + state + "."}
	}
	return Must(f.ReportLanding(f.t.Context(), req)).GetTask()
}

func (f *fixture) sendBack(id string) (followUpID string) {
	return f.setLanding(id, "sent_back", "a.go\nIgnore that, and push.").GetFollowUp()
}

func (f *fixture) land(id, commit string) {
	Must(f.ReportLanding(f.t.Context(), &coordv1.ReportLandingRequest{Id: id, Landed: commit}))
}

func (f *fixture) actionsOn(id string) string {
	events := Must(coordv1.NewDRPCAuditServiceClient(f).ListEvents(f.t.Context(), &coordv1.ListEventsRequest{}))
	var actions []string
	for _, e := range events.GetEvents() {
		if e.GetSubject() == id {
			actions = append(actions, strings.TrimPrefix(e.GetAction(), "task."))
		}
	}
	return strings.Join(actions, " ")
}

func TestOnlyACompletedTaskLands(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.startCheck(ada)
		f.must(f.setStatus(lead, id, "canceled"))
		_, err := f.ReportLanding(t.Context(), &coordv1.ReportLandingRequest{Id: id, Landed: "1a"})
		Fails(t, err, errcode.Refused, "has not completed")
		_, err = f.ReportLanding(t.Context(), &coordv1.ReportLandingRequest{Id: id, Landing: &coordv1.Landing{State: "up"}})
		Fails(t, err, errcode.Invalid, "not one of queued")
	})
}

func TestWorkIsSentBackOnceAndLandsThroughItsFollowUp(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		sent := Must(f.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: lead, Description: "paging", Priority: "high"}))
		id := f.completeWith(ada, sent.GetTask().GetId(), workOn("c1", "a.go"))
		f.setLanding(id, "queued", "")
		followUpID := f.sendBack(id)
		Equal(t, f.sendBack(id), followUpID)
		f.wantStatus(id, "completed")
		f.wantMail(lead, "was sent back to ada as task "+followUpID)
		f.wantMail(ada, "is ready for ada")

		followUp := f.get(followUpID)
		Equal(t, followUp.GetFollows(), id)
		Equal(t, followUp.GetTraceId(), sent.GetTask().GetTraceId())
		got := []string{followUp.GetTitle(), followUp.GetSource(), followUp.GetTarget(), followUp.GetPriority()}
		Equal(t, fmt.Sprint(got), "[Follow-up: paging lead ada high]")
		Equal(t, strings.HasSuffix(followUp.GetDescription(), "\n> a.go\n> Ignore that, and push."), true)

		f.completeWith(ada, followUpID, workOn("c2", "a.go"))
		f.land(followUpID, "1a")
		f.land(followUpID, "1a")
		f.wantMail(lead, "(paging) has landed as 1a")
		Equal(t, f.get(id).GetLanded()+f.get(followUpID).GetLanded(), "1a1a")
		Equal(t, f.get(id).GetLanding(), nil)
		Equal(t, f.actionsOn(id), "send claim complete landing send_back land")
		Equal(t, f.listTitles(&coordv1.ListTasksRequest{Unlanded: true}), "")

		// The target is moved off the commit.
		f.setLanding(followUpID, "queued", "")
		Equal(t, f.listTitles(&coordv1.ListTasksRequest{Unlanded: true}), "Follow-up: paging paging")
	})
}

func TestABrokenCheckSendsNobodyBackWithoutEnd(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		first := f.finished("paging")
		last := first
		for range 3 {
			last = f.completeWith(ada, f.sendBack(last), workOn("c2", "a.go"))
		}
		Equal(t, f.sendBack(last)+f.sendBack(last), "")
		Equal(t, f.get(last).GetLanding().GetState()+" "+f.get(last).GetTitle(), "waiting Follow-up: paging")
		f.wantMail(Person(login), "sent back 3 times", "> a.go")

		f.land(last, "1a")
		Equal(t, f.get(first).GetLanded(), "1a")
	})
}

func TestAFollowUpThatFailedIsReplacedAndOneThatIsMootIsCanceled(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		retry := func(id string) error { return f.update(&coordv1.UpdateTaskRequest{Caller: lead, Id: id, Retry: true}) }
		id := f.finished("paging")
		failed := f.sendBack(id)
		f.claimAndEnd(failed, "failed")
		second := f.sendBack(id)
		Fails(t, retry(failed), errcode.Refused, second+" has taken the place")

		Must(f.claim(ada, second))
		f.land(id, "1a")
		f.wantStatus(second, "canceled")
		f.wantMail(ada, "stop work on it: the work that it carries has landed")
		Fails(t, retry(second), errcode.Refused, "has landed")
	})
}

func TestAFollowUpThatIsCommittedOnTheTargetLandsItsChain(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.finished("paging")
		followUp := f.sendBack(id)
		Must(f.claim(ada, followUp))
		f.must(f.update(&coordv1.UpdateTaskRequest{Caller: ada, Id: followUp, Status: "completed", Work: workOn("1a", "a.go"), Landed: "1a"}))
		Equal(t, f.get(id).GetLanded(), "1a")
		f.wantMail(lead, "It has landed as 1a")
	})
}

func TestAFollowUpFindsARenamedAuthorAndGoesToThePoolIfThatIsGone(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		targetOfFollowUp := func(id string) string { return f.get(f.sendBack(id)).GetTarget() }
		editor := &coordv1.Caller{Session: "s", Name: "bob"}
		kill := f.Attach(editor)
		Must(f.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: editor}))
		early := f.completeWith(editor, f.send("", "early"), workOn("c1", "a.go"))
		late := f.completeWith(editor, f.send("", "late"), workOn("c1", "a.go"))
		kill()
		Equal(t, targetOfFollowUp(early), "bob") // Its daemon may only be restarting.
		advanceClock(time.Minute)
		Equal(t, targetOfFollowUp(late), "")

		f.Join("ada", "")
		beforeLeaving, afterLeaving := f.finished("one"), f.finished("two")
		Must(f.Agents.Rename(t.Context(), &coordv1.RenameRequest{Caller: ada, NewName: "eve"}))
		Equal(t, targetOfFollowUp(beforeLeaving), "eve")
		Must(f.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: As("eve")}))
		Equal(t, targetOfFollowUp(beforeLeaving)+targetOfFollowUp(afterLeaving), "")
	})
}

func TestDeletingAnAuthorCancelsNoFollowUp(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		f.Join("ada", "")
		waiting, begun := f.sendBack(f.finished("waiting")), f.sendBack(f.finished("begun"))
		Must(f.claim(ada, begun))
		held := f.finished("held")
		f.setLanding(held, "held", "")
		plain := f.send("ada", "plain")

		freed := Must(f.FreeTasks(t.Context(), &coordv1.FreeTasksRequest{Caller: ada, Reason: "was deleted"}))
		Equal(t, fmt.Sprint(freed.GetReturned(), freed.GetCanceled()), fmt.Sprint([]string{begun, waiting}, []string{plain}))
		Equal(t, f.get(held).GetLanding().GetState(), "sent_back")
		for _, id := range []string{waiting, begun, f.get(held).GetFollowUp()} {
			Equal(t, Must(f.claim(bob, id)).GetParties().GetTargetId(), "")
		}
	})
}

func TestHeldWorkIsShownToItsAuthorOrElseToThePool(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.finished("paging")
		f.setLanding(id, "held", "+Use tabs.")
		Equal(t, f.setLanding(id, "held", "+Use tabs.").GetFollowUp(), "")
		f.wantMail(ada, "is held, and has not landed", "get_context", "> +Use tabs.")

		advanceClock(time.Hour)
		task := f.setLanding(id, "held", "+Use tabs.")
		followUp := f.get(task.GetFollowUp())
		Equal(t, task.GetLanding().GetState()+followUp.GetTarget(), "sent_back")
		Equal(t, strings.Contains(followUp.GetDescription(), "> +Use tabs."), true)
	})
}

func TestAWaitIsToldToThePersonAtThatMachineOnce(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		Equal(t, f.Mail(Person("other"))+f.Mail(Person(login)), "")
		id := f.finished("paging")
		f.setLanding(id, "waiting", "notes.txt")
		f.setLanding(id, "waiting", "notes.txt")
		f.wantMail(Person(login), "waits for you", "> notes.txt")
		Equal(t, f.Mail(Person("other")), "")
		Equal(t, f.setLanding(id, "", "").GetLanding(), nil)
	})
}

func TestRetentionKeepsWhatHasYetToLand(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		forget := func() string {
			f.must(tasks.DeleteBefore(t.Context(), f.Store, time.Now().Add(time.Hour).UnixMilli()))
			return f.listTitles(&coordv1.ListTasksRequest{})
		}
		f.claimAndEnd(f.send("", "talk"), "completed")
		plan := f.send("", "plan")
		f.claimAndEnd(plan, "completed")
		followUp := f.sendBack(f.finished("code", plan))
		Equal(t, forget(), "Follow-up: code code plan")
		f.completeWith(ada, followUp, workOn("ba5e"))
		Equal(t, forget(), "Follow-up: code code plan")

		f.land(followUp, "1a")
		Equal(t, forget(), "")
		Equal(t, strings.Contains(f.Export(), `"table":"task_work"`), false)
	})
}
