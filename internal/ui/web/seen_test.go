package web_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// call makes one of the page's RPCs, and returns the status and the body of the answer.
func call(t *testing.T, page, rpc, body string) (int, string) {
	t.Helper()
	resp := open(t, page+"/api/call/"+rpc, body, "")
	defer resp.Body.Close()
	return resp.StatusCode, string(bustest.Must(io.ReadAll(resp.Body)))
}

func TestEveryChangeOfARecordNeedsWhatWasSeen(t *testing.T) {
	e := testenv.New(t)
	page := serve(t, e, "")
	var sent coordv1.Task
	e.JSON(&sent, "task", "send", "ann", "Fix the build")
	var asked coordv1.Approval
	e.JSON(&asked, "--as", "ann", "approvals", "request", "Drop the table")
	e.Run("--as", "ann", "reserve", "api/**")
	e.Run("fleet", "create", "bob", "--", "sleep", "600")
	defer e.Run("fleet", "delete", "bob")

	task := sent.GetId()
	const otherStatus = `{"status":"another"}`
	cases := map[string]struct{ fields, seen string }{
		"ApprovalService/DecideApproval":  {`"decision":"approved","id":"` + asked.GetId() + `"`, otherStatus},
		"BrakeService/Pause":              {`"name":"ann"`, `{"paused_by":"eve"}`},
		"BrakeService/Resume":             {`"name":""`, `{"paused_by":"eve"}`},
		"FleetService/DeleteFleetAgent":   {`"name":"bob"`, otherStatus},
		"FleetService/RestartFleetAgent":  {`"name":"bob"`, otherStatus},
		"FleetService/StopFleetAgent":     {`"name":"bob"`, otherStatus},
		"HandoverService/HandOver":        {`"name":"bob","role":"coder"`, otherStatus},
		"LandService/CancelLanding":       {`"names":["` + task + `"]`, otherStatus},
		"LandService/Land":                {`"names":["` + task + `"]`, otherStatus},
		"ReservationService/ReleaseFiles": {`"force":true,"paths":["api/**"]`, `{"holder":"eve"}`},
		"TaskService/SendBackTask":        {`"note":"Again","id":"` + task + `"`, otherStatus},
		"TaskService/UpdateTask":          {`"status":"canceled","id":"` + task + `"`, otherStatus},
	}
	for name, rule := range access.OfPage() {
		if !rule.NeedsSeen() {
			continue
		}
		tc, ok := cases[name]
		if !ok {
			t.Errorf("%s has no case here", name)
			continue
		}
		rpc := strings.Replace(name, "/", ".", 1)
		status, body := call(t, page, rpc, "{"+tc.fields+"}")
		if status != http.StatusBadRequest || !strings.Contains(body, "what the page had shown") {
			t.Errorf("%s without what was seen: got %d %s", name, status, body)
		}
		status, body = call(t, page, rpc, fmt.Sprintf(`{"caller":{"seen":%s},%s}`, tc.seen, tc.fields))
		if status != http.StatusConflict || !strings.Contains(body, "has changed since you saw it") {
			t.Errorf("%s on a record that has changed: got %d %s", name, status, body)
		}
	}
}

func TestASecondPressIsRefusedAndARetryIsNot(t *testing.T) {
	e := testenv.New(t)
	page := serve(t, e, "")
	pause := func(key string) int {
		status, _ := call(t, page, "BrakeService.Pause", `{"caller":{"key":"`+key+`","seen":{"paused_by":""}},"name":"ann"}`)
		return status
	}
	bustest.Equal(t, pause("first"), http.StatusOK)
	bustest.Equal(t, pause("first"), http.StatusOK)
	bustest.Equal(t, pause("second"), http.StatusConflict)
}

func TestThePageStartsNoCommandOfItsOwn(t *testing.T) {
	e := testenv.New(t)
	status, body := call(t, serve(t, e, ""), "FleetService.CreateFleetAgent", `{"name":"bob","command":["sleep","600"]}`)
	if status != http.StatusForbidden || !strings.Contains(body, "commands of roles") {
		t.Errorf("got %d %s", status, body)
	}
}

func TestAVisitorIsToldWhatItCannotDo(t *testing.T) {
	e := testenv.New(t)
	cannot := func(as string) map[string]string {
		resp := open(t, serve(t, e, as)+"/api/visitor", "", "")
		defer resp.Body.Close()
		var visitor struct{ Cannot map[string]string }
		if err := json.NewDecoder(resp.Body).Decode(&visitor); err != nil {
			t.Fatal(err)
		}
		return visitor.Cannot
	}
	bustest.Equal(t, len(cannot("")), 0)
	agents := cannot("ann")
	if !strings.Contains(agents["LandService.Land"], "read-only") || agents["TaskService.ListTasks"] != "" {
		t.Errorf("an agent's page is told %v", agents)
	}
}
