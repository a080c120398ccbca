package work

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/proto/errcode"
)

func (a *agent) sync() string {
	return bustest.Must(a.rig.service.Sync(a.rig.t.Context(), a.member(), nil))
}

func (a *agent) unlanded() Unlanded {
	return bustest.Must(a.rig.service.Unlanded(a.rig.t.Context(), a.member(), nil))
}

func TestSyncAfterALandingGivesTheTargetItself(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	r.land(ada.do("shared", edited("1", "one")))
	tip := commitFile(r.Repo, "shared", edited("1", "ONE"))
	ada.Write("draft", "1")

	contains(t, ada.sync(), "ada now has main")
	bustest.Equal(t, revision(ada.Repo, "HEAD"), tip)
	bustest.Equal(t, ada.Git("status", "--porcelain"), "?? draft\n")
	contains(t, ada.sync(), "already has")
	r.wantFiles(ada.do("next", "2"), "draft", "next")
}

func TestSyncInTheMiddleOfATask(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	r.land(r.member("bob").do("news", "1"))
	id := ada.take()
	commitFile(ada.Repo, "own", "2")
	ada.sync()
	bustest.Equal(t, len(strings.Fields(ada.Git("log", "-1", "--format=%P"))), 2)

	ada.Write("shared", edited("9", "nine"))
	commitFile(r.Repo, "shared", edited("1", "one"))
	contains(t, ada.sync(), "now committed")
	bustest.Equal(t, ada.read("shared"), edited("1", "one", "9", "nine"))
	ada.done(id)
	r.wantFiles(id, "own", "shared")
	r.land(id)
}

func TestSyncChangesNothingOnAConflict(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	tip := revision(ada.Repo, "HEAD")
	ada.Write("shared", "mine\n")
	commitFile(r.Repo, "shared", "theirs\n")

	_, err := r.service.Sync(t.Context(), ada.member(), nil)
	bustest.Fails(t, err, errcode.Conflict, `in "shared"`)
	bustest.Equal(t, revision(ada.Repo, "HEAD"), tip)
	bustest.Equal(t, ada.Git("status", "--porcelain"), " M shared\n")

	r.Git("branch", "-m", "trunk")
	_, err = r.service.Sync(t.Context(), ada.member(), nil)
	bustest.Fails(t, err, errcode.Conflict, "conflicts with trunk")

	r.Git("switch", "-q", "--detach")
	r.Git("branch", "-D", "trunk")
	_, err = r.service.Sync(t.Context(), ada.member(), nil)
	bustest.Fails(t, err, errcode.NotFound, "is gone")
}

func TestOnlyACleanWorktreeBetweenTasksIsSyncedByItself(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	commitFile(r.Repo, "news", "1")
	isSynced := func() bool { return bustest.Must(r.service.SyncIfClean(t.Context(), ada.member())) }

	id := ada.take()
	bustest.Equal(t, isSynced(), false)
	ada.done(id)
	draft := ada.Write("draft", "2")
	bustest.Equal(t, isSynced(), false)
	bustest.Must(0, os.Remove(draft))
	bustest.Equal(t, isSynced(), true)
	bustest.Equal(t, isSynced(), false)
	bustest.Equal(t, ada.read("news"), "1")
}

func TestUnlanded(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	first, second := ada.do("first", "1"), ada.do("second", "2")
	r.member("bob").do("others", "3")
	open := ada.take()
	ada.Write("draft", "4")

	found := ada.unlanded()
	bustest.Equal(t, len(found.Tasks), 2)
	bustest.Equal(t, found.Tasks[0].GetId()+found.Tasks[1].GetId(), first+second)
	bustest.Equal(t, strings.Join(found.Open, " "), open)
	bustest.Equal(t, strings.Join(found.Rest.GetFiles(), " "), "draft")
	bustest.Equal(t, ada.Git("status", "--porcelain"), "?? draft\n")

	// Closing does not end the task, whose change is still unlanded.
	bustest.Must(0, r.service.Close(t.Context(), ada.member(), nil))
	bustest.Equal(t, strings.Join(ada.unlanded().Rest.GetFiles(), " "), "draft")
}

func TestTheRestIsSavedAndIsSeenAsLandedOnceSquashed(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	id := ada.do("module", "1")
	ada.Write("rest", "2")
	rest := bustest.Must(r.service.SaveRest(t.Context(), ada.member(), nil))
	bustest.Equal(t, strings.Join(rest.GetFiles(), " ")+" "+rest.GetBuildsOn()[0], "rest "+id)
	contains(t, r.Git("for-each-ref", "refs/coord"), rest.GetCommit())

	bustest.Must(0, os.RemoveAll(filepath.Clean(ada.Dir)))
	bustest.Equal(t, ada.unlanded().Rest.GetCommit(), rest.GetCommit())
	r.Git("merge", "-q", "--squash", "fleet/ada")
	r.Git("commit", "-q", "-m", "Squash by hand")
	bustest.Equal(t, ada.unlanded().Rest, nil)
}
