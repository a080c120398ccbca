package web_test

import (
	"bufio"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/internal/ui/web"
)

const token = "right"

func serve(t *testing.T, e *testenv.Env, as string) string {
	e.Run("join", "ann")
	c := e.Client(agentsocket.Options{Name: as})
	isAgent := func() bool { return as != "" }
	page, _, err := web.Local{Conn: c, Workspace: "test", Token: token, Checkouts: c.Checkouts, IsAgent: isAgent}.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(page)
	t.Cleanup(server.Close)
	return server.URL
}

// open posts body if there is one. Header is one "Name: value" on top of the right token.
func open(t *testing.T, url, body, header string) *http.Response {
	req := bustest.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, strings.NewReader(body)))
	if body != "" {
		req.Method = http.MethodPost
	}
	req.Header.Set("Authorization", "Bearer "+token)
	if name, value, ok := strings.Cut(header, ": "); ok {
		req.Header.Set(name, value)
	}
	req.Host = req.Header.Get("Host")
	return bustest.Must(http.DefaultClient.Do(req))
}

func TestRequests(t *testing.T) {
	e := testenv.New(t)
	mine, agents := serve(t, e, ""), serve(t, e, "ann")
	const send, hello = "/api/call/MessageService.Send", `{"to":"ann","text":"hello"}`
	for name, tc := range map[string]struct {
		url, body, header string
		status            int
		want              string
	}{
		"files need no token":   {mine + "/", "", "Authorization: ", 200, "<title>coord"},
		"no token":              {mine + "/api/events", "", "Authorization: ", 401, "coord ui"},
		"a wrong token":         {mine + send, hello, "Authorization: Bearer wrong", 401, "coord ui"},
		"another host":          {mine + "/", "", "Host: example.com", 403, "Host"},
		"another site":          {mine + send, hello, "Origin: https://example.com", 403, "Origin"},
		"another port":          {mine + send, hello, "Origin: http://127.0.0.1:1", 403, "cross-origin"},
		"a call off the list":   {mine + "/api/call/DaemonService.Stop", "{}", "", 501, "no call"},
		"no JSON":               {mine + send, "{", "", 400, "read the request"},
		"too much":              {mine + send, strings.Repeat(" ", 4<<20+1), "", 413, "4 MiB"},
		"the service's refusal": {mine + send, `{"to":"anm","text":"x"}`, "", 404, "did you mean"},
		"an agent's page reads": {agents + "/api/call/MessageService.ListRooms", "{}", "", 200, `"general"`},
		"but does not write":    {agents + send, hello, "", 403, "read-only"},
	} {
		resp := open(t, tc.url, tc.body, tc.header)
		body := string(bustest.Must(io.ReadAll(resp.Body)))
		resp.Body.Close()
		if resp.StatusCode != tc.status || !strings.Contains(body, tc.want) {
			t.Errorf("%s: got %d %.200s, want %d with %q", name, resp.StatusCode, body, tc.status, tc.want)
		}
		if policy := resp.Header.Get("Content-Security-Policy"); tc.status == 200 && !strings.HasPrefix(policy, "default-src 'none'") {
			t.Errorf("%s: the policy is %q", name, policy)
		}
	}
	if mail := e.Run("--as", "ann", "read"); strings.Contains(mail, "hello") {
		t.Errorf("a refused request was stored: %s", mail)
	}
}

func TestTheBrowserGivesTheKeyButNotTheName(t *testing.T) {
	e := testenv.New(t)
	url := serve(t, e, "") + "/api/call/MessageService.Send"
	for range 2 {
		open(t, url, `{"caller":{"name":"bob","key":"once"},"to":"ann","text":"hello"}`, "").Body.Close()
	}
	var read struct{ Messages []struct{ From string } }
	e.JSON(&read, "--as", "ann", "read")
	if len(read.Messages) != 1 || read.Messages[0].From == "bob" {
		t.Errorf("ann got %+v, want one message from the person", read.Messages)
	}
}

func TestEventsFollowTheBus(t *testing.T) {
	e := testenv.New(t)
	resp := open(t, serve(t, e, "")+"/api/events", "", "")
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	await := func(text string) {
		for lines.Scan() {
			if strings.Contains(lines.Text(), text) {
				return
			}
		}
		t.Fatalf("the stream ended before %q", text)
	}
	await(`"name":"ann"`)
	e.Run("--as", "ann", "reserve", "api/**")
	await(`"reserved":["api/**"]`)
	e.Run("daemon", "stop")
	await(`{"error":`)
}

func TestTheBrowsersAddressWorksOnce(t *testing.T) {
	page := serve(t, testenv.New(t), "")
	address := bustest.Must(web.OneTimeAddress(t.Context(), web.Address(strings.TrimPrefix(page, "http://"), token)))
	enter := func() (header string) {
		resp := open(t, address, "", "Authorization: ")
		defer resp.Body.Close()
		return "Authorization: Bearer " + strings.TrimPrefix(resp.Request.URL.Fragment, "token=")
	}
	status := func(header string) int {
		resp := open(t, page+"/api/visitor", "", header)
		defer resp.Body.Close()
		return resp.StatusCode
	}
	bustest.Equal(t, status("Authorization: Bearer "+path.Base(address)), http.StatusUnauthorized)
	first := enter()
	events := open(t, page+"/api/events", "", first)
	defer events.Body.Close()
	bustest.Equal(t, events.StatusCode, http.StatusOK)

	bustest.Equal(t, status(enter()), http.StatusUnauthorized)
	// Either of the two may have been another user.
	bustest.Equal(t, status(first), http.StatusUnauthorized)
	bustest.Must(io.ReadAll(events.Body))
	bustest.Equal(t, status(""), http.StatusOK)
}
