package work

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestCompletionCommitsAWorktreeAndOutlivesIt(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	ada.Write("written before the claim", "1")
	id := ada.take()
	commitFile(ada.Repo, "-dash", "2")
	ada.Write("dir/größe.bin", "\x00\x01")
	ada.Write("cache.ignored", "3")
	bustest.Must(0, os.Symlink("shared", filepath.Join(ada.Dir, "link")))

	work := ada.done(id).GetWork()
	r.wantFiles(id, "-dash", "dir/größe.bin", "link", "written before the claim")
	bustest.Equal(t, work.GetBranch()+" "+work.GetTarget(), "fleet/ada main")
	bustest.Equal(t, work.GetBase(), revision(r.Repo, "main"))
	bustest.Equal(t, work.GetCommit(), revision(ada.Repo, "HEAD"))
	bustest.Equal(t, ada.Git("status", "--porcelain"), "")
	bustest.Equal(t, (<-r.completions).GetId(), id)

	r.members.remove(ada.id)
	r.Git("worktree", "remove", "--force", ada.Dir)
	r.Git("branch", "-q", "-D", "fleet/ada")
	r.Git("reflog", "expire", "--expire=now", "--all")
	r.Git("gc", "-q", "--prune=now")
	contains(t, r.diff(&coordv1.DiffWorkRequest{TaskId: id}).GetPatch(), "+++ b/-dash", "größe.bin")
}

func TestEachTaskOfAnAgentHasOnlyItsOwnChange(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	first := ada.do("first", "1")
	r.wantFiles(ada.done(ada.take()).GetId())

	for _, status := range []string{failed, canceled, pending} {
		id := ada.take()
		ada.Write(status, "2")
		if status == canceled {
			r.person().set(id, status)
		} else {
			ada.set(id, status)
		}
		r.wantFiles(id, status)
	}

	last := ada.take()
	contains(t, r.get(last).GetCodeNote(), "which you did not complete")
	ada.Write("last", "3")
	ada.done(last)
	r.wantFiles(last, "last")
	bustest.Equal(t, strings.Join(r.get(last).GetWork().GetBuildsOn(), " "), first)
}

func TestATaskThatEndsElsewhereKeepsItsChange(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := ada.take()
	ada.Write("unwanted", "1")
	req := &coordv1.UpdateTaskRequest{Caller: r.person().caller(), Id: id, Status: canceled}
	bustest.Must(r.tasks.UpdateTask(t.Context(), req))

	r.wantFiles(ada.do("next", "2"), "next")
	r.wantFiles(id, "unwanted")
}

func TestTasksThatTakeTurnsInAWorktree(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	waiting := ada.take()
	ada.Write("early", "1")
	ada.set(waiting, "blocked")

	between := ada.do("shared", edited("1", "one"))
	r.wantFiles(between, "shared")

	ada.set(waiting, inProgress)
	ada.Write("late", "2")
	ada.Write("shared", edited("1", "one", "9", "nine"))
	ada.done(waiting)
	r.wantFiles(waiting, "early", "late", "shared")
	bustest.Equal(t, r.Git("show", r.get(waiting).GetWork().GetCommit()+":shared"), edited("9", "nine"))

	next := ada.do("next", "3")
	r.wantFiles(next, "next")
	bustest.Equal(t, len(r.get(next).GetWork().GetBuildsOn()), 2)
}

func TestALaterPieceThatBuildsOnAnotherTaskIsTakenWhole(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	waiting := ada.take()
	ada.Write("early", "1")
	ada.do("new", "theirs\n")

	ada.Write("new", "mine\n")
	work := ada.done(waiting).GetWork()
	r.wantFiles(waiting, "early", "new")
	bustest.Equal(t, r.Git("show", work.GetCommit()+":new"), "mine\n")
}

func TestTasksThatAreClaimedTogetherAndDoneInTurn(t *testing.T) {
	r := newRig(t)
	for _, a := range []*agent{r.member("ada"), r.outsider("bob")} {
		ids := []string{a.take(), a.take()}
		for i, id := range ids {
			commitFile(a.Repo, fmt.Sprint("file", i), "text")
			a.done(id)
			r.wantFiles(id, fmt.Sprint("file", i))
		}
	}
}

func TestTheTargetsChangesAreNoPartOfATask(t *testing.T) {
	for _, command := range []string{"merge", "rebase"} {
		t.Run(command, func(t *testing.T) {
			r := newRig(t)
			ada := r.member("ada")
			r.land(ada.do("earlier", "1"))
			id := ada.take()
			commitFile(ada.Repo, "own", "2")
			commitFile(r.Repo, "persons", "3")
			ada.Git(command, "-q", "main")

			ada.done(id)
			r.wantFiles(id, "own")
			r.land(id)
		})
	}
}

func TestNothingIsCommittedForARefusedCompletion(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := ada.take()
	ada.Write("file", "1")

	_, err := r.try(r.outsider("bob").request(id, completed))
	bustest.Fails(t, err, errcode.Forbidden, "held by ada")
	_, err = r.try(r.person().request(id, completed))
	bustest.Fails(t, err, errcode.Forbidden, "held by ada")

	waitFor := &coordv1.UpdateTaskRequest{Caller: ada.caller(), Id: id, AddDependencies: []string{r.send("bob")}}
	bustest.Must(r.try(waitFor))
	_, err = r.try(ada.request(id, completed))
	bustest.Fails(t, err, errcode.Refused, "dependencies")
	bustest.Equal(t, ada.Git("status", "--porcelain"), "?? file\n")
}

func TestACallerCannotStateItsOwnWork(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	req := ada.request(ada.take(), completed)
	tip := revision(r.Repo, "main")
	req.Work = &coordv1.Work{Base: tip, Commit: tip, Files: []string{"made up"}}
	req.Check = &coordv1.Check{State: checkPassed}
	req.Landed = tip

	task := bustest.Must(r.try(req))
	if task.GetWork() != nil || task.GetCheck() != nil || task.GetLanded() != "" {
		t.Errorf("the caller was believed: %v", task)
	}
}

func TestACompletionCanBeRetried(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	req := ada.request(ada.take(), completed)
	ada.Write("file", "1")
	first := bustest.Must(r.try(req))

	ada.Write("later", "2")
	bustest.Equal(t, bustest.Must(r.try(req)).GetWork().GetCommit(), first.GetWork().GetCommit())
	bustest.Equal(t, len(r.completions), 1)
}

func TestAWorktreeInMidRebaseIsLeftAlone(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := ada.take()
	commitFile(ada.Repo, "shared", "mine\n")
	commitFile(r.Repo, "shared", "theirs\n")
	_ = ada.Program("git", "rebase", "main").Run()

	_, err := r.try(ada.request(id, completed))
	bustest.Fails(t, err, errcode.Refused, "rebase")
	_, err = r.service.Sync(t.Context(), ada.member(), nil)
	bustest.Fails(t, err, errcode.Refused, "rebase")
	contains(t, ada.set(id, failed).GetCodeNote(), "could not be recorded")
	contains(t, ada.Git("status"), "rebase in progress")
}

func TestATaskThatTheFirstReleaseHandedOver(t *testing.T) {
	r := newRig(t)
	for _, a := range []*agent{r.member("ada"), r.outsider("bob")} {
		id := r.send(a.name)
		bustest.Must(r.tasks.ClaimTask(t.Context(), &coordv1.ClaimTaskRequest{Caller: a.caller(), Id: id}))
		commitFile(a.Repo, "file", "1")
		a.done(id)
		r.wantFiles(id, "file")
	}
}

func TestCloseRecordsUnfinishedWorkForTheNextHolder(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := r.send("")
	ada.claim(id)
	ada.Write("half", "1")
	bustest.Must(0, r.service.Close(t.Context(), ada.member(), nil))
	bustest.Must(r.tasks.FreeTasks(t.Context(), &coordv1.FreeTasksRequest{Caller: onBehalfOf(ada.id)}))
	r.wantFiles(id, "half")

	bob := r.member("bob")
	contains(t, bob.claim(id), "is in your worktree")
	bob.Write("rest", "2")
	bob.done(id)
	r.wantFiles(id, "half", "rest")
}

func TestAnAgentThatIsCreatedAgainLeavesItsOldWorkAlone(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := ada.take()
	ada.Write("half", "1")
	bustest.Must(0, r.service.Close(t.Context(), ada.member(), nil))
	bustest.Must(r.tasks.FreeTasks(t.Context(), &coordv1.FreeTasksRequest{Caller: onBehalfOf(ada.id)}))
	r.Git("worktree", "remove", ada.Dir)
	r.Git("branch", "-q", "-D", "fleet/ada")

	ada = r.member("ada")
	ada.Write("new", "2")
	r.wantFiles(ada.do("newer", "3"), "new", "newer")
	r.wantFiles(id, "half")
}

func TestARetryKeepsTheEarlierAttempt(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	ada.do("earlier", "0")
	id := ada.take()
	ada.Write("half", "1")
	ada.set(id, failed)
	bustest.Must(r.try(&coordv1.UpdateTaskRequest{Caller: r.person().caller(), Id: id, Retry: true}))

	ada.claim(id)
	ada.Write("rest", "2")
	ada.done(id)
	r.wantFiles(id, "half", "rest")
	bustest.Equal(t, ada.read("earlier"), "0")
}

func TestManyFilesAreCounted(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := ada.take()
	for i := range maxFiles + 2 {
		ada.Write(fmt.Sprint("many/", i), "")
	}
	work := ada.done(id).GetWork()
	bustest.Equal(t, len(work.GetFiles()), maxFiles)
	bustest.Equal(t, work.GetMoreFiles(), 2)
	bustest.Equal(t, r.diff(&coordv1.DiffWorkRequest{TaskId: id, Stat: true}).GetMoreFiles(), 2)
}
