package mcpbridge

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/internal/text/failure"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestALeadIsShownWhyAnAgentIsLimited(t *testing.T) {
	agent := &coordv1.Agent{Name: "ada", State: "limited", Limit: &coordv1.Failure{Cause: failure.UsageLimit, RetryAt: 1}}
	entry := string(rosterFields(agent).appendJSON(nil))
	mustContain(t, entry, `"state":"limited"`, `"status":"busy"`, `"limit":"a usage limit; the next try is due"`)
}

func TestThoseWhoHaveGoneCrowdOutNobodyPresent(t *testing.T) {
	m := newMachine(t)
	agents := coordv1.NewDRPCAgentServiceClient(m.dial())
	for i := range 60 {
		caller := &coordv1.Caller{Session: fmt.Sprint(i), Bound: fmt.Sprint("aa-", i)}
		stream, err := agents.Attach(t.Context(), &coordv1.AttachRequest{Caller: caller})
		if err == nil {
			_, err = stream.Recv()
		}
		if err == nil {
			_, err = agents.Register(t.Context(), &coordv1.RegisterRequest{Caller: caller})
		}
		if err != nil {
			t.Fatal(err)
		}
		stream.Close()
	}
	m.ann.call("join", `{}`)
	testenv.Eventually(t, "all have gone", func() bool { return strings.Count(m.Run("who", "--all"), " gone ") >= 60 })

	m.ann.call("list_agents", `{}`, `"agentId":"ann"`, "nextOffset")
	for _, command := range []string{"who", "status"} {
		if out := m.Run(command); strings.Count(out, "\n") > 20 || !strings.Contains(out, "ann") || !strings.Contains(out, "more gone") {
			t.Errorf("coord %s:\n%s", command, out)
		}
	}
}
