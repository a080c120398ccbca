package hub_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/hub"
	"github.com/agentcoord/coord/internal/hub/auth"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestAMachineVouchesForWorkAndAnAgentsTokenCannot(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	r := start(t, sqlite(t), hub.Options{})
	host := r.connect(r.token(machine("host")), "")
	ci := r.connect(r.token(auth.Principal{Name: "ci", Kind: auth.Agent, Agents: []string{"ci"}}), "")

	id := bustest.Must(host.tasks.SendTask(ctx, &coordv1.SendTaskRequest{Description: "paging"})).GetTask().GetId()
	claimed := bustest.Must(ci.tasks.ClaimTask(ctx, &coordv1.ClaimTaskRequest{Id: id})).GetTask()
	holder := &coordv1.Caller{AgentId: claimed.GetParties().GetHolderId()}
	work := &coordv1.Work{Base: "ba5e", Commit: "c1", Files: []string{"a.go"}, Host: "laptop"}
	passed := &coordv1.Check{State: "passed"}

	for _, forged := range []*coordv1.UpdateTaskRequest{{Work: work}, {Check: passed}, {Landed: "1a"}} {
		forged.Id = id
		forged.Status = "completed"
		bustest.Fails(t, errOf(ci.tasks.UpdateTask(ctx, forged)), errcode.Forbidden, "an agent's token cannot")
	}
	report := &coordv1.ReportWorkRequest{Caller: holder, Id: id, Work: work, Check: &coordv1.Check{State: "failed"}}
	landing := &coordv1.ReportLandingRequest{Id: id, Landed: "1a"}
	bustest.Fails(t, errOf(ci.tasks.ReportWork(ctx, report)), errcode.Forbidden, "an agent's")
	bustest.Fails(t, errOf(ci.tasks.ReportLanding(ctx, landing)), errcode.Forbidden, "an agent's")

	bustest.Must(host.tasks.ReportWork(ctx, report))
	done := &coordv1.UpdateTaskRequest{Caller: holder, Id: id, Status: "completed"}
	bustest.Fails(t, errOf(ci.tasks.UpdateTask(ctx, done)), errcode.Refused, "has not passed the check")

	done.Check = passed
	bustest.Must(host.tasks.UpdateTask(ctx, done))
	bustest.Must(host.tasks.ReportLanding(ctx, landing))
	seen := bustest.Must(ci.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: id})).GetTask()
	bustest.Equal(t, seen.GetWork().GetHost()+" "+seen.GetCheck().GetState()+" "+seen.GetLanded(), "laptop passed 1a")
}
