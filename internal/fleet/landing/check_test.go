package landing_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// pauseCheck makes the first run of the check wait. The function that it returns waits for that run
// to begin, calls meanwhile, and lets the run pass.
func (r *rig) pauseCheck() (during func(meanwhile func())) {
	pipe := filepath.Join(r.Home, "pipe")
	if err := syscall.Mkfifo(pipe, 0o600); err != nil {
		r.t.Fatal(err)
	}
	r.trustLand(`check = 'echo run >>$HOME/runs; test ! -p $HOME/pipe || cat $HOME/pipe'`)
	return func(meanwhile func()) {
		writer := bustest.Must(os.OpenFile(pipe, os.O_WRONLY, 0))
		defer writer.Close()
		_ = os.Remove(pipe)
		meanwhile()
	}
}

func (r *rig) runs() int {
	text, _ := os.ReadFile(filepath.Join(r.Home, "runs"))
	return strings.Count(string(text), "run")
}

func TestTwoGreenChangesDoNotMakeARedTarget(t *testing.T) {
	r := newRig(t)
	r.trustLand(`check = 'if test -f x && test -f y; then echo "x and y clash"; exit 1; fi'`)
	x := r.done("Add x", files{"x": "x"})
	y := r.done("Add y", files{"y": "y"})

	items := r.ask(&coordv1.LandRequest{Names: []string{x, y}, Force: true}, "landed sent_back")

	contains(t, items[1].GetDetail(), "x and y clash")
	contains(t, r.task(items[1].GetFollowUp()).GetDescription(), "x and y clash")
	bustest.Equal(t, r.subjects(), "Add x")
}

func TestABrokenCheckWaitsForThePersonAndSendsNothingBack(t *testing.T) {
	r := newRig(t)
	r.trustLand(`check = 'test -f mended'`)
	id := r.done("Add c", files{"c.txt": "c\n"})

	contains(t, r.land("waiting", id).GetReason(), "without")
	bustest.Equal(t, r.task(id).GetFollowUp(), "")

	commit(r.Repo, files{"mended": "yes"})
	r.awaitLanded(id)
}

func TestATargetThatMovesDuringTheCheckIsCheckedAgain(t *testing.T) {
	r := newRig(t)
	during := r.pauseCheck()
	id := r.done("Add c", files{"c.txt": "c\n"})
	stream := r.open(&coordv1.LandRequest{Names: []string{id}})

	during(func() {
		r.awaitLanding(id, "checking")
		commit(r.Repo, files{"a.txt": "pat\n"})
	})

	bustest.Equal(t, bustest.Must(lastOf(stream)).GetAllLanded(), true)
	bustest.Equal(t, r.subjects(), "Save work|Add c")
	bustest.Equal(t, r.runs(), 2)
	bustest.Equal(t, r.Git("status", "--porcelain"), "")
}

func TestAPassedCheckIsNotRepeatedWhileAFileIsInTheWay(t *testing.T) {
	r := newRig(t)
	r.trustLand(`check = 'echo run >>$HOME/runs'`)
	id := r.done("Change a", files{"a.txt": "ada\n"})
	r.Write("a.txt", "pat\n")
	r.land("waiting", id)

	r.stop()
	r.Git("stash", "-q")
	r.start()
	r.awaitLanded(id)
	bustest.Equal(t, r.runs(), 1)
}

func TestCancelEndsACheck(t *testing.T) {
	r := newRig(t)
	during := r.pauseCheck()
	id := r.done("Add c", files{"c.txt": "c\n"})
	stream := r.open(&coordv1.LandRequest{Names: []string{id}})

	during(func() {
		bustest.Must(r.client.CancelLanding(t.Context(), &coordv1.CancelLandingRequest{Names: []string{"ada"}}))
		bustest.Equal(t, statesOf(bustest.Must(lastOf(stream)).GetLandings()), "canceled")
	})
	r.restart()
	bustest.Equal(t, statesOf(r.list()), "ready")
	bustest.Equal(t, r.subjects(), "")
}

func TestACheckDoesNotRunInTheEnvironmentOfANewDaemon(t *testing.T) {
	r := newRig(t)
	during := r.pauseCheck()
	id := r.done("Add c", files{"c.txt": "c\n"})
	defer r.open(&coordv1.LandRequest{Names: []string{id}}).Close()
	during(r.restart)

	contains(t, r.awaitLanding(id, "waiting"), "the check needs the environment", "coord land "+id[:8])
	bustest.Equal(t, r.runs(), 1)
	r.land("landed", id)
}

func TestAHubThatIsAwayHearsOfALandingLater(t *testing.T) {
	r := newRig(t)
	during := r.pauseCheck()
	id := r.done("Add c", files{"c.txt": "c\n"})
	stream := r.open(&coordv1.LandRequest{Names: []string{id}})
	during(func() { r.hub.away.Store(true) })

	resp := bustest.Must(lastOf(stream))
	bustest.Equal(t, resp.GetAllLanded(), true)
	contains(t, resp.GetWarning(), "the hub is away")

	r.restart()
	r.hub.away.Store(false)
	r.awaitLanded(id)
	bustest.Equal(t, r.subjects(), "Add c")
	bustest.Equal(t, r.task(id).GetLanded(), revision(r.Repo, "main"))
}

func TestWithNoIdentityItWaits(t *testing.T) {
	r := newRig(t)
	id := r.done("Add c", files{"c.txt": "c\n"})
	r.Git("config", "--global", "--unset", "user.email")
	contains(t, r.land("waiting", id).GetReason(), "user.email")

	r.Vars = append(r.Vars, "GIT_AUTHOR_EMAIL=env@example.com", "GIT_COMMITTER_EMAIL=env@example.com")
	r.land("landed", id)
	bustest.Equal(t, r.Git("log", "-1", "--format=%ae"), "env@example.com\n")
}

func TestTheCommitIsSignedWithoutAPrompt(t *testing.T) {
	r := newRig(t)
	id := r.done("Add c", files{"c.txt": "c\n"})
	r.Git("config", "commit.gpgSign", "yes")
	r.Git("config", "gpg.program", writeScript(r.Repo, "gpg", `cat >/dev/null; echo "$@" >$HOME/arguments
test -n "$UNLOCKED" || exit 2
printf '\n[GNUPG:] SIG_CREATED \n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\n\nsigned\n-----END PGP SIGNATURE-----\n'`))

	contains(t, r.land("waiting", id).GetReason(), "cannot sign")
	contains(t, string(bustest.Must(os.ReadFile(filepath.Join(r.Home, "arguments")))), "--batch", "--pinentry-mode error")
	bustest.Equal(t, r.subjects(), "")

	r.Vars = append(r.Vars, "UNLOCKED=yes")
	r.land("landed", id)
	contains(t, r.Git("cat-file", "commit", "main"), "gpgsig -----BEGIN PGP SIGNATURE")
}

func TestAGarbageCollectionDuringTheCheckLosesNothing(t *testing.T) {
	r := newRig(t)
	during := r.pauseCheck()
	id := r.done("Add c", files{"c.txt": "c\n"})
	stream := r.open(&coordv1.LandRequest{Names: []string{id}})

	during(func() { r.Git("gc", "-q", "--prune=now") })

	bustest.Equal(t, bustest.Must(lastOf(stream)).GetAllLanded(), true)
	bustest.Equal(t, r.Git("for-each-ref", "refs/coord/checking"), "")
}
