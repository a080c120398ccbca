package coder_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/coder"
	"github.com/agentcoord/coord/internal/fleet/coder/codertest"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

type workspace = codertest.Workspace

func start(t *testing.T) (*codertest.Server, fleet.Backend) {
	t.Helper()
	t.Parallel()
	s := codertest.Start()
	t.Cleanup(s.Close)
	return s, open(t, s.Env()...)
}

func open(t *testing.T, env ...string) fleet.Backend {
	t.Helper()
	b, err := coder.Open(proc.EnvOf(env...))
	ok(t, err)
	return b
}

func ok(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err error, code errcode.Code, text string) {
	t.Helper()
	if err == nil || errcode.Of(err) != code || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v (code %d), want code %d and %q", err, errcode.Of(err), code, text)
	}
}

func answer(status int, body string, header ...string) codertest.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		http.Error(w, body, status)
	}
}

// loseAnswer lets a request take effect, and hangs up.
func loseAnswer(_ http.ResponseWriter, r *http.Request, server http.Handler) {
	server.ServeHTTP(httptest.NewRecorder(), r)
	panic(http.ErrAbortHandler)
}

func TestListTakesARequestPerPage(t *testing.T) {
	s, b := start(t)
	for i := range 200 {
		s.Add(fmt.Sprint("Agent-", i))
	}
	s.Add("my-agent-notes")
	s.Add("agent-theirs")
	s.Edit("agent-theirs", func(w *workspace) { w.Owner = "kim" })
	agents, err := b.List(t.Context())
	if ok(t, err); len(agents) != 200 || s.Count("") != 3 {
		t.Errorf("%d agents in %d requests, want 200 in 3", len(agents), s.Count(""))
	}
}

func TestStatuses(t *testing.T) {
	s, b := start(t)
	s.Add("agent-ada")
	cases := [][4]string{
		{"running", "starting", "working", "starting"}, {"running", "ready", "working", "busy"},
		{"running", "ready", "failure", "failed"}, {"running", "ready", "complete", "idle"},
		{"running", "start_error", "idle", "idle"}, {"running", "start_timeout", "working", "busy"},
		{"running", "shutting_down", "idle", "starting"},
	}
	for status := range strings.FieldsSeq("pending starting stopping stopped failed canceling canceled deleting deleted") {
		cases = append(cases, [4]string{status, "ready", "working", status})
	}
	for _, c := range cases {
		s.Edit("agent-ada", func(w *workspace) { w.Build, w.Lifecycle, w.Reports = c[0], c[1], []codertest.Report{{State: c[2]}} })
		if agents, err := b.List(t.Context()); err != nil || agents[0].GetStatus() != c[3] {
			t.Errorf("%q: got %v, %v", c, agents, err)
		}
	}
}

func TestCreate(t *testing.T) {
	s, b := start(t)
	create := func(name, project, role string) error {
		_, err := b.Create(t.Context(), &coordv1.CreateFleetAgentRequest{Name: name, Project: project, Role: role, Spec: "Do & tell"})
		return err
	}
	fails(t, create("ada", "", ""), errcode.Invalid, "Web Shop")
	fails(t, create("ada", "nope", ""), errcode.NotFound, "no project")
	fails(t, create("ada", "desktop", ""), errcode.Refused, "system_prompt or an AgentAPI app")
	fails(t, create("ada", "shop", "chef"), errcode.NotFound, "Coder, Reviewer")
	fails(t, create("ada-", "shop", ""), errcode.Invalid, "hyphen")
	ok(t, create("bob", "bare", "coder"))

	s.Once("POST", loseAnswer)
	ok(t, create("ada", "web shop", "reviewer"))
	fails(t, create("ADA", "shop", ""), errcode.Exists, "already exists")
	a, err := b.Get(t.Context(), "ada")
	if ok(t, err); a.GetRole() != "Reviewer" || a.GetSpec() != "Do & tell" || s.Count("POST") != 2 {
		t.Errorf("got %v after %d posts", a, s.Count("POST"))
	}
	resp, err := b.Delete(t.Context(), "ada") // while its build is pending
	ok(t, err)
	if a, _ = b.Get(t.Context(), "ada"); a.GetStatus() != "deleting" {
		t.Errorf("got %v after %v", a, resp)
	}
}

func TestOnlyWhatCannotHaveTakenEffectIsRepeated(t *testing.T) {
	s, b := start(t)
	api := s.Add("agent-ada")
	s.Once("GET", answer(http.StatusBadGateway, "<html>"))
	s.Once("POST", answer(http.StatusTooManyRequests, "{}", "Retry-After", "1"))
	s.Once("POST", answer(http.StatusTooManyRequests, "{}"))
	s.Once("POST", loseAnswer)
	_, _, err := b.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: " once "})
	fails(t, err, errcode.Unknown, "may have taken effect")
	if typed := api.Typed(); !slices.Equal(typed, []string{"once"}) || s.Count("POST") != 3 {
		t.Errorf("typed %q in %d posts", typed, s.Count("POST"))
	}
	s.Once("GET", answer(http.StatusTooManyRequests, "{}", "Retry-After", "3600"))
	_, err = b.List(t.Context())
	fails(t, err, errcode.Unknown, "rate limit")
}

func TestFailuresNameTheirCause(t *testing.T) {
	s, b := start(t)
	elsewhere := codertest.Start()
	defer elsewhere.Close()
	s.Once("GET", answer(http.StatusFound, "", "Location", elsewhere.URL+"/api/v2/workspaces"))
	_, err := b.List(t.Context())
	if fails(t, err, errcode.Unknown, "redirects to "+elsewhere.URL); elsewhere.Count("") != 0 {
		t.Error("the redirect was followed")
	}
	s.Once("GET", answer(http.StatusOK, "<html>"))
	_, err = b.List(t.Context())
	fails(t, err, errcode.Unknown, "check CODER_URL")
	s.Once("GET", answer(http.StatusForbidden, `{"message":"`+codertest.Token+` may not"}`))
	_, err = b.List(t.Context())
	fails(t, err, errcode.Forbidden, "*** may not")
	_, err = open(t, "CODER_URL="+s.URL+"/", "CODER_TOKEN=wrong").List(t.Context())
	fails(t, err, errcode.Unauthenticated, "check CODER_TOKEN")
	_, err = coder.Open(proc.Env{"CODER_URL": s.URL})
	fails(t, err, errcode.Invalid, "CODER_TOKEN")

	s.Add("agent-ada")
	_, err = b.Cancel(t.Context(), "ada")
	fails(t, err, errcode.Refused, "not busy")
	s.Once("/apps/", answer(http.StatusForbidden, "<html>Path-based applications are disabled</html>"))
	_, err = b.Cancel(t.Context(), "ada")
	fails(t, err, errcode.Forbidden, "subdomain = true")
	s.Edit("agent-ada", func(w *workspace) { w.Slug = "vim" })
	_, err = b.Cancel(t.Context(), "ada")
	fails(t, err, errcode.Unsupported, "no AgentAPI app")
}

func TestSubdomainAppAndHistory(t *testing.T) {
	s, _ := start(t)
	b := open(t, "CODER_URL=http://coder.test", "CODER_TOKEN="+codertest.Token, "HTTP_PROXY="+s.URL)
	api := s.Add("agent-ada")
	s.Edit("agent-ada", func(w *workspace) {
		w.Subdomain, w.Reports = true, []codertest.Report{{Message: "1"}, {Message: "2"}, {Message: "3", State: "failure"}}
	})
	_, _, err := b.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: "go"})
	ok(t, err)
	_, err = b.Cancel(t.Context(), "ada")
	if ok(t, err); !slices.Equal(api.Typed(), []string{"go", "\x1b"}) {
		t.Errorf("typed %q", api.Typed())
	}
	tasks, total, err := b.History(t.Context(), "ada", fleet.Page{Number: 2, Size: 2})
	if ok(t, err); total != 3 || len(tasks) != 1 || tasks[0].GetMessage() != "1" {
		t.Errorf("got %v of %d", tasks, total)
	}
}

func TestProjectsAreTemplatesForAgentsAndRolesTheirPresets(t *testing.T) {
	s, b := start(t)
	projects, err := b.Projects(t.Context())
	ok(t, err)
	if len(projects) != 3 || projects[0].GetName() != "Web Shop" || projects[1].GetName() != "bare" {
		t.Errorf("got %v", projects)
	}

	roles, err := b.Roles(t.Context(), "template-shop")
	ok(t, err)
	if len(roles) != 2 || !roles[0].GetDefault() || roles[1].GetDefault() {
		t.Errorf("got %v, want Coder as the default beside Reviewer", roles)
	}

	s.Once("version-shop/rich-parameters", answer(http.StatusForbidden, "{}"))
	projects, err = b.Projects(t.Context())
	ok(t, err)
	if len(projects) != 2 || projects[0].GetName() != "bare" {
		t.Errorf("with one template hidden: got %v", projects)
	}
}

func TestTheLogIsNewestFirstAndNeedsARunningWorkspace(t *testing.T) {
	s, b := start(t)
	s.Add("agent-ada")
	_, _, err := b.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: "row one   \nrow two"})
	ok(t, err)
	_, _, err = b.Start(t.Context(), &coordv1.StartFleetTaskRequest{Name: "ada", Description: "more"}) // Coder still shows it as idle.
	fails(t, err, errcode.Conflict, "is busy")

	page := fleet.Page{Number: 1, Size: 1}
	entries, total, err := b.Log(t.Context(), "ada", page)
	ok(t, err)
	if total != 2 || len(entries) != 1 || entries[0].GetContent() != "row one\nrow two" {
		t.Errorf("got %v of %d", entries, total)
	}

	s.Edit("agent-ada", func(w *workspace) { w.Build = "stopped" })
	_, _, err = b.Log(t.Context(), "ada", page)
	fails(t, err, errcode.Refused, "offline")
	_, err = b.Cancel(t.Context(), "ada")
	fails(t, err, errcode.Refused, "not busy but stopped")
}

func TestAnErrorOfCoderKeepsItsMeaning(t *testing.T) {
	s, b := start(t)
	for _, c := range []struct {
		status int
		body   string
		code   errcode.Code
		says   string
	}{
		{http.StatusBadRequest, `{"message":"Bad.","validations":[{"field":"q","detail":"too long"}]}`, errcode.Invalid, "Bad. q: too long"},
		{http.StatusGone, "<html><title>410 -\n Gone</title></html>", errcode.NotFound, "410 - Gone"},
		{http.StatusConflict, "{}", errcode.Conflict, "no cause given"},
		{http.StatusRequestEntityTooLarge, "<html>", errcode.TooLarge, "a web page, not the API"},
	} {
		s.Once("GET", answer(c.status, c.body))
		_, err := b.List(t.Context())
		fails(t, err, c.code, c.says)
	}
}
