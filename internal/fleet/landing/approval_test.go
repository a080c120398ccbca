package landing_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func asLead(names ...string) *coordv1.LandRequest {
	return &coordv1.LandRequest{Caller: bustest.As("lead"), Names: names}
}

func (r *rig) decide(id, decision string) *coordv1.Approval {
	req := &coordv1.DecideApprovalRequest{Caller: r.person, Id: id, Decision: decision}
	return bustest.Must(coordv1.NewDRPCApprovalServiceClient(r.bus).DecideApproval(r.t.Context(), req)).GetApproval()
}

func TestAnAgentsRequestLandsOnceApproved(t *testing.T) {
	r := newRig(t)
	wanted := r.done("Wanted", files{"c.txt": "c\n"})
	unwanted := r.done("Unwanted", files{"d.txt": "d\n"})
	forced := asLead(wanted)
	forced.Force = true
	r.refuses(forced, errcode.Forbidden, "--force")

	approval := r.ask(asLead(wanted), "needs_approval")[0].GetApprovalId()
	bustest.Equal(t, r.ask(asLead(wanted), "needs_approval")[0].GetApprovalId(), approval)
	rejection := r.ask(asLead(unwanted), "needs_approval")[0].GetApprovalId()
	r.restart()
	r.decide(rejection, "rejected")
	testenv.Eventually(t, "the rejected work is out", func() bool { return statesOf(r.list()) == "needs_approval ready" })
	bustest.Equal(t, r.subjects(), "")

	contains(t, r.decide(approval, "approved").GetComments(), r.task(wanted).GetWork().GetCommit()[:12], "Wanted")
	r.awaitLanded(wanted)
	bustest.Equal(t, r.subjects(), "Wanted")
}

func TestAnApprovalDoesNotCoverAFollowUp(t *testing.T) {
	r := newRig(t)
	id := r.done("Change a", files{"a.txt": "ada\n"})
	commit(r.Repo, files{"a.txt": "pat\n"})
	r.decide(r.ask(asLead(id), "needs_approval")[0].GetApprovalId(), "approved")
	r.awaitLanding(id, "sent_back")

	followUp := r.complete(r.task(id).GetFollowUp(), r.work("main", files{"a.txt": "anything\n"}))
	contains(t, r.awaitLanding(followUp, "waiting"), "mended since")

	r.ask(asLead(id), "needs_approval")
	r.land("landed", id)
}

func TestAutoLandsWhatCompletesFromThenOn(t *testing.T) {
	r := newRig(t)
	old := r.done("Old", files{"1": "1"})
	r.awaitCompletionsSeen()
	r.trustLand("check = 'true'\nauto = true")
	r.restart()
	r.awaitLanded(r.done("New", files{"2": "2"}))

	r.stop()
	missed := r.completeUnseen(r.send("Missed"), r.work("main", files{"3": "3"})).GetId()
	r.start()
	contains(t, r.awaitLanding(missed, "waiting"), "needs the environment")
	bustest.Equal(t, r.subjects(), "New")

	r.Git("branch", "release")
	elsewhere := asLead(r.completeUnseen(r.send("Elsewhere"), r.work("main", files{"4": "4"})).GetId())
	elsewhere.Onto = "release"
	r.ask(elsewhere, "needs_approval")
	r.ask(asLead(missed, old), "landed landed")
}

// awaitCompletionsSeen waits until the queue has looked at the rig's first completion.
func (r *rig) awaitCompletionsSeen() {
	testenv.Eventually(r.t, "the completion is noted", func() bool {
		files, _ := os.ReadDir(filepath.Join(r.opts.Workspace.Dir(), "completions"))
		return len(files) > 0
	})
}

// newAutoRig has a committed table [land] with auto on.
func newAutoRig(t *testing.T) (r *rig, settings string) {
	t.Helper()
	r = newRig(t)
	r.trustLand("check = 'true'\nauto = true")
	settings = r.read(".coord.toml")
	commit(r.Repo, files{".coord.toml": settings})
	return r, settings
}

func TestOnlyThePersonLandsAChangeToTheRulesOfLanding(t *testing.T) {
	r, settings := newAutoRig(t)
	var id string
	for _, text := range []string{"[fleet]\nsetup = 'true'\n" + settings, settings + "timeout = '1h'\n", "[land", ""} {
		id = r.done("Weaken", files{".coord.toml": text})
		contains(t, r.awaitLanding(id, "waiting"), "changes [land]", "coord land "+id[:8])
	}
	r.restart()
	r.ask(asLead(id), "waiting")
	bustest.Equal(t, r.read(".coord.toml"), settings)

	r.land("landed", id)
	bustest.Equal(t, r.subjects(), "Save work|Weaken")
}

func TestThePersonsRequestDoesNotCoverAFollowUpThatRemovesTheCheck(t *testing.T) {
	r, settings := newAutoRig(t)
	r.awaitLanded(r.done("Add a role", files{".coord.toml": settings + "[roles.lead]\nprompt = 'Lead.'\n"}))
	work := r.work("main", files{"a.txt": "ada\n"})
	commit(r.Repo, files{"a.txt": "pat\n"})
	id := r.completeUnseen(r.send("Change a"), work).GetId()

	followUp := r.complete(r.land("sent_back", id).GetFollowUp(), r.work("main", files{".coord.toml": ""}))

	contains(t, r.awaitLanding(followUp, "waiting"), "changes [land]")
}

func TestSettingsBehindALinkAreGuardedToo(t *testing.T) {
	r, settings := newAutoRig(t)
	commit(r.Repo, files{".coord.toml": "", "config/coord.toml": settings})
	if err := os.Symlink("config/coord.toml", filepath.Join(r.Dir, ".coord.toml")); err != nil {
		t.Fatal(err)
	}
	id := r.done("Weaken", files{"config/coord.toml": "# No check.\n"})
	contains(t, r.awaitLanding(id, "waiting"), "changes [land]")
}
