package overview_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (n night) trouble(name, kind string) {
	req := &coordv1.ReportTroubleRequest{Caller: n.onBehalfOf(name), Trouble: &coordv1.Trouble{Kind: kind, Text: "why", FleetName: name}}
	Must(coordv1.NewDRPCIncidentServiceClient(n).ReportTrouble(n.t.Context(), req))
}

func (n night) overview() *coordv1.Overview { return Must(overview.Source{Conn: n}.Get(n.t.Context())) }

func kindsAndAgents(concerns []*coordv1.Concern) string {
	var rows []string
	for _, c := range concerns {
		rows = append(rows, strings.TrimSpace(c.GetKind()+" "+c.GetAgent()))
	}
	return strings.Join(rows, ", ")
}

func TestAnAgentThatHasStoppedIsAConcernOnlyWhileThereIsWork(t *testing.T) {
	n := newNight(t, Start(t, storetest.SQLite(t)))
	n.Join("bob", "tester")
	n.trouble("bob", "exited")
	Must(n.Agents.Heartbeat(t.Context(), &coordv1.HeartbeatRequest{Caller: n.onBehalfOf("bob"), Ended: true}))
	n.Join("cy", "writer")
	n.trouble("cy", "stopped")
	Equal(t, kindsAndAgents(n.overview().GetConcerns()), "")

	n.do("begun", "in_progress")
	n.trouble("ada", "exited")
	concerns := n.overview().GetConcerns()
	Equal(t, kindsAndAgents(concerns), "stopped ada")
	Equal(t, concerns[0].GetCommand(), "coord fleet restart ada")

	for i := range 3 {
		n.send(As("lead"), "role:tester", fmt.Sprint("review ", i))
	}
	concerns = n.overview().GetConcerns()
	Equal(t, kindsAndAgents(concerns), "stopped ada, stopped bob, unclaimed")
	Equal(t, concerns[0].GetCommand(), "coord fleet restart --all")
	Equal(t, strings.HasPrefix(concerns[2].GetText(), "review 0 (+2): "), true)
}

func TestTheFleetOfAMachineThatIsDownIsAConcernOnTheOthers(t *testing.T) {
	Each(t, func(t *testing.T, b *Bus) {
		n := newNight(t, b)
		Must(n.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: n.onBehalfOf("ada")})) // as its fleet does
		n.do("begun", "in_progress")
		session := &coordv1.Caller{Session: "bridge", Bound: "ada", Origin: &coordv1.Origin{Host: "there"}}
		Must(n.Agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: session}))
		Must(identity.New(n.Store, "lost").Attach(t.Context(), session))
		here := overview.Source{Conn: n, Host: "here"}
		Equal(t, kindsAndAgents(Must(here.Untold(t.Context()))), "")

		Must(0, n.Store.Write(t.Context(), func(tx *store.Tx) error {
			return identity.New(n.Store, "hub").Interrupt(tx, func(string) bool { return false })
		}))
		Equal(t, kindsAndAgents(Must(here.Untold(t.Context()))), "stopped ada")
		concern := Must(here.Get(t.Context())).GetConcerns()[0]
		Equal(t, concern.GetText(), "its machine there is down, or out of reach")
		Equal(t, concern.GetCommand(), "coord fleet restart ada # on there")
	})
}

func TestAnAgentThatCannotBeWokenIsNotIdle(t *testing.T) {
	n := newNight(t, Start(t, storetest.SQLite(t)))
	n.Send(As("lead"), "ada", "wake up")
	Must(coordv1.NewDRPCTurnServiceClient(n).HoldWake(t.Context(), &coordv1.HoldWakeRequest{Caller: n.onBehalfOf("ada"), Reason: "no route"}))

	o := n.overview()
	Equal(t, kindsAndAgents(o.GetConcerns()), "held ada")
	Equal(t, o.GetAgents()[0].GetAgent().GetState(), "waiting")
	Equal(t, o.GetAgents()[1].GetAgent().GetState(), "idle")
}

func TestOnlyWhatNoMessageTellsOfIsUntold(t *testing.T) {
	n := newNight(t, Start(t, storetest.SQLite(t)))
	untold := func() string { return kindsAndAgents(Must(overview.Source{Conn: n}.Untold(t.Context()))) }
	n.work(n.send(Person("pat"), "ada", "the person's"), "blocked")
	n.trouble("lead", "budget")
	n.trouble("ada", "stopped")
	Equal(t, untold(), "")

	n.do("the lead's", "blocked")
	n.trouble("ada", "exited")
	n.trouble("lead", "waiting")
	n.Join("bob", "")
	n.trouble("bob", "failed")
	n.send(Person("pat"), "role:reviewer", "review")
	Equal(t, untold(), "failed bob, stopped ada, waiting lead, blocked ada, unclaimed")
}

func TestUntoldConcernsAreLookedAtAfterAChangeOrOnRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := newNight(t, Start(t, storetest.SQLite(t)))
		looks := make(chan string, 100)
		consider := func(_ context.Context, concerns []*coordv1.Concern) time.Duration {
			looks <- kindsAndAgents(concerns)
			return time.Duration(len(concerns)) * 20 * time.Second
		}
		ctx, stop := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { _ = overview.Source{Conn: n}.WatchUntold(ctx, consider) })
		defer running.Wait()
		defer stop()

		Equal(t, <-looks, "")
		start := time.Now() // The clock is the test's own.
		n.trouble("ada", "failed")
		Equal(t, <-looks, "failed ada")
		Equal(t, <-looks, "failed ada")
		Equal(t, time.Since(start).Round(time.Second), 23*time.Second)
	})
}
