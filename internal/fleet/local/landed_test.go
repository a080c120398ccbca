package local_test

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/change"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// inShop runs a script in the main checkout as the person, and returns what it printed. $ADA is ada's worktree.
func (r *rig) inShop(script string) string {
	r.t.Helper()
	ada, _ := r.fleet.ByName("ada")
	cmd := exec.CommandContext(r.t.Context(), "sh", "-ec", script)
	cmd.Dir = filepath.Join(r.home, "shop")
	cmd.Env = append(r.env.Pairs(), "ADA="+ada.Path,
		"GIT_AUTHOR_NAME=pat", "GIT_AUTHOR_EMAIL=p@example.com", "GIT_COMMITTER_NAME=pat", "GIT_COMMITTER_EMAIL=p@example.com")
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s\n%v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// endTaskWithFile has a new agent ada write a file for a task, and end that with a status.
func (r *rig) endTaskWithFile(status string) *coordv1.Task {
	r.t.Helper()
	r.startWorking()
	r.waitFor(fleet.Busy, "in_progress")
	r.inShop("echo paging > $ADA/orders")
	history, _, err := r.History(r.t.Context(), "ada", fleet.Page{Number: 1, Size: 1})
	bustest.Must(0, err)
	ada := &coordv1.Caller{AgentId: bustest.Must(r.fleet.ByName("ada")).ID}
	req := &coordv1.UpdateTaskRequest{Caller: ada, Id: history[0].GetId(), Status: status}
	task := bustest.Must(r.work.UpdateTask(r.t.Context(), req)).GetTask()
	r.hook(editors.Stop, "")
	r.waitFor(fleet.Idle, status)
	return task
}

// wantKept fails unless a delete of what has landed leaves ada, for a reason with the text in it.
func (r *rig) wantKept(text string) {
	r.t.Helper()
	resp := bustest.Must(r.DeleteIfLanded(r.t.Context(), "ada"))
	if resp.GetAgent().GetStatus() == fleet.Deleted || !strings.Contains(resp.GetMessage(), text) {
		r.t.Fatalf("got %q, want her kept with %q", resp.GetMessage(), text)
	}
}

// wantDeletedWithHerBranch fails unless a delete of what has landed takes all of ada.
func (r *rig) wantDeletedWithHerBranch(landedOn string) {
	r.t.Helper()
	said := bustest.Must(r.DeleteIfLanded(r.t.Context(), "ada")).GetMessage()
	if !strings.HasPrefix(said, "Deleted ada. All its work is on "+landedOn+",") {
		r.t.Errorf("got %q", said)
	}
	r.wantNothingLeft()
}

// wantDeletedButHerBranch deletes ada, and returns what that says.
func (r *rig) wantDeletedButHerBranch() string {
	r.t.Helper()
	said := bustest.Must(r.Delete(r.t.Context(), "ada")).GetMessage()
	bustest.Equal(r.t, r.inShop("git show fleet/ada:orders"), "paging")
	return said
}

// squashOnto lands a task on a branch as coord does, and records that in git and on the bus.
func (r *rig) squashOnto(branch string, task *coordv1.Task) {
	r.t.Helper()
	ctx := r.t.Context()
	landed := r.inShop("git switch -q " + branch + "; git merge -q --squash fleet/ada >/dev/null; " +
		"git commit -qm Land -m '" + change.TaskTrailer + task.GetId() + "'; git rev-parse HEAD")
	repo := change.Repo{Git: r.git}
	record := bustest.Must(repo.RecordLanding(ctx, bustest.Must(repo.Target(ctx, branch)), landed, task.GetWork().GetCommit()))
	bustest.Must(0, r.git.UpdateRefs(ctx, "test", record))
	r.reportLanding(&coordv1.ReportLandingRequest{Id: task.GetId(), Landed: landed})
}

func (r *rig) reportLanding(req *coordv1.ReportLandingRequest) {
	r.t.Helper()
	bustest.Must(coordv1.NewDRPCTaskServiceClient(r.bus).ReportLanding(r.t.Context(), req))
}

func TestWorkThatWasMergedByHandCountsAsLanded(t *testing.T) {
	for name, script := range map[string]string{
		"merged":   "git merge -q fleet/ada",
		"squashed": "git merge -q --squash fleet/ada; git commit -qm Squash",
		"rebased":  "echo x > other; git add other; git commit -qm Other; git cherry-pick fleet/ada",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "")
			task := r.endTaskWithFile("completed")
			r.wantKept("coord land " + task.GetId()[:8])
			r.inShop(script)
			r.wantDeletedWithHerBranch("main")
		})
	}
}

func TestLandedWorkStaysLandedWhenTheTargetChangesItAgain(t *testing.T) {
	for _, branch := range []string{"main", "release"} {
		t.Run(branch, func(t *testing.T) {
			r := newRig(t, "")
			r.inShop("git branch release")
			r.squashOnto(branch, r.endTaskWithFile("completed"))
			r.inShop("echo better > orders; git commit -qam Better; echo draft > $ADA/next")
			r.wantKept("coord fleet diff ada")
			r.inShop("rm $ADA/next")
			r.wantDeletedWithHerBranch(branch)
			bustest.Equal(t, r.inShop("git for-each-ref refs/coord/kept"), "")
		})
	}
}

func TestLandedWorkStaysLandedWhenTheTargetIsRebased(t *testing.T) {
	r := newRig(t, "")
	r.inShop("git switch -qc upstream; echo u > u; git add u; git commit -qm Upstream; git switch -q main")
	r.squashOnto("main", r.endTaskWithFile("completed"))
	r.inShop("echo better > orders; git commit -qam Better; git rebase -q upstream")
	r.wantDeletedWithHerBranch("main")
}

func TestALandingThatIsNotOnTheTargetCostsNoBranch(t *testing.T) {
	r := newRig(t, "")
	r.squashOnto("main", r.endTaskWithFile("completed"))
	r.inShop("git reset -q --hard HEAD~")
	r.wantKept("has not landed")
	r.wantDeletedButHerBranch()
}

func TestCleaningUpSparesABranchThatIsQueued(t *testing.T) {
	r := newRig(t, "")
	task := r.endTaskWithFile("completed")
	r.reportLanding(&coordv1.ReportLandingRequest{Id: task.GetId(), Landing: &coordv1.Landing{State: "queued", Onto: "release"}})
	r.inShop("git merge -q fleet/ada")
	r.wantKept("has not landed")
	if said := r.wantDeletedButHerBranch(); !strings.Contains(said, "coord land "+task.GetId()[:8]) {
		t.Errorf("got %q", said)
	}
}

func TestTheWorkOfATaskThatFailedHasNotLanded(t *testing.T) {
	r := newRig(t, "")
	r.endTaskWithFile("failed")
	r.wantKept("coord fleet diff ada")
	r.wantDeletedButHerBranch()
}

func TestDeleteNamesWhatAStartFromTheTargetHasSaved(t *testing.T) {
	r := newRig(t, "")
	r.startIdle()
	r.writeInWorktree("loose")
	r.claimTask("ada", r.sendTask(bustest.Person("pat"), "anyone", "Add paging"))
	saved := r.inShop("git for-each-ref --format='%(refname)' refs/coord/saved")
	if said := bustest.Must(r.Delete(t.Context(), "ada")).GetMessage(); !strings.Contains(said, "kept in "+saved+".") {
		t.Errorf("got %q, want it to name %q", said, saved)
	}
}

func TestAnAgentWithATaskIsNotDoneWith(t *testing.T) {
	r := newRig(t, "")
	r.startWorking()
	r.waitFor(fleet.Busy, "in_progress")
	r.wantKept("it is busy")
	bustest.Must(r.Stop(t.Context(), "ada"))
	r.wantKept("tasks that have not ended")
}
