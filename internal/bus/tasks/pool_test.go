package tasks_test

import (
	"strings"
	"testing"
	"time"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/text/troublekind"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// joinFleet registers an agent as the fleet does, and returns the fleet's caller for it.
func (f *fixture) joinFleet(name, role, project string) *coordv1.Caller {
	id := f.idOf(f.Join(name, ""))
	register := &coordv1.RegisterRequest{Caller: &coordv1.Caller{AgentId: id}, Role: role, Project: project}
	Must(f.Agents.Register(f.t.Context(), register))
	return &coordv1.Caller{AgentId: id}
}

// titlesOf returns the titles of the tasks that a watch of the pool shows next.
func (f *fixture) titlesOf(stream coordv1.DRPCTaskService_WatchPoolTasksClient) string {
	var titles []string
	for _, id := range Must(stream.Recv()).GetIds() {
		titles = append(titles, f.get(id).GetTitle())
	}
	return strings.Join(titles, " ")
}

// poolOf returns the titles of the tasks that fit an agent now.
func (f *fixture) poolOf(req *coordv1.WatchPoolTasksRequest) string {
	stream := Must(f.WatchPoolTasks(f.t.Context(), req))
	defer stream.Close()
	return f.titlesOf(stream)
}

func watchFor(c *coordv1.Caller) *coordv1.WatchPoolTasksRequest {
	return &coordv1.WatchPoolTasksRequest{AgentId: c.GetAgentId()}
}

func (f *fixture) wantUnclaimable(id, text string) {
	f.t.Helper()
	got := f.get(id).GetUnclaimable()
	if !strings.Contains(got, text) || (text == "") != (got == "") {
		f.t.Errorf("the task is unclaimable as %q, want %q", got, text)
	}
}

func TestAWatchOfThePoolShowsWhatFitsInTheOrderOfClaims(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		worker := f.joinFleet("ada", "dev", "")
		f.send("ada", "named")
		f.send("reviewer", "review")
		Must(f.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: ada, Description: "own"}))
		first := f.send("", "first")
		f.send("dev", "second", first)
		stream := Must(f.WatchPoolTasks(t.Context(), watchFor(worker)))
		Equal(t, f.titlesOf(stream), "first")

		Must(f.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: lead, Target: "dev", Description: "urgent", Priority: "high"}))
		Equal(t, f.titlesOf(stream), "urgent first")
		Equal(t, f.poolOf(&coordv1.WatchPoolTasksRequest{AgentId: worker.GetAgentId(), Leads: true}), "urgent")
		Must(f.claim(bob, first))
		Equal(t, f.titlesOf(stream), "urgent")
		f.must(f.setStatus(bob, first, "completed"))
		Equal(t, f.titlesOf(stream), "urgent second")
		Equal(t, f.Mail(ada), "")
	})
}

func TestATaskIsNotOfferedToThoseWhoGaveItBackUntilItChanges(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		forAda := f.joinFleet("ada", "dev", "")
		forBob := f.joinFleet("bob", "dev", "")
		id := f.send("dev", "hard")
		for range 12 {
			f.claimAndEnd(f.send("dev", "more"), "pending")
		}
		f.send("dev", "last")

		// The fleet gives a task back for an agent that is stopped, which is no refusal.
		Must(f.claim(ada, id))
		f.must(f.setStatus(forAda, id, "pending"))
		Equal(t, f.poolOf(watchFor(forAda)), "hard last")

		f.claimAndEnd(id, "pending")
		Equal(t, f.poolOf(watchFor(forAda)), "last")
		f.wantUnclaimable(id, "")
		Must(f.claim(bob, id))
		f.must(f.setStatus(bob, id, "pending"))
		Equal(t, f.poolOf(watchFor(forBob)), strings.TrimSpace(strings.Repeat("more ", 10)))
		f.wantUnclaimable(id, "ada gave it back, bob gave it back; cancel it, or offer it again")

		f.must(f.update(&coordv1.UpdateTaskRequest{Caller: lead, Id: id, Note: "See the design"}))
		Equal(t, f.poolOf(watchFor(forAda)), "hard last")
	})
}

func TestATaskStaysInItsRepositoryUnlessItsRoleIsElsewhere(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		inShop := f.joinFleet("ada", "dev", "shop")
		inSite := f.joinFleet("bob", "dev", "site")
		designer := f.joinFleet("eve", "designer", "site")
		sendFrom := func(repository, target, title string) string {
			req := &coordv1.SendTaskRequest{Caller: lead, Target: target, Description: title, Repository: repository}
			return Must(f.SendTask(t.Context(), req)).GetTask().GetId()
		}
		sendFrom("shop", "", "any")
		sendFrom("shop", "dev", "code")
		sendFrom("shop", "designer", "draw")
		Equal(t, f.poolOf(watchFor(inShop)), "any code")
		Equal(t, f.poolOf(watchFor(inSite)), "")
		Equal(t, f.poolOf(watchFor(designer)), "draw")
		f.wantUnclaimable(sendFrom("docs", "", "write"), "ada does not work in docs")
	})
}

func TestAFollowUpInThePoolStaysOnTheMachineOfItsWork(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		worker := f.joinFleet("bob", "dev", "")
		f.Join("ada", "")
		id := f.send("", "work")
		Must(f.claim(ada, id))
		work := &coordv1.Work{Base: strings.Repeat("a", 40), Commit: strings.Repeat("b", 40), Files: []string{"a.go"}, Host: "desk"}
		f.must(f.update(&coordv1.UpdateTaskRequest{Caller: ada, Id: id, Status: "completed", Work: work}))
		f.sendBack(id)
		Must(f.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: ada}))

		Equal(t, f.poolOf(&coordv1.WatchPoolTasksRequest{AgentId: worker.GetAgentId(), Host: "desk"}), "Follow-up: work")
		Equal(t, f.poolOf(&coordv1.WatchPoolTasksRequest{AgentId: worker.GetAgentId(), Host: "laptop"}), "")
	})
}

func TestAReadyTaskSaysWhyNobodyTakesIt(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		f.Join("bob", "")
		forAnyone := f.send("", "any")
		forRole := f.send("dev", "code")
		f.wantUnclaimable(forAnyone, "the fleet has no agent")
		f.wantUnclaimable(forRole, `no agent has the name or role "dev"`)
		f.wantUnclaimable(f.send("dev", "later", forRole), "")
		f.wantUnclaimable(f.send("human", "decide"), "")
		forBob := f.send("bob", "named")
		f.wantUnclaimable(forBob, "")

		worker := f.joinFleet("ada", "dev", "")
		f.wantUnclaimable(forAnyone, "")
		time.Sleep(time.Hour) // The clock is synctest's.
		f.wantUnclaimable(forBob, "bob is gone")
		f.wantUnclaimable(forAnyone, "ada has not been handed it")
		Must(f.claim(ada, forRole))
		f.wantUnclaimable(forAnyone, "")

		Must(coordv1.NewDRPCBrakeServiceClient(f.Bus).Pause(t.Context(), &coordv1.PauseRequest{Caller: lead, Name: "ada"}))
		f.wantUnclaimable(forAnyone, "ada is paused")
		Must(f.Agents.Heartbeat(t.Context(), &coordv1.HeartbeatRequest{Caller: worker, Ended: true}))
		listed := Must(f.ListTasks(t.Context(), &coordv1.ListTasksRequest{Status: "pending", Obstacles: true})).GetTasks()
		Equal(t, listed[len(listed)-1].GetUnclaimable(), "ada is not running")
	})
}

func TestTheNextHolderGetsTheFilesThatAStoppedOneHadReserved(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		forAda := f.joinFleet("ada", "dev", "")
		f.joinFleet("bob", "dev", "")
		files := coordv1.NewDRPCReservationServiceClient(f.Bus)
		id := f.send("dev", "work")
		Must(f.claim(ada, id))
		Must(files.Reserve(t.Context(), &coordv1.ReserveRequest{Caller: ada, Paths: []string{"a.go"}}))
		f.must(f.setStatus(forAda, id, "pending"))

		Must(f.claim(bob, id))
		Equal(t, len(Must(files.ListReservations(t.Context(), &coordv1.ListReservationsRequest{})).GetReservations()), 0)
	})
}

func TestATaskThatEndsItsHoldersFailsAfterTwo(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		forAda := f.joinFleet("ada", "dev", "")
		forBob := f.joinFleet("bob", "dev", "")
		endOn := func(id string, holder *coordv1.Caller) {
			Must(f.claim(holder, id))
			f.must(f.update(&coordv1.UpdateTaskRequest{Caller: holder, Id: id, Status: "pending", Note: "it crashed", HolderEnded: true}))
		}
		id := f.send("dev", "fatal")
		endOn(id, forAda)
		f.wantStatus(id, "pending")
		endOn(id, forBob)
		f.wantStatus(id, "failed")
		f.wantMail(lead, "is failed: it crashed (attempt 2)")

		once := Must(f.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: lead, Description: "once", MaxAttempts: 1})).GetTask().GetId()
		endOn(once, forAda)
		f.wantStatus(once, "failed")
	})
}

func TestAnAgentsOwnNoteDoesNotBringBackWhatItGaveBack(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		forAda := f.joinFleet("ada", "dev", "")
		id := f.send("dev", "hard")
		f.claimAndEnd(id, "pending")
		f.must(f.update(&coordv1.UpdateTaskRequest{Caller: ada, Id: id, Note: "Too hard", Force: true}))
		Equal(t, f.poolOf(watchFor(forAda)), "")
	})
}

func TestAnAgentThatTheFleetReportsOnGetsNoMailAboutThePool(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		report := &coordv1.ReportTroubleRequest{Caller: &coordv1.Caller{AgentId: f.idOf(f.Join("ada", "dev"))}}
		Must(coordv1.NewDRPCIncidentServiceClient(f.Bus).ReportTrouble(t.Context(), report))
		f.send("dev", "work")
		Equal(t, f.Mail(ada), "")
	})
}

func TestAShellInAFleetPaneIsTheAgentAndNotTheFleet(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		forAda := f.joinFleet("ada", "dev", "")
		inPane := &coordv1.Caller{Origin: &coordv1.Origin{FleetAgentId: forAda.GetAgentId()}}
		id := f.send("dev", "hard")
		Must(f.claim(inPane, id))
		f.must(f.setStatus(inPane, id, "pending"))
		Equal(t, f.poolOf(watchFor(forAda)), "")
	})
}

func TestATaskForAnAgentAtADialogSaysSo(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		report := &coordv1.ReportTroubleRequest{Caller: f.joinFleet("ada", "dev", ""), Trouble: &coordv1.Trouble{Kind: troublekind.Waiting}}
		Must(coordv1.NewDRPCIncidentServiceClient(f.Bus).ReportTrouble(t.Context(), report))
		f.wantUnclaimable(f.send("dev", "work"), "ada waits for a person")
	})
}
