package overview_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// night is a bus on which the agent lead sends tasks, and ada does them.
type night struct {
	*Bus

	t     *testing.T
	tasks coordv1.DRPCTaskServiceClient
}

func newNight(t *testing.T, b *Bus) night {
	b.Join("lead", "")
	b.Join("ada", "")
	return night{Bus: b, t: t, tasks: coordv1.NewDRPCTaskServiceClient(b)}
}

func (n night) send(from *coordv1.Caller, target, title string) string {
	req := &coordv1.SendTaskRequest{Caller: from, Target: target, Description: title}
	return Must(n.tasks.SendTask(n.t.Context(), req)).GetTask().GetId()
}

// work has ada claim a task and give it a status.
func (n night) work(id, status string, files ...string) string {
	Must(n.tasks.ClaimTask(n.t.Context(), &coordv1.ClaimTaskRequest{Caller: As("ada"), Id: id}))
	req := &coordv1.UpdateTaskRequest{Caller: As("ada"), Id: id, Status: status}
	if len(files) > 0 {
		req.Work = &coordv1.Work{Commit: "c1", Files: files}
	}
	Must(n.tasks.UpdateTask(n.t.Context(), req))
	return id
}

func (n night) do(title, status string, files ...string) string {
	return n.work(n.send(As("lead"), "", title), status, files...)
}

func (n night) reportLanding(req *coordv1.ReportLandingRequest) *coordv1.Task {
	return Must(n.tasks.ReportLanding(n.t.Context(), req)).GetTask()
}

// onBehalfOf returns the caller with which a daemon speaks for an agent.
func (n night) onBehalfOf(name string) *coordv1.Caller {
	agent := Must(n.Agents.GetAgent(n.t.Context(), &coordv1.GetAgentRequest{Caller: As(name)})).GetAgent()
	return &coordv1.Caller{AgentId: agent.GetId()}
}

func (n night) incident(action, detail string) {
	req := &coordv1.ReportIncidentRequest{Caller: n.onBehalfOf("ada"), Action: action, Detail: detail}
	Must(coordv1.NewDRPCIncidentServiceClient(n).ReportIncident(n.t.Context(), req))
}

func (n night) digest(since time.Time) *coordv1.Digest {
	return Must(overview.Source{Conn: n}.Digest(n.t.Context(), since.UnixMilli()))
}

// brief shows entries with no ids.
func brief(entries []*coordv1.DigestEntry) string {
	var rows []string
	for _, e := range entries {
		command := strings.TrimRight(e.GetCommand(), "0123456789abcdef")
		if e.GetTaskId() == "" {
			command = e.GetCommand()
		}
		rows = append(rows, fmt.Sprintf("%s|%s|%s|%d|%s", e.GetAgent(), e.GetTitle(), e.GetText(), e.GetCount(), strings.TrimSpace(command)))
	}
	return strings.Join(rows, "\n")
}

func TestTheDigestCountsEachPieceOfWorkOnceAsItNowStands(t *testing.T) {
	Each(t, func(t *testing.T, b *Bus) {
		n := newNight(t, b)
		n.do("talk", "completed")
		n.do("ready", "completed", "a.go")
		n.do("broken", "failed")
		retry := &coordv1.UpdateTaskRequest{Caller: As("lead"), Id: n.do("retried", "failed"), Retry: true}
		Must(n.tasks.UpdateTask(t.Context(), retry))

		conflict := &coordv1.Landing{State: "sent_back", Reason: "It conflicts."}
		followUp := n.reportLanding(&coordv1.ReportLandingRequest{Id: n.do("mended", "completed", "a.go"), Landing: conflict}).GetFollowUp()
		n.reportLanding(&coordv1.ReportLandingRequest{Id: n.work(followUp, "completed", "a.go"), Landed: "1a"})

		undone := n.do("undone", "completed", "a.go")
		n.reportLanding(&coordv1.ReportLandingRequest{Id: undone, Landed: "2b"})
		n.reportLanding(&coordv1.ReportLandingRequest{Id: undone})

		d := n.digest(time.Now().Add(-8 * time.Hour))
		Equal(t, brief(d.GetFinished()),
			"ada|talk||1|coord task show\nada|ready||1|coord land\nada|mended||1|coord task show\nada|undone||1|coord land")
		Equal(t, brief(d.GetLanded()), "ada|mended|1a|1|git show")
		Equal(t, brief(d.GetSentBack()), "ada|mended|(has landed since) It conflicts.|1|coord task show")
		Equal(t, brief(d.GetFailed()), "ada|broken|failed|1|coord task show")
		Equal(t, d.GetSpentCommand(), "coord usage --since 8h")
		Equal(t, len(n.digest(time.Now().Add(time.Hour)).GetFinished()), 0)
	})
}

func TestTheDigestHasOneEntryForEachAgentsIncidents(t *testing.T) {
	n := newNight(t, Start(t, storetest.SQLite(t)))
	n.incident("agent.crash", "first")
	n.incident("agent.limited", "overloaded")
	n.incident("agent.unlimited", "its model has answered")
	n.incident("agent.crash", "second")
	n.incident("agent.handover", "to codex")

	d := n.digest(time.Now().Add(-time.Hour))
	Equal(t, brief(d.GetCrashed()), "ada||second|2|coord fleet show ada")
	Equal(t, strings.HasPrefix(brief(d.GetLimited()), "ada||an overloaded API; ended after "), true)
	Equal(t, strings.Contains(brief(d.GetLimited()), ", as its model has answered|"), true)
	Equal(t, brief(d.GetHandedOver()), "ada||to codex|1|coord fleet log ada")
}

func TestTheDigestGivesNoRemedyForABudgetThatMayBeOver(t *testing.T) {
	n := newNight(t, Start(t, storetest.SQLite(t)))
	n.incident("agent.budget", "task 1a has spent its budget of 10 tokens; raise it")
	limited := n.digest(time.Now().Add(-time.Hour)).GetLimited()
	Equal(t, brief(limited), "ada||task 1a has spent its budget of 10 tokens|1|coord usage --by task")
}

func TestTheDigestOfALongNightIsWhole(t *testing.T) {
	n := newNight(t, Start(t, storetest.SQLite(t)))
	n.do("first", "completed")
	var working sync.WaitGroup
	for range 50 { // side by side, to share commits
		working.Go(func() {
			for range overview.MaxTasks / 50 {
				n.do("later", "completed")
			}
		})
	}
	working.Wait()

	finished := n.digest(time.Now().Add(-time.Hour)).GetFinished()
	Equal(t, len(finished), overview.MaxTasks+1)
	Equal(t, finished[0].GetTitle(), "first")
}
