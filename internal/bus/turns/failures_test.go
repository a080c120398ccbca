package turns_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (e editor) fire(kind string) *coordv1.ReportTurnResponse {
	return e.report("c", &coordv1.ReportTurnRequest{Kind: kind})
}

// fail has the editor begin a turn, which ends with the failure.
func (e editor) fail(f *coordv1.Failure) *coordv1.Failure {
	e.fire("prompt")
	return e.report("c", &coordv1.ReportTurnRequest{Kind: "idle", Failure: f}).GetLimit()
}

// forEver stands for a wake-up that does not come.
const forEver = 48 * time.Hour

// timeToGoOn returns how long it takes, by the simulated clock, until the editor is woken to go on.
func (e editor) timeToGoOn() time.Duration {
	ctx, cancel := context.WithTimeout(e.t.Context(), forEver)
	defer cancel()
	start := time.Now()
	due, err := coordv1.NewDRPCTurnServiceClient(e.bus).AwaitWake(ctx, &coordv1.AwaitWakeRequest{Caller: e.hooks("c")})
	bustest.Equal(e.t, due.GetGoOn(), err == nil)
	return time.Since(start)
}

// limitEvents returns the audit trail's events about limits, the oldest first.
func limitEvents(t *testing.T, b *bustest.Bus) string {
	var actions []string
	list := bustest.Must(coordv1.NewDRPCAuditServiceClient(b).ListEvents(t.Context(), &coordv1.ListEventsRequest{}))
	for _, event := range list.GetEvents() {
		if strings.HasSuffix(event.GetAction(), "limited") {
			actions = append(actions, event.GetAction())
		}
	}
	return strings.Join(actions, " ")
}

func TestALimitLastsUntilTheModelAnswers(t *testing.T) {
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		e := claude(t, b, 1)
		e.bound = "ann"
		e.hook("c", "startup")
		b.Attach(e.hooks("c"))
		reset := time.Now().Add(time.Hour).UnixMilli()
		first := e.fail(&coordv1.Failure{Cause: failure.UsageLimit, ResetsAt: reset})
		row := bustest.Must(b.Agents.ListAgents(t.Context(), &coordv1.ListAgentsRequest{})).GetAgents()[0]
		bustest.Equal(t, row.GetState(), "limited")
		bustest.Equal(t, row.GetLimit().GetResetsAt(), reset)

		for _, req := range []*coordv1.ReportTurnRequest{
			{Kind: "idle"}, {Kind: "waiting"}, {Kind: "start", Source: "compact"}, {Kind: "after_tool", Subagent: true}, {},
		} {
			bustest.Equal(t, e.report("c", req).GetState(), "limited")
		}
		bustest.Equal(t, e.fail(&coordv1.Failure{Cause: failure.UsageLimit}).GetSince(), first.GetSince())
		bustest.Equal(t, e.fire("prompt").GetState(), "working")
		bustest.Equal(t, limitEvents(t, b), "agent.limited")
		bustest.Equal(t, e.fire("stop").GetState(), "idle")
		bustest.Equal(t, limitEvents(t, b), "agent.limited agent.unlimited")
	})
}

func TestMailDoesNotWakeAnAgentBeforeItsReset(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, b := sleeper(t)
		e.fail(&coordv1.Failure{Cause: failure.UsageLimit, ResetsAt: time.Now().Add(5 * time.Hour).UnixMilli()})
		b.Send(bustest.As("ben"), "ann", "are you there")
		bustest.Equal(t, e.timeToGoOn(), 5*time.Hour+2*time.Second)
	})
}

func TestWithNoResetThePausesGrow(t *testing.T) {
	const s = time.Second
	for cause, pauses := range map[string][]time.Duration{
		failure.UsageLimit: {30 * s, 60 * s, 120 * s, 240 * s, 480 * s, 900 * s, 900 * s},
		failure.Overloaded: {5 * s, 10 * s, 20 * s, 40 * s, 80 * s, 160 * s, 300 * s},
		failure.Other:      {5 * s, 10 * s, 20 * s, forEver, forEver},
		failure.SignIn:     {forEver, forEver},
		failure.Billing:    {forEver},
	} {
		synctest.Test(t, func(t *testing.T) {
			e, b := sleeper(t)
			b.Mail(bustest.Person("pat"))
			for _, want := range pauses {
				e.fail(&coordv1.Failure{Cause: cause, ResetsAt: 1}) // A reset in the past says nothing.
				bustest.Equal(t, e.timeToGoOn(), want)
			}
			alerts := strings.Count(b.Mail(bustest.Person("pat")), `run "coord resume ann"`)
			bustest.Equal(t, alerts == 1, pauses[len(pauses)-1] == forEver)
		})
	}
}

func TestAnEditorThatGoesOnByItselfIsNotPromptedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, _ := sleeper(t)
		reset := time.Now().Add(time.Hour)
		f := &coordv1.Failure{Cause: failure.UsageLimit, ResetsAt: reset.UnixMilli(), RetryAt: reset.Add(time.Minute).UnixMilli()}
		e.fail(f)
		time.AfterFunc(time.Hour+30*time.Second, func() { e.fire("prompt") })
		bustest.Equal(t, e.timeToGoOn(), forEver)

		waits := &coordv1.ReportTurnRequest{Kind: "retrying", Failure: f}
		bustest.Equal(t, e.report("c", waits).GetState(), "limited")
		bustest.Equal(t, e.timeToGoOn(), 5*time.Minute) // The hooks of its own try may have been lost.
		bustest.Equal(t, e.fire("retrying").GetState(), "working")
		bustest.Equal(t, e.timeToGoOn(), forEver)
		e.report("c", waits)
		bustest.Equal(t, e.fire("idle").GetState(), "idle") // A person has interrupted its wait.
	})
}

func TestAPauseHoldsATryBackAndResumeMakesOneAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, b := sleeper(t)
		brake := coordv1.NewDRPCBrakeServiceClient(b)
		pat := bustest.Person("pat")
		e.fail(&coordv1.Failure{Cause: failure.Overloaded})
		bustest.Must(brake.Pause(t.Context(), &coordv1.PauseRequest{Caller: pat, Name: "ann"}))
		bustest.Equal(t, e.timeToGoOn(), forEver)

		for _, name := range []string{"ann", ""} {
			e.fail(&coordv1.Failure{Cause: failure.SignIn})
			resumed := bustest.Must(brake.Resume(t.Context(), &coordv1.ResumeRequest{Caller: pat, Name: name}))
			bustest.Equal(t, resumed.GetChanged(), true)
			bustest.Equal(t, e.timeToGoOn(), 0)
		}
	})
}

func TestAKnownResetOutlastsACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e, b := sleeper(t)
		e.fail(&coordv1.Failure{Cause: failure.UsageLimit, ResetsAt: time.Now().Add(time.Hour).UnixMilli()})
		resumed := e.report("c", &coordv1.ReportTurnRequest{Kind: "start", Source: "resume"})
		bustest.Equal(t, resumed.GetState(), "limited")

		staysAfterRestart := func() bool {
			req := &coordv1.EndLimitRequest{Caller: &coordv1.Caller{AgentId: resumed.GetAgentId()}, KeepUntilReset: true}
			return bustest.Must(coordv1.NewDRPCTurnServiceClient(b).EndLimit(t.Context(), req)).GetLimit() != nil
		}
		bustest.Equal(t, staysAfterRestart(), true)
		bustest.Equal(t, e.timeToGoOn(), time.Hour+2*time.Second)
		bustest.Equal(t, staysAfterRestart(), false)
	})
}
