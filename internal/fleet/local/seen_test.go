package local_test

import (
	"fmt"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// having returns the person as a caller who has seen an agent with a status.
func having(status string) *coordv1.Caller {
	caller := bustest.Person("pat")
	caller.Seen = &coordv1.Json{Text: fmt.Sprintf(`{"status":%q}`, status)}
	return caller
}

func TestOfTwoActionsOnWhatWasSeenOnlyTheFirstIsDone(t *testing.T) {
	r := newRig(t, "")
	// A stop has to kill this command, and has the agent's lock while it waits for that.
	command := []string{"/bin/sh", "-c", `trap 'echo told > ~/log' TERM HUP; echo ready > ~/log; while :; do read -r _; done`}
	bustest.Must(r.Create(t.Context(), &coordv1.CreateFleetAgentRequest{Name: "ada", Command: command}))
	tmuxtest.Until(t, "the command runs", func() bool { return r.read("log") == "ready\n" })
	r.hook(editors.Start, "")
	r.waitFor(fleet.Idle)
	service := &fleet.Service{Local: func(c *coordv1.Caller, _ proc.Env) fleet.LocalBackend { return r.fleet.ForCaller(c, r.env) }}

	stopped := make(chan error, 1)
	go func() {
		_, err := service.StopFleetAgent(t.Context(), &coordv1.StopFleetAgentRequest{Caller: having(fleet.Idle), Name: "ada"})
		stopped <- err
	}()
	tmuxtest.Until(t, "the stop is under way", func() bool { return r.read("log") == "told\n" })

	_, err := service.DeleteFleetAgent(t.Context(), &coordv1.DeleteFleetAgentRequest{Caller: having(fleet.Idle), Name: "ada"})
	bustest.Fails(t, err, errcode.Conflict, `status is now "stopped"`)
	bustest.Must(0, <-stopped)

	_, err = service.RestartFleetAgent(t.Context(), &coordv1.RestartFleetAgentRequest{Caller: having(fleet.Failed), Name: "ada"})
	bustest.Fails(t, err, errcode.Conflict, `status is now "stopped"`)
	_, err = service.HandOver(t.Context(), &coordv1.HandOverRequest{Caller: having(fleet.Idle), Name: "ada", Role: "coder"})
	bustest.Fails(t, err, errcode.Conflict, `status is now "stopped"`)
	bustest.Must(service.DeleteFleetAgent(t.Context(), &coordv1.DeleteFleetAgentRequest{Caller: having(fleet.Stopped), Name: "ada"}))
}

func TestOnlyACreateThatWasSeenIsCutShort(t *testing.T) {
	r := newRig(t, `fleet.setup = 'echo ran > ~/log; tail -f /dev/null'`)
	bustest.Must(r.Trust(t.Context(), nil, false))
	created := make(chan error, 1)
	go func() { created <- r.create("ada", "true") }()
	tmuxtest.Until(t, "the set-up runs", func() bool { return r.read("log") != "" })

	_, err := r.fleet.ForCaller(having(fleet.Stopped), r.env).Delete(t.Context(), "ada")
	bustest.Fails(t, err, errcode.Conflict, `status is now "pending"`)

	bustest.Must(r.fleet.ForCaller(having(fleet.Pending), r.env).Delete(t.Context(), "ada"))
	bustest.Fails(t, <-created, errcode.Refused, "deleted while it was being created")
}
