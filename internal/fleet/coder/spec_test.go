package coder_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/coder/codertest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// afterCreate changes ada's workspace once a client has seen it pending.
func afterCreate(s *codertest.Server, change func(*workspace)) {
	s.Once("POST /api/v2/users/me/workspaces", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(w, r)
		s.Once("GET /api/v2/users/me/workspace/", func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(w, r)
			s.Edit("agent-ada", change)
		})
	})
}

func createFromTasks(ctx context.Context, b fleet.Backend) (*coordv1.FleetAgent, error) {
	return b.Create(ctx, &coordv1.CreateFleetAgentRequest{Name: "ada", Project: "tasks", Spec: "Add paging\n"})
}

func TestWithoutAPromptParameterTheSpecIsTheFirstMessage(t *testing.T) {
	s, b := start(t)
	api := &codertest.AgentAPI{}
	afterCreate(s, func(w *workspace) {
		w.Build = "running"
		w.App = api
	})
	s.Once("/status", answer(http.StatusInternalServerError, "<html>"))
	s.Once("/message", answer(http.StatusInternalServerError, `{"errors":[{"message":"not waiting for user input"}]}`))

	a, err := createFromTasks(t.Context(), b)
	if ok(t, err); a.GetStatus() != fleet.Busy || !slices.Equal(api.Typed(), []string{"Add paging"}) {
		t.Errorf("got %v, and typed %q", a, api.Typed())
	}
	a, err = b.Get(t.Context(), "ada")
	if ok(t, err); a.GetSpec() != "Add paging" || a.GetStatus() != fleet.Busy {
		t.Errorf("got %v", a)
	}
}

func TestTheSpecIsSentThoughTheCallerLeaves(t *testing.T) {
	s, b := start(t)
	api := &codertest.AgentAPI{}
	ctx, leave := context.WithCancel(t.Context())
	defer leave()
	afterCreate(s, func(w *workspace) {
		w.Build = "running"
		w.App = api
		leave()
	})
	if _, err := createFromTasks(ctx, b); err != nil && !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	testenv.Eventually(t, "the spec is typed", func() bool { return len(api.Typed()) == 1 })
}

func TestASpecThatCannotBeSentFailsTheCreate(t *testing.T) {
	for says, change := range map[string]func(*workspace){
		"it is failed": func(w *workspace) { w.Build = "failed" },
		"no AgentAPI app": func(w *workspace) {
			w.Build = "running"
			w.Slug = "vim"
		},
		"may have taken effect": func(w *workspace) { w.Build = "running" },
	} {
		t.Run(says, func(t *testing.T) {
			s, b := start(t)
			afterCreate(s, change)
			s.Once("/message", loseAnswer)
			_, err := createFromTasks(t.Context(), b)
			fails(t, err, errcode.Refused, says)
			fails(t, err, errcode.Refused, "coord fleet task ada")
			if sent := s.Count("/message"); sent > 1 {
				t.Errorf("the spec was sent %d times", sent)
			}
		})
	}
}

func TestAgentAPIKnowsBetterThanAnOldStatus(t *testing.T) {
	s, b := start(t)
	api := s.Add("agent-ada")
	s.Edit("agent-ada", func(w *workspace) {
		w.Lifecycle = "start_error"
		w.Reports = []codertest.Report{{State: "working"}}
	})
	a, err := b.Get(t.Context(), "ada")
	if ok(t, err); a.GetStatus() != fleet.Idle || !strings.Contains(a.GetReason(), "start_error") {
		t.Errorf("got %v", a)
	}
	_, err = b.Cancel(t.Context(), "ada")
	fails(t, err, errcode.Refused, "not busy")

	// A list asks no agent, and goes by the time of the build.
	s.Edit("agent-ada", func(w *workspace) { w.OldReports = 1 })
	agents, err := b.List(t.Context())
	if ok(t, err); agents[0].GetStatus() != fleet.Idle {
		t.Errorf("got %v", agents)
	}

	s.Edit("agent-ada", func(w *workspace) { w.OldReports = 0 })
	_, _, err = b.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: "go"})
	if ok(t, err); !slices.Equal(api.Typed(), []string{"go"}) {
		t.Errorf("typed %q", api.Typed())
	}
}
