package work

// These tests are of checkouts that are not the fleet's.

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestACheckoutIsOnlyRead(t *testing.T) {
	r := newRig(t)
	module := r.member("ada").do("module", "1")
	commit := r.get(module).GetWork().GetCommit()
	bob := r.outsider("bob")
	commitFile(bob.Repo, "before the claim", "2")
	r.Git("pack-refs", "--all")

	id := r.send("bob", module)
	contains(t, bob.claim(id), "git merge "+commit)
	bustest.Equal(t, bob.read("module"), "")
	bob.Git("merge", "-q", "--no-edit", commit)
	tip := commitFile(bob.Repo, "user", "3")
	bob.Write("uncommitted", "4")

	task := bob.done(id)
	r.wantFiles(id, "user")
	contains(t, task.GetCodeNote(), `left out: "uncommitted"`)
	bustest.Equal(t, task.GetWork().GetBuildsOn()[0], module)
	bustest.Equal(t, revision(bob.Repo, "HEAD"), tip)
	bustest.Equal(t, bob.Git("status", "--porcelain"), "?? uncommitted\n")
}

func TestCommitsOnTheTargetHaveLanded(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	bob := r.agentIn("bob", r.Dir)

	idle := bob.take()
	r.land(ada.do("first", "1"))
	bustest.Equal(t, bob.done(idle).GetLanded(), "")
	r.wantFiles(idle)

	id := bob.take()
	r.land(ada.do("second", "2"))
	own := commitFile(r.Repo, "own", "3")
	r.land(ada.do("third", "4"))
	bustest.Equal(t, bob.done(id).GetLanded(), own)
	r.wantFiles(id, "own")
}

func TestWorkOnADetachedHead(t *testing.T) {
	r := newRig(t)
	r.Git("switch", "-q", "--detach")
	bob := r.agentIn("bob", r.Dir)
	id := bob.take()
	commitFile(r.Repo, "own", "1")
	task := bob.done(id)
	r.wantFiles(id, "own")
	bustest.Equal(t, task.GetWork().GetBranch()+task.GetWork().GetTarget()+task.GetLanded(), "")
}

func TestWorkOnAnUnbornBranch(t *testing.T) {
	r := newRig(t)
	r.Git("switch", "-q", "--orphan", "fresh")
	bob := r.agentIn("bob", r.Dir)
	r.wantFiles(bob.done(bob.take()).GetId())

	id := bob.take()
	commitFile(r.Repo, "first", "1")
	tip := commitFile(r.Repo, "second", "2")
	bustest.Equal(t, bob.done(id).GetLanded(), tip)
	r.wantFiles(id, "first", "second")
}

func TestWorkInAWorktreeThatWasMadeAfterTheClaim(t *testing.T) {
	r := newRig(t)
	id := r.agentIn("bob", r.Dir).take()
	commitFile(r.Repo, "persons", "1")
	bob := r.outsider("bob")
	commitFile(bob.Repo, "own", "2")
	bustest.Equal(t, bob.done(id).GetLanded(), "")
	r.wantFiles(id, "own")
}

func TestTasksNeedNoRepositoryAndNoGit(t *testing.T) {
	r := newRig(t)
	ada := r.agentIn("ada", t.TempDir())
	r.wantFiles(ada.done(ada.take()).GetId())

	bob := r.outsider("bob")
	withoutGit := proc.PackEnv([]string{"PATH=" + t.TempDir()})
	id := bob.take()
	commitFile(bob.Repo, "own", "1")
	req := bob.request(id, completed)
	req.Environ = withoutGit
	task := bustest.Must(r.try(req))
	bustest.Equal(t, task.GetStatus(), completed)
	contains(t, task.GetCodeNote(), "could not be recorded", "git is not on the PATH")

	r.useTrustedCheck()
	req = bob.request(bob.take(), completed)
	req.Environ = withoutGit
	commitFile(bob.Repo, "own", "2")
	_, err := r.try(req)
	bustest.Fails(t, err, errcode.Refused, "git is not on the PATH")
}

func TestAnOldGitRecordsWorkButMergesNone(t *testing.T) {
	r := newRig(t)
	script := fmt.Sprintf("#!/bin/sh\ncase \"$*\" in *version) echo git version 2.34.1;; *) exec %s \"$@\";; esac\n",
		bustest.Must(exec.LookPath("git")))
	// A program that this process wrote could still be open in a child of another test.
	program := filepath.Join(r.Home, "git")
	bustest.Must(0, r.Program("cp", r.Write(filepath.Join(r.Home, "script"), script), program).Run())
	bustest.Must(0, os.Chmod(program, 0o700))
	r.members.env = proc.EnvOf(slices.Concat(r.Vars, []string{"PATH=" + r.Home})...)

	module := r.member("ada").do("module", "1")
	r.wantFiles(module, "module")
	contains(t, r.member("bob").claim(r.send("bob", module)), "2.34", "git merge ")
}

func TestAFollowUpInACheckoutHasToKeepTheWork(t *testing.T) {
	r := newRig(t)
	bob := r.outsider("bob")
	original := bob.take()
	commit := commitFile(bob.Repo, "module", "1")
	bob.done(original)
	commitFile(r.Repo, "news", "2")

	first := r.sendBack(original)
	contains(t, bob.claim(first), "git merge "+commit, `"main"`)
	bob.Git("merge", "-q", "--no-edit", "main")
	commitFile(bob.Repo, "fix", "3")
	bob.done(first)
	r.wantFiles(first, "fix", "module")

	second := r.sendBack(first)
	bob.Git("switch", "-q", "-c", "other", "main")
	bob.claim(second)
	commitFile(bob.Repo, "unrelated", "4")
	_, err := r.try(bob.request(second, completed))
	bustest.Fails(t, err, errcode.Refused, "lack the work")

	bob.Git("reset", "-q", "--hard", "main")
	bob.done(second)
	r.wantFiles(second, "fix", "module")
}
