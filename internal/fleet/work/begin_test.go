package work

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestCodeTravelsAlongDependencies(t *testing.T) {
	r := newRig(t)
	ada, bob := r.member("ada"), r.member("bob")
	module := ada.do("module", "1")
	review := ada.done(ada.take(module)).GetId()
	earlier := bob.do("earlier", "2")
	bob.Write("stray", "3")

	// The fleet begins a task before the claim.
	id := r.send("bob", review)
	note := bustest.Must(r.service.Begin(t.Context(), bob.member(), r.get(id)))
	contains(t, note, module[:8], "is in your worktree")
	bustest.Equal(t, bob.read("module"), "1")
	bustest.Equal(t, bob.claim(id), note)
	bustest.Equal(t, r.get(id).GetCodeNote(), note)

	bob.Write("user", "4")
	work := bob.done(id).GetWork()
	r.wantFiles(id, "stray", "user")
	bustest.Equal(t, strings.Join(work.GetBuildsOn(), " "), module+" "+earlier)
	bustest.Equal(t, r.get(bob.do("next", "5")).GetWork().GetBuildsOn()[2], id)
}

func TestALandedDependencyComesWithTheTarget(t *testing.T) {
	r := newRig(t)
	ada, bob := r.member("ada"), r.member("bob")
	r.land(bob.do("shared", edited("1", "one")))
	commitFile(r.Repo, "shared", edited("1", "ONE"))
	unlanded := bob.do("unlanded", "1")
	module := ada.do("module", "2")
	r.land(module)

	id := bob.do("user", "3", module)
	bustest.Equal(t, bob.read("module")+bob.read("shared"), "2"+edited("1", "ONE"))
	r.wantFiles(id, "user")
	r.land(unlanded)
	r.land(id)
}

func TestADependencyWithLandedWorkInItsHistoryIsNoClash(t *testing.T) {
	r := newRig(t)
	ada, bob := r.member("ada"), r.member("bob")
	r.land(ada.do("module", "first\n"))
	second := ada.do("module", "second\n")

	id := r.send("", second)
	note := bob.claim(id)
	if strings.Contains(note, "clash") {
		t.Error(note)
	}
	bustest.Equal(t, bob.read("module"), "second\n")
	bob.Write("user", "1")
	bob.done(id)
	r.wantFiles(id, "user")
}

func TestADependencyThatIsAddedLaterArrivesToo(t *testing.T) {
	r := newRig(t)
	ada, bob := r.member("ada"), r.member("bob")
	id := ada.take()
	ada.Write("own", "1")
	part := bob.do("part", "2")
	bustest.Must(r.try(&coordv1.UpdateTaskRequest{Caller: ada.caller(), Id: id, AddDependencies: []string{part}}))

	contains(t, ada.set(id, inProgress).GetCodeNote(), part[:8])
	bustest.Equal(t, ada.read("part"), "2")
	ada.done(id)
	r.wantFiles(id, "own")
}

func TestAClashIsHandedOverAndHasToBeResolved(t *testing.T) {
	r := newRig(t)
	one := r.member("ada").do("shared", edited("1", "one"))
	uno := r.member("bob").do("shared", edited("1", "uno"))
	cyd := r.member("cyd")
	id := r.send("cyd", one, uno)

	note := cyd.claim(id)
	contains(t, note, "clash", `"shared"`)
	lower := one
	if _, below, _ := strings.Cut(cyd.read("shared"), "======="); strings.Contains(below, "uno") {
		lower = uno
	}
	contains(t, note, "the lower side is task "+lower[:8])
	contains(t, cyd.read("shared"), "<<<<<<< ", "one", "uno")
	bustest.Equal(t, cyd.Git("status", "--porcelain"), "")
	stopped := cyd.set(id, completed)
	bustest.Equal(t, stopped.GetStatus()+" "+stopped.GetCheck().GetState(), "in_progress failed")
	contains(t, cyd.mail(), `conflict markers are left in "shared"`)

	cyd.Write("shared", edited("1", "both"))
	cyd.done(id)
	r.wantFiles(id, "shared")
}

func TestATaskOfThePoolStartsAfresh(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	ada.do("unrelated", "1")
	ada.Write("stray", "2")
	ada.Write("cache.ignored", "3")
	r.Git("switch", "-q", "-c", "release")
	tip := commitFile(r.Repo, "news", "4")

	id := r.send("")
	note := ada.claim(id)
	bustest.Equal(t, revision(r.Repo, "fleet/ada"), tip)
	bustest.Equal(t, ada.read("unrelated")+ada.read("stray")+ada.read("cache.ignored")+ada.read("news"), "34")
	bustest.Equal(t, r.Git("show", regexp.MustCompile(`refs/coord/[^.]+`).FindString(note)+":stray"), "2")
	bustest.Equal(t, ada.member().Target, "release")

	ada.Write("own", "5")
	work := ada.done(id).GetWork()
	r.wantFiles(id, "own")
	bustest.Equal(t, len(work.GetBuildsOn()), 0)
	bustest.Equal(t, work.GetTarget(), "release")
}

func TestAFreshStartNamesFilesThatAreNoLongerIgnored(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	ada.do(".gitignore", "build/\n")
	ada.Write("build/output", "1")
	contains(t, ada.claim(r.send("")), `not ignored here`, `"build/"`)
	bustest.Equal(t, ada.read("build/output"), "1")
}

func TestAnIgnoredFileInTheWayIsNotOverwritten(t *testing.T) {
	r := newRig(t)
	ada, bob := r.member("ada"), r.member("bob")
	module := ada.take()
	ada.Write("config.ignored", "tracked")
	ada.Git("add", "--force", "config.ignored")
	commit := ada.done(module).GetWork().GetCommit()

	bob.Write("config.ignored", "secret")
	contains(t, bob.claim(r.send("bob", module)), "could not be made ready", "config.ignored", "git merge "+commit)
	bustest.Equal(t, bob.read("config.ignored"), "secret")
}

func TestAWorktreeIsNotResetUnderAnOpenTask(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	open := ada.take()
	ada.Write("unfinished", "1")
	commitFile(r.Repo, "news", "2")

	id := r.send("")
	ada.claim(id)
	bustest.Equal(t, ada.read("unfinished")+ada.read("news"), "12")
	ada.Write("own", "3")
	ada.done(id)
	r.wantFiles(id, "own")
	ada.done(open)
	r.wantFiles(open, "unfinished")
}

func TestAFollowUpCarriesTheWorkOntoTheTarget(t *testing.T) {
	for _, situation := range []string{"alone", "beside an open task"} {
		t.Run(situation, func(t *testing.T) {
			r := newRig(t)
			ada := r.member("ada")
			original := ada.take()
			ada.Write("module", "1")
			ada.Write("shared", edited("1", "mine"))
			ada.done(original)
			ada.do("later", "2")
			if situation != "alone" {
				ada.take()
				ada.Write("unfinished", "3")
			}
			tip := commitFile(r.Repo, "shared", edited("1", "theirs"))

			id := r.sendBack(original)
			contains(t, ada.claim(id), "clash", `"shared"`)
			contains(t, ada.read("shared"), "<<<<<<< ", "mine", "theirs")
			bustest.Equal(t, ada.set(id, completed).GetCheck().GetState(), checkFailed)
			ada.Write("shared", edited("1", "both"))
			work := ada.done(id).GetWork()
			r.wantFiles(id, "module", "shared")
			bustest.Equal(t, work.GetBase(), tip)
			bustest.Equal(t, len(work.GetBuildsOn()), 0)

			// What depends on the original gets the mended work.
			bob := r.member("bob")
			bob.take(original)
			bustest.Equal(t, bob.read("shared"), edited("1", "both"))
		})
	}
}

func TestADependencyOnAnotherMachineIsNamed(t *testing.T) {
	r := newRig(t)
	far := r.agentIn("far", "")
	module := far.take()
	work := &coordv1.Work{
		Base: strings.Repeat("a", 40), Commit: strings.Repeat("b", 40), Files: []string{"x"}, Host: "desktop",
	}
	req := &coordv1.UpdateTaskRequest{Caller: far.caller(), Id: module, Status: completed, Work: work}
	bustest.Must(r.tasks.UpdateTask(t.Context(), req))

	for _, a := range []*agent{r.member("ada"), r.outsider("bob")} {
		contains(t, a.claim(r.send(a.name, module)), `another machine, "desktop"`, work.GetCommit())
	}
	_, err := r.service.DiffWork(t.Context(), &coordv1.DiffWorkRequest{TaskId: module})
	bustest.Fails(t, err, errcode.NotFound, "another machine, desktop")

	// Its follow-up cannot end here with nothing, which would count as a landing of that work.
	bustest.Must(r.bus.Agents.Unregister(t.Context(), &coordv1.UnregisterRequest{Caller: far.caller()}))
	cyd := r.member("cyd")
	followUp := r.sendBack(module)
	contains(t, cyd.claim(followUp), "another machine")
	_, err = r.try(cyd.request(followUp, completed))
	bustest.Fails(t, err, errcode.Refused, "not in this repository")
}

func TestASubmoduleThatCannotFollowIsNotTakenBack(t *testing.T) {
	r := newRig(t)
	library := testenv.NewRepo(t)
	allowLocal := []string{"-c", "protocol.file.allow=always", "submodule", "-q"}
	r.Git(append(allowLocal, "add", library.Dir, "library")...)
	r.Git("commit", "-q", "-m", "Add a submodule")
	ada, bob := r.member("ada"), r.member("bob")
	ada.Git(append(allowLocal, "update")...)
	bob.Git(append(allowLocal, "update")...)

	bump := ada.take()
	commitFile(ada.In(filepath.Join(ada.Dir, "library")), "file", "1")
	ada.done(bump)
	r.wantFiles(bump, "library")

	idle := bob.take(bump)
	contains(t, r.get(idle).GetCodeNote(), "library")
	tip := revision(bob.Repo, "HEAD")
	bustest.Equal(t, statOf(r.diff(&coordv1.DiffWorkRequest{TaskId: idle})), "")
	r.wantFiles(bob.done(idle).GetId())
	bustest.Equal(t, revision(bob.Repo, "HEAD"), tip)
	r.wantFiles(bob.do("user", "2"), "user")
}

func TestASparseWorktreeGetsAndKeepsWhatItDoesNotShow(t *testing.T) {
	r := newRig(t)
	commitFile(r.Repo, "hidden/old", "1")
	module := r.member("ada").do("hidden/new", "2")
	bob := r.member("bob")
	bob.Git("sparse-checkout", "set", "shown")

	id := bob.take(module)
	bob.Write("shown/own", "3\n")
	bustest.Equal(t, statOf(r.diff(&coordv1.DiffWorkRequest{TaskId: id})), ">shown/own +1 -0 false")
	bob.done(id)
	r.wantFiles(id, "shown/own")
	bustest.Equal(t, bob.Git("show", "HEAD:hidden/new"), "2")
}

func TestAShallowBareRepositoryWithWorktrees(t *testing.T) {
	r := newRig(t)
	bare := filepath.Join(r.Home, "bare.git")
	r.Git("clone", "-q", "--bare", "--depth=1", "file://"+r.Dir, bare)
	r.Repo = r.In(bare)
	r.stop()
	r.opts.Workspace = bustest.Must(workspace.ResolveIn(r.Home, bare))
	r.start()

	module := r.member("ada").do("module", "1")
	bob := r.member("bob")
	id := r.send("", module)
	bob.claim(id)
	bob.Write("user", bob.read("module"))
	bustest.Equal(t, bob.done(id).GetWork().GetTarget(), "main")
	r.wantFiles(id, "user")
	contains(t, r.diff(&coordv1.DiffWorkRequest{TaskId: id}).GetPatch(), "+1")
}

func TestARenamedTargetKeepsItsAgentsAndItsRecordOfLandings(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	first := ada.do("module", "first\n")
	r.land(first)
	r.Git("branch", "-m", "main", "middle")
	r.Git("branch", "-m", "middle", "trunk")
	commitFile(r.Repo, "module", "edited\n")

	id := ada.take(first)
	bustest.Equal(t, ada.read("module"), "edited\n")
	ada.Write("own", "1")
	bustest.Equal(t, ada.done(id).GetWork().GetTarget(), "trunk")
	r.wantFiles(id, "own")
}

func TestAFollowUpIsToldWhichSideOfAConflictIsTheTargets(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	first := ada.do("shared", edited("1", "agent"))
	commitFile(r.Repo, "shared", edited("1", "person"))

	note := ada.claim(r.sendBack(first))
	contains(t, note, "the upper side is the target, and the lower side is the work that you take over")
	contains(t, ada.read("shared"), "person\n=======\nagent")
}
