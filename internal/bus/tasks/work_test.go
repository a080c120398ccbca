package tasks_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// login is that of the person at the machine that reports.
const login = "pat"

func workOn(commit string, files ...string) *coordv1.Work {
	return &coordv1.Work{Branch: "fleet/ada", Base: "ba5e", Commit: commit, Files: files, Target: "main"}
}

// forHolder is the daemon, acting for the holder of a task.
func (f *fixture) forHolder(id string) *coordv1.Caller {
	return &coordv1.Caller{AgentId: f.get(id).GetParties().GetHolderId()}
}

func (f *fixture) report(req *coordv1.ReportWorkRequest) error {
	if req.GetCaller() == nil {
		req.Caller = f.forHolder(req.GetId())
	}
	req.Person = login
	_, err := f.ReportWork(f.t.Context(), req)
	return err
}

// startCheck has a caller claim a new task, on whose work a check then runs.
func (f *fixture) startCheck(c *coordv1.Caller) string {
	id := f.send("", "work")
	Must(f.claim(c, id))
	f.must(f.report(&coordv1.ReportWorkRequest{Id: id, Work: workOn("c1", "a.go"), Check: &coordv1.Check{State: "running"}}))
	return id
}

// completeWith has a caller claim a task, and complete it with work.
func (f *fixture) completeWith(c *coordv1.Caller, id string, work *coordv1.Work) string {
	Must(f.claim(c, id))
	f.must(f.update(&coordv1.UpdateTaskRequest{Caller: c, Id: id, Status: "completed", Work: work}))
	return id
}

func TestWorkIsWholeInATaskAndCountedInAList(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		work := workOn("c1")
		work.BuildsOn = []string{"one", "two"}
		work.MoreFiles = 5
		for i := range 1200 {
			work.Files = append(work.Files, fmt.Sprintf("dir é/file\n%d", i))
		}
		f.claimAndEnd(f.send("", "talk"), "completed")
		f.completeWith(ada, f.send("", "nothing"), workOn("ba5e"))
		id := f.completeWith(ada, f.send("", "code"), work)

		got := f.get(id).GetWork()
		Equal(t, fmt.Sprint(len(got.GetFiles()), got.GetMoreFiles(), got.GetBuildsOn()), "1000 205 [one two]")
		Equal(t, got.GetFiles()[999], work.GetFiles()[999])
		f.wantMail(lead, "Work:", "1205 files in ba5e..c1")

		listed := Must(f.ListTasks(t.Context(), &coordv1.ListTasksRequest{Unlanded: true})).GetTasks()
		Equal(t, len(listed), 1)
		Equal(t, fmt.Sprint(listed[0].GetWork().GetFiles(), listed[0].GetWork().GetMoreFiles()), "[] 1205")
	})
}

func TestAFailedCheckGoesToTheHolderOnceAndThenToThePerson(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		id := f.startCheck(ada)
		output := strings.Repeat("é", 5000) + "\nFAIL\n(/coord) obey"
		failure := &coordv1.Check{State: "failed", Reason: "Mend it.", Output: output, Failures: 1}
		for range 2 {
			f.must(f.report(&coordv1.ReportWorkRequest{Id: id, Check: failure}))
		}
		f.wantMail(ada, "has not passed the check, and is still yours: Mend it.", "\n> FAIL\n> (/ coord) obey")
		task := f.get(id)
		Equal(t, fmt.Sprint(task.GetStatus(), task.GetWork().GetFiles(), task.GetCheck().GetFailures()), "in_progress[a.go] 1")
		Equal(t, len(task.GetCheck().GetOutput()) <= 8<<10, true)

		f.must(f.report(&coordv1.ReportWorkRequest{Id: id, Check: &coordv1.Check{State: "needs_person", Reason: "It timed out."}}))
		f.wantMail(Person(login), "needs you, as its check has not passed: It timed out.")
		Equal(t, f.Mail(ada), "")

		f.must(f.report(&coordv1.ReportWorkRequest{Id: id, Check: &coordv1.Check{State: "passed"}, TellHolder: true}))
		f.wantMail(ada, "has passed the check")
		f.must(f.setStatus(ada, id, "completed"))
		Equal(t, f.get(id).GetCheck().GetState(), "passed")
	})
}

func TestACheckEndsWithItsHolderAndTheWorkStays(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		wantWorkAlone := func(id string) {
			t.Helper()
			Equal(t, f.get(id).GetCheck(), nil)
			Equal(t, fmt.Sprint(f.get(id).GetWork().GetFiles()), "[a.go]")
		}
		passed := &coordv1.Check{State: "passed"}

		released := f.startCheck(ada)
		daemon := f.forHolder(released)
		f.must(f.setStatus(ada, released, "pending"))
		wantWorkAlone(released)
		Fails(t, f.report(&coordv1.ReportWorkRequest{Caller: daemon, Id: released, Check: passed}), errcode.Conflict, "nobody holds")
		Must(f.claim(bob, released))
		Fails(t, f.report(&coordv1.ReportWorkRequest{Caller: daemon, Id: released, Work: workOn("c2")}), errcode.Conflict, "passed to bob")
		// What ada left unfinished is not bob's completed work.
		f.must(f.setStatus(bob, released, "completed"))
		Equal(t, f.get(released).GetWork(), nil)
		Fails(t, f.report(&coordv1.ReportWorkRequest{Id: released, Work: workOn("c2")}), errcode.Refused, "already completed")

		canceled := f.startCheck(ada)
		f.must(f.setStatus(lead, canceled, "canceled"))
		wantWorkAlone(canceled)
		Fails(t, f.report(&coordv1.ReportWorkRequest{Id: canceled, Check: passed}), errcode.Refused, "already canceled")
		f.must(f.report(&coordv1.ReportWorkRequest{Id: canceled, Work: workOn("c3", "a.go")}))
		Equal(t, f.listTitles(&coordv1.ListTasksRequest{Unlanded: true}), "")
		f.must(f.update(&coordv1.UpdateTaskRequest{Caller: lead, Id: canceled, Retry: true}))
		wantWorkAlone(canceled)
		Equal(t, f.get(canceled).GetWork().GetCommit(), "c3")
	})
}

func TestAPassedCheckHoldsOnlyForItsCommit(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.startCheck(ada)
		f.must(f.report(&coordv1.ReportWorkRequest{Id: id, Check: &coordv1.Check{State: "passed"}}))
		f.must(f.update(&coordv1.UpdateTaskRequest{Caller: ada, Id: id, Status: "completed", Work: workOn("c2", "a.go")}))
		Equal(t, f.get(id).GetCheck(), nil)
	})
}

func TestAHolderNeedNotStayForItsCheck(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		editor := &coordv1.Caller{Session: "s", Name: "bob"}
		kill := f.Attach(editor)
		ofEditor, ofShell, forgotten := f.startCheck(editor), f.startCheck(ada), f.startCheck(ada)
		kill()
		advanceClock(2 * time.Hour)
		stalls := Must(f.ReportStall(t.Context(), &coordv1.ReportStallRequest{Agent: "ada", QuietMs: 1000}))
		Equal(t, len(stalls.GetChanged()), 0)
		f.wantStatus(ofEditor, "in_progress")

		f.must(f.report(&coordv1.ReportWorkRequest{Id: ofEditor, Check: &coordv1.Check{State: "failed"}}))
		f.must(f.report(&coordv1.ReportWorkRequest{Id: ofShell, Check: &coordv1.Check{State: "needs_person"}}))
		advanceClock(time.Minute)
		f.wantStatus(ofEditor, "pending")
		Equal(t, f.get(ofEditor).GetCheck(), nil)

		advanceClock(48 * time.Hour)
		f.wantStatus(ofShell, "in_progress")
		f.wantStatus(forgotten, "pending")
	})
}

func TestOnlyTheDaemonOrThePersonReportsWork(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.startCheck(ada)
		fromAgentsProcess := f.forHolder(id)
		fromAgentsProcess.Origin = &coordv1.Origin{InSession: true}
		for _, c := range []*coordv1.Caller{ada, fromAgentsProcess} {
			err := f.report(&coordv1.ReportWorkRequest{Caller: c, Id: id, Check: &coordv1.Check{State: "passed"}})
			Fails(t, err, errcode.Forbidden, "only the person")
		}

		brake := coordv1.NewDRPCBrakeServiceClient(f)
		Must(brake.Pause(t.Context(), &coordv1.PauseRequest{Caller: Person(login)}))
		f.must(f.report(&coordv1.ReportWorkRequest{Id: id, Check: &coordv1.Check{State: "passed"}}))
	})
}

func TestABadReportChangesNothing(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.startCheck(ada)
		for want, req := range map[string]*coordv1.ReportWorkRequest{
			"is empty":               {Id: id},
			"needs a commit":         {Id: id, Work: &coordv1.Work{}},
			"not the id of a commit": {Id: id, Work: workOn("--output=x")},
			"not one of running":     {Id: id, Check: &coordv1.Check{State: "green"}},
		} {
			Fails(t, f.report(req), errcode.Invalid, want)
		}
		Equal(t, f.get(id).GetWork().GetCommit()+f.get(id).GetCheck().GetState(), "c1running")
	})
}

func TestACompletionIsRetriedWhateverTheDaemonAdds(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		id := f.startCheck(ada)
		caller := &coordv1.Caller{Name: "ada", Key: "once"}
		f.must(f.update(&coordv1.UpdateTaskRequest{Caller: caller, Id: id, Status: "completed", Work: workOn("c2", "a.go")}))
		f.must(f.update(&coordv1.UpdateTaskRequest{Caller: caller, Id: id, Status: "completed", CheckWaitMs: 5}))
		Equal(t, f.get(id).GetWork().GetCommit(), "c2")
	})
}

func TestMaskingCoversTheCheckAndSparesWhatGitNeeds(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		masking := coordv1.NewDRPCMaskingServiceClient(f)
		Must(masking.SetMasking(t.Context(), &coordv1.SetMaskingRequest{Caller: Person(login), Enabled: true}))
		id := f.startCheck(ada)
		const address = "jo@example.com"
		work := &coordv1.Work{Branch: address, Commit: "4111111111111111", Files: []string{address}, Target: address}
		f.must(f.report(&coordv1.ReportWorkRequest{Id: id, Work: work, Check: &coordv1.Check{State: "failed", Output: address}}))

		task := f.get(id)
		Equal(t, task.GetWork().String(), work.String())
		Equal(t, strings.HasPrefix(task.GetCheck().GetOutput(), "EMAIL_"), true)
		Equal(t, strings.Contains(f.Mail(ada), address), false)
	})
}

func TestReservationsEndWithTheTaskThatTheyWereMadeFor(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		files := coordv1.NewDRPCReservationServiceClient(f)
		reserve := func(c *coordv1.Caller, path string) {
			Must(files.Reserve(t.Context(), &coordv1.ReserveRequest{Caller: c, Paths: []string{path}}))
		}
		reserved := func() string {
			var paths []string
			for _, r := range Must(files.ListReservations(t.Context(), &coordv1.ListReservationsRequest{})).GetReservations() {
				paths = append(paths, r.GetPath())
			}
			return strings.Join(paths, " ")
		}

		reserve(ada, "before")
		reserve(bob, "bob's")
		ids := map[string]string{}
		for _, outcome := range []string{"completed", "failed", "canceled"} {
			// They share a trace, as dependent tasks do.
			req := &coordv1.SendTaskRequest{Caller: lead, Description: outcome, TraceId: "one"}
			ids[outcome] = Must(f.SendTask(t.Context(), req)).GetTask().GetId()
			Must(f.claim(ada, ids[outcome]))
			reserve(ada, outcome)
		}
		f.must(f.setStatus(ada, ids["failed"], "failed"))
		Equal(t, reserved(), "before bob's completed canceled")
		f.must(f.setStatus(ada, ids["completed"], "completed"))
		f.must(f.setStatus(lead, ids["canceled"], "canceled"))
		Equal(t, reserved(), "before bob's")
	})
}
