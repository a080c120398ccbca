package landing_test

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestWorkThatWasSquashedByHandAndEditedIsNotSentBack(t *testing.T) {
	r := newRig(t)
	id := r.done("Change a", files{"a.txt": "ada\n"})
	squashed := commit(r.Repo, files{"a.txt": "ada\n", "b.txt": "pat\n"})
	commit(r.Repo, files{"a.txt": "ada, edited\n"})

	bustest.Equal(t, r.land("landed", id).GetLanded(), squashed)
	bustest.Equal(t, r.task(id).GetFollowUp()+r.read("a.txt"), "ada, edited\n")
}

func TestAFollowUpThatDropsTheChangeIsNotSaidToHaveLanded(t *testing.T) {
	r := newRig(t)
	id := r.done("Change a", files{"a.txt": "ada\n"})
	commit(r.Repo, files{"a.txt": "pat\n"})
	followUp := r.complete(r.land("sent_back", id).GetFollowUp(), r.work("main", nil))

	contains(t, r.awaitLanding(followUp, "waiting"), "has not landed", "--force")
	r.land("waiting", id)
	bustest.Equal(t, r.task(id).GetLanded(), "")

	r.ask(&coordv1.LandRequest{Names: []string{id}, Force: true}, "landed")
	bustest.Equal(t, r.subjects(), "Save work")
}

func TestADependencyThatLandedOnAnotherMachineHasToBePulled(t *testing.T) {
	r := newRig(t)
	remote := r.work("main", files{"c.txt": "c\n"})
	remote.Host = "laptop-2"
	first := r.complete(r.send("First"), remote)
	bustest.Must(r.tasks.ReportLanding(t.Context(), &coordv1.ReportLandingRequest{Id: first, Landed: remote.GetCommit()}))
	second := r.complete(r.send("Second", first), r.work("main", files{"d.txt": "d\n"}))

	r.refuses(&coordv1.LandRequest{Names: []string{second}}, errcode.Refused, "pull that into main")

	r.Git("merge", "-q", remote.GetCommit())
	r.land("landed", second)
}

func TestAConflictNamesTheDependentThatMayHaveResolvedIt(t *testing.T) {
	r := newRig(t)
	first := r.done("First", files{"a.txt": "1\n"})
	second := r.done("Second", files{"a.txt": "2\n"})
	both := r.complete(r.send("Both", first, second), r.work("main", files{"a.txt": "1 and 2\n"}))

	items := r.ask(&coordv1.LandRequest{Names: []string{first, both}}, "landed sent_back queued")

	contains(t, r.task(items[1].GetFollowUp()).GetDescription(), "coord task diff "+both[:8])
}

func TestTheBranchOfADeletedAgentLandsWithoutACanceledTask(t *testing.T) {
	r := newRig(t)
	id := r.send("Unwanted")
	work := r.work("main", files{"unwanted": "x"})
	work.Branch = "fleet/ada"
	r.Git("branch", work.GetBranch(), work.GetCommit())
	ada := bustest.As("ada")
	bustest.Must(r.tasks.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: ada, Id: id}))
	contains(t, r.land("refused", "ada").GetReason(), "is working on")
	bustest.Must(r.tasks.UpdateTask(t.Context(), &coordv1.UpdateTaskRequest{Caller: r.person, Id: id, Status: "canceled"}))
	holder := &coordv1.Caller{AgentId: r.task(id).GetParties().GetHolderId()}
	bustest.Must(r.tasks.ReportWork(t.Context(), &coordv1.ReportWorkRequest{Caller: holder, Id: id, Work: work}))

	contains(t, r.land("refused", "ada").GetReason(), id[:8], "canceled")

	r.Git("branch", "-f", work.GetBranch(), commit(r.desk, files{"wanted": "y"}))
	r.land("landed", "ada")
	bustest.Equal(t, r.read("unwanted")+r.read("wanted"), "y")
}
