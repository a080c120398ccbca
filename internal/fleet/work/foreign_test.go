package work

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (r *rig) wantBuildsOn(id string, want ...string) {
	r.t.Helper()
	if got := r.get(id).GetWork().GetBuildsOn(); !slices.Equal(got, want) {
		r.t.Errorf("the task builds on %q, want %q", got, want)
	}
}

func TestACommitThatTheTargetHasDroppedDoesNotComeBack(t *testing.T) {
	for name, merge := range map[string]func(*agent){
		"merged by the agent": func(a *agent) { a.Git("merge", "-q", "main") },
		"synced, with no reflog": func(a *agent) {
			bustest.Must(a.rig.service.Sync(a.rig.t.Context(), a.member(), nil))
			a.Git("reflog", "expire", "--expire=all", "--all")
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			ada := r.member("ada")
			id := ada.take()
			commitFile(r.Repo, "secret", "1")
			merge(ada)
			r.Git("reset", "-q", "--hard", "HEAD~")
			ada.Write("own", "1")
			r.wantFiles(ada.done(id).GetId(), "own")
		})
	}
}

func TestAnAgentsCommitThatTheTargetHadForAWhileStaysItsOwn(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := ada.take()
	commitFile(ada.Repo, "own", "1")
	r.Git("merge", "-q", "fleet/ada")
	r.Git("reset", "-q", "--hard", "HEAD~")
	r.wantFiles(ada.done(id).GetId(), "own")
}

func TestAPeersTaskThatWasMergedByHandIsBuiltOn(t *testing.T) {
	r := newRig(t)
	peers := r.member("ada").do("peer", "1")
	bob := r.member("bob")
	id := bob.take()
	bob.Git("merge", "-q", "fleet/ada")
	bob.Write("own", "1")
	r.wantFiles(bob.done(id).GetId(), "own")
	r.wantBuildsOn(id, peers)
}

func TestAnAmendDoesNotJoinTwoTasks(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	first := ada.do("first", "1")
	second := ada.take()
	ada.Write("second", "2")
	ada.Git("add", "second")
	ada.Git("commit", "-q", "--amend", "--no-edit")
	r.wantFiles(ada.done(second).GetId(), "second")
	r.wantBuildsOn(second, first)
}

func TestARebaseDoesNotTakeInCommitsFromBeforeTheClaim(t *testing.T) {
	r := newRig(t)
	ada := r.outsider("ada")
	commitFile(ada.Repo, "before", "1")
	id := ada.take()
	commitFile(ada.Repo, "own", "2")
	commitFile(r.Repo, "target", "3")
	ada.Git("rebase", "-q", "main")
	r.wantFiles(ada.done(id).GetId(), "own")
}

func TestABranchThatTheWorkTakesInIsNamed(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	r.Git("switch", "-qc", "private")
	commitFile(r.Repo, "private", "1")
	r.Git("switch", "-q", "main")
	id := ada.take()
	ada.Git("switch", "-q", "private")
	ada.Write("own", "2")
	contains(t, ada.done(id).GetCodeNote(), `another branch ("private")`)
}

func TestTheDependenciesOfACanceledTaskAreTakenBack(t *testing.T) {
	r := newRig(t)
	one := r.member("ada").do("shared", edited("5", "one"))
	other := r.member("bob").do("shared", edited("5", "other"))
	cy := r.member("cy")
	earlier := cy.do("earlier", "1")
	abandoned := cy.take(one, other)
	cy.Write("half", "2")
	r.person().set(abandoned, canceled)

	next := cy.do("next", "3")
	bustest.Equal(t, cy.read("shared"), lines)
	r.wantFiles(abandoned, "half")
	r.wantFiles(next, "next")
	r.wantBuildsOn(next, earlier)
}

func TestADependencyThatWasRevertedIsSaidToBe(t *testing.T) {
	r := newRig(t)
	module := r.member("ada").do("module", "1")
	r.land(module)
	r.Git("revert", "--no-edit", "HEAD")
	contains(t, r.member("bob").claim(r.send("bob", module)), "has reverted it")
	r.Git("revert", "--no-edit", "HEAD")
	contains(t, r.member("cy").claim(r.send("cy", module)), "is in your worktree")
}

func TestMarkersThatAnEarlierHolderLeftAreNamed(t *testing.T) {
	r := newRig(t)
	ada, bob := r.member("ada"), r.member("bob")
	id := r.send("")
	ada.claim(id)
	ada.Write("shared", "<<<<<<< "+revision(r.Repo, "HEAD")+"\n")
	ada.set(id, pending)
	contains(t, bob.claim(id), "The earlier work on this task", "There is a clash", `"shared"`)
}

func TestACopiedSecretThatTheAgentCommitsIsRefused(t *testing.T) {
	r := newRig(t)
	r.Write("env.ignored", "secret")
	r.Write(".worktreeinclude", "env.ignored\n")
	ada := r.member("ada")
	worktree.Prepare(t.Context(), proc.EnvOf(r.Vars...), r.Dir, ada.Dir)
	id := ada.take()
	ada.Git("add", "--force", "env.ignored")
	ada.Write("own", "1")

	_, err := r.try(ada.request(id, completed))
	bustest.Equal(t, errcode.Of(err), errcode.Refused)
	contains(t, err.Error(), "(env.ignored)", "git rm --cached")
	ada.Git("rm", "-q", "--cached", "env.ignored")
	r.wantFiles(ada.done(id).GetId(), "own")
}

func TestACallByNameFromTheMainCheckoutFindsTheAgentsWorktree(t *testing.T) {
	r := newRig(t)
	ada := r.outsider("ada")
	bustest.Must(r.bus.Agents.Heartbeat(t.Context(), &coordv1.HeartbeatRequest{Caller: ada.caller()}))
	fromMain := &agent{Repo: r.Repo, rig: r, name: "ada"}
	for _, file := range []string{"first", "second"} {
		id := fromMain.take()
		commitFile(ada.Repo, file, "1")
		r.wantFiles(fromMain.done(id).GetId(), file)
	}
	contains(t, fromMain.done(fromMain.take()).GetCodeNote(), "It has no work", filepath.Base(ada.Dir))
}

func TestAnAgentsDiffHasTheTasksThatItsWorktreeHasLeftBehind(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	ada.do("named", "1")
	ada.claim(r.send(""))
	ada.Write("pooled", "2")
	var paths []string
	for _, file := range r.diff(&coordv1.DiffWorkRequest{Agent: "ada", Stat: true}).GetFiles() {
		paths = append(paths, file.GetPath())
	}
	bustest.Equal(t, strings.Join(paths, " "), "named pooled")
}

func TestWhoeverWaitsForACheckIsToldThatItWasStopped(t *testing.T) {
	r := newRig(t)
	r.useTrustedCheck()
	ada := r.member("ada")
	id := ada.take()
	ada.Write("slow", "")
	var err error
	await := inBackground(func() { _, err = r.try(ada.request(id, completed)) })
	r.awaitCheckRuns(1)
	bustest.Must(0, r.service.Close(t.Context(), ada.member(), nil))
	await()
	bustest.Equal(t, errcode.Of(err), errcode.Refused)
}

func TestWhatASaveLeavesOutIsNamed(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := ada.take()
	ada.Write("shared", "stashed")
	ada.Git("stash", "-q")
	ada.Git("init", "-q", "nested")
	contains(t, ada.done(id).GetCodeNote(), `left out: "nested"`, "git stash list")
}

func TestAPatchCanHaveBinaryFiles(t *testing.T) {
	r := newRig(t)
	id := r.member("ada").do("image", "\x00\x01")
	r.Write(filepath.Join(r.Home, "patch"), r.diff(&coordv1.DiffWorkRequest{TaskId: id, Binary: true}).GetPatch())
	r.Git("apply", filepath.Join(r.Home, "patch"))
	bustest.Equal(t, r.person().read("image"), "\x00\x01")
}

func TestAFileThatTheAgentCommittedWithoutItsFilterIsRefused(t *testing.T) {
	r := newRig(t)
	commitFile(r.Repo, ".gitattributes", "secret filter=vault\n")
	ada := r.member("ada")
	id := ada.take()
	ada.Write("secret", "plain\n")
	// Git reads a file again if it is as new as the index.
	bustest.Must(0, os.Chtimes(filepath.Join(ada.Dir, "secret"), time.Time{}, time.Unix(1e9, 0)))
	ada.Git("add", "secret")
	ada.Git("commit", "-q", "-m", "Add a secret")
	r.Git("config", "filter.vault.clean", "tr a-z n-za-m")

	_, err := r.try(ada.request(id, completed))
	contains(t, fmt.Sprint(err), "without their filter (secret)")
	ada.Git("add", "--renormalize", "secret")
	bustest.Equal(t, r.Git("show", ada.done(id).GetWork().GetCommit()+":secret"), "cynva\n")
}
