package overview_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestWorkIsShownOnceAndNeedsThePersonWhenItIsStuck(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	b := bustest.Start(t, storetest.SQLite(t))
	tasks := coordv1.NewDRPCTaskServiceClient(b)
	ann := b.Join("ann", "")
	send := func(title string) string {
		return bustest.Must(tasks.SendTask(ctx, &coordv1.SendTaskRequest{Caller: ann, Description: title})).GetTask().GetId()
	}
	end := func(id, status string, files ...string) string {
		work := &coordv1.Work{Commit: "c1", Host: "laptop", Files: files}
		bustest.Must(tasks.ClaimTask(ctx, &coordv1.ClaimTaskRequest{Caller: ann, Id: id}))
		bustest.Must(tasks.UpdateTask(ctx, &coordv1.UpdateTaskRequest{Caller: ann, Id: id, Status: status, Work: work}))
		return id
	}
	finishAs := func(title, state string) (followUpID string) {
		id := end(send(title), "completed", "a.go")
		req := &coordv1.ReportLandingRequest{Id: id, Landing: &coordv1.Landing{State: state, Reason: "why"}}
		return bustest.Must(tasks.ReportLanding(ctx, req)).GetTask().GetFollowUp()
	}
	want := func(wantRows, wantConcerns string) {
		t.Helper()
		o := bustest.Must(overview.Source{Conn: b}.Get(ctx))
		var rows, concerns []string
		for _, w := range o.GetUnlanded() {
			rows = append(rows, w.GetTitle()+"="+w.GetState())
		}
		for _, c := range o.GetConcerns() {
			concerns = append(concerns, fmt.Sprintf("%s %.24s", c.GetKind(), c.GetText()))
		}
		bustest.Equal(t, strings.Join(rows, ", "), wantRows)
		bustest.Equal(t, strings.Join(concerns, ", "), wantConcerns)
	}

	end(send("talk"), "completed")
	want("", "")

	end(send("a"), "completed", "a.go")
	finishAs("b", "held")
	finishAs("c", "sent_back")
	want("a=ready, b=held, c=sent_back", "ready a: ready to land")
	for host, text := range map[string]string{"laptop": "a: ready to land", "desktop": "a: ready to land on laptop"} {
		bustest.Equal(t, bustest.Must(overview.Source{Conn: b, Host: host}.Get(ctx)).GetConcerns()[0].GetText(), text)
	}

	end(finishAs("d", "sent_back"), "completed", "a.go")
	end(finishAs("e", "sent_back"), "failed")
	finishAs("f", "waiting")
	stuck := bustest.Must(tasks.ClaimTask(ctx, &coordv1.ClaimTaskRequest{Caller: ann, Id: send("g")})).GetTask()
	bustest.Must(tasks.ReportWork(ctx, &coordv1.ReportWorkRequest{
		Caller: &coordv1.Caller{AgentId: stuck.GetParties().GetHolderId()},
		Id:     stuck.GetId(),
		Check:  &coordv1.Check{State: "needs_person", Reason: "untrusted"},
	}))
	want("a=ready, b=held, c=sent_back, Follow-up: d=ready, e=sent_back, f=waiting",
		"check g: untrusted, landing e: its follow-up has end, landing f: why, ready 2 tasks are ready to lan")

	bustest.Must(b.Agents.Unregister(ctx, &coordv1.UnregisterRequest{Caller: ann}))
	want("a=ready, b=sent_back, c=sent_back, Follow-up: d=ready, e=sent_back, f=waiting",
		"landing b: its author is gone, a, landing c: its author is gone, a, "+
			"landing e: its follow-up has end, landing f: why, unclaimed g: the fleet has no agen, "+
			"ready 2 tasks are ready to lan")
}
