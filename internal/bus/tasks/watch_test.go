package tasks_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (f *fixture) idOf(c *coordv1.Caller) string {
	return Must(f.Agents.GetAgent(f.t.Context(), &coordv1.GetAgentRequest{Caller: c})).GetAgent().GetId()
}

func titlesWithChecks(all []*coordv1.Task) []string {
	var titles []string
	for _, t := range all {
		titles = append(titles, strings.TrimSpace(t.GetTitle()+" "+t.GetCheck().GetState()))
	}
	return titles
}

func TestAWatchFollowsWhatAnAgentHoldsAndWasSentByName(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		early := f.send("ada", "early")
		adaID := f.idOf(f.Join("ada", "dev"))
		stream := Must(f.WatchAgentTasks(t.Context(), &coordv1.WatchAgentTasksRequest{AgentId: adaID}))
		wantNext := func(want string) {
			t.Helper()
			resp := Must(stream.Recv())
			Equal(t, fmt.Sprint(titlesWithChecks(resp.GetHeld()), titlesWithChecks(resp.GetReady())), want)
		}
		wantNext("[] [early]")

		pooled := f.send("dev", "pooled")
		later := f.send("ada", "later", early)
		urgent := Must(f.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: lead, Target: "ada", Description: "urgent", Priority: "high"}))
		wantNext("[] [urgent early]")
		for id, want := range map[string]string{early: adaID, later: adaID, pooled: ""} {
			Equal(t, f.get(id).GetParties().GetTargetId(), want)
		}
		Equal(t, urgent.GetTask().GetParties().String(), f.get(urgent.GetTask().GetId()).GetParties().String())

		Must(f.claim(ada, early))
		wantNext("[early] [urgent]")
		f.must(f.report(&coordv1.ReportWorkRequest{Id: early, Check: &coordv1.Check{State: "running"}}))
		wantNext("[early running] [urgent]")
		f.must(f.setStatus(ada, early, "completed"))
		wantNext("[] [urgent later]")
		Must(f.claim(ada, pooled))
		wantNext("[pooled] [urgent later]")
		f.must(f.setStatus(ada, pooled, "pending"))
		wantNext("[] [urgent later]")
		f.must(f.setStatus(lead, later, "canceled"))
		wantNext("[] [urgent]")

		_, err := Must(f.WatchAgentTasks(t.Context(), &coordv1.WatchAgentTasksRequest{AgentId: "nobody"})).Recv()
		Fails(t, err, errcode.NotFound, "no agent")
	})
}

func TestPartiesSayWhetherThePersonSentATask(t *testing.T) {
	onBothEngines(t, func(t *testing.T, f *fixture) {
		sent := Must(f.SendTask(t.Context(), &coordv1.SendTaskRequest{Caller: Person(login), Description: "work"})).GetTask()
		Equal(t, sent.GetParties().GetSenderIsPerson(), true)
		Equal(t, f.get(sent.GetId()).GetParties().GetSenderIsPerson(), true)
		Equal(t, f.get(f.send("", "work")).GetParties().GetSenderIsPerson(), false)
	})
}

func TestAFleetAgentGetsNoMailOfWhatItWillBeHanded(t *testing.T) {
	onFakeTime(t, func(t *testing.T, f *fixture) {
		fleet := &coordv1.Caller{AgentId: f.idOf(f.Join("ada", ""))}
		Must(f.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: fleet, Role: "dev"}))
		f.Join("ada", "") // Its editor joins too.
		f.send("ada", "by name")
		f.send("eve", "by its next name")
		f.sendBack(f.finished("mended"))
		f.send("dev", "by role")
		Must(f.Agents.Rename(t.Context(), &coordv1.RenameRequest{Caller: ada, NewName: "eve"}))
		synctest.Wait()
		Equal(t, f.Mail(As("eve")), "")

		Must(f.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: fleet}))
		f.Join("eve", "")
		f.send("eve", "after the fleet")
		f.wantMail(As("eve"), "(after the fleet)")
	})
}
