package local_test

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// claimAsAda returns the id of the task that her claim gets, or "".
func (r *rig) claimAsAda(id string) (string, error) {
	resp, err := r.work.ClaimTask(r.t.Context(), &coordv1.ClaimTaskRequest{Caller: bustest.As("ada"), Id: id})
	return resp.GetTask().GetId(), err
}

func TestAPlainCommandCanClaimOnceWhatWasTypedForIt(t *testing.T) {
	r := newRig(t, "")
	pat := bustest.Person("pat")
	bustest.Must(r.Create(t.Context(), &coordv1.CreateFleetAgentRequest{Name: "ada", Command: lineReader}))
	first := r.sendTask(pat, "ada", "Add paging")
	r.waitForLine(1, "Add paging")
	bustest.Equal(t, bustest.Must(r.claimAsAda("")), first)
	bustest.Equal(t, bustest.Must(r.claimAsAda("")), "")

	// She hears of the next one while she holds the first, and of each only once.
	second := r.sendTask(pat, "ada", "Add sorting")
	var mail string
	tmuxtest.Until(t, "she has mail about the second", func() bool {
		mail += r.bus.Mail(bustest.As("ada"))
		return strings.Contains(mail, second)
	})
	r.setStatus("ada", first, "completed")
	r.waitForLine(2, "Add sorting")
	mail += r.bus.Mail(bustest.As("ada"))
	if strings.Count(mail, first) != 1 || strings.Count(mail, second) != 1 {
		t.Errorf("she got %q", mail)
	}

	bustest.Equal(t, bustest.Must(r.claimAsAda(second)), second)
	_, err := r.claimAsAda(second)
	bustest.Fails(t, err, errcode.Conflict, "already held by ada")

	// Mail about a task that she has given back would have her take it and give it back for ever.
	r.setStatus("ada", second, "pending")
	r.waitForReason(fleet.Idle, "gave it back")
	bustest.Equal(t, r.bus.Mail(bustest.As("ada")), "")
}

func TestAPlainCommandThatHasClaimedATaskIsHandedNoOtherMeanwhile(t *testing.T) {
	r := newRig(t, "")
	bustest.Must(0, r.create("ada", lineReader...))
	pooled := r.sendTask(bustest.Person("pat"), "anyone", "Add sorting")
	r.claimTask("ada", pooled)
	r.waitForReason(fleet.Idle, "no hook has shown")
	bustest.Equal(t, r.read("typed"), "")

	r.writeInWorktree("sorting")
	r.setStatus("ada", pooled, "completed")
	bustest.Equal(t, strings.Join(r.taskByID(pooled).GetWork().GetFiles(), " "), "sorting")
	r.waitForLine(1, "Add paging")
}
