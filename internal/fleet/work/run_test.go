package work

import (
	"context"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestTheCheckGatesCompletion(t *testing.T) {
	r := newRig(t)
	r.useTrustedCheck()
	ada := r.member("ada")
	ada.done(ada.take())
	bustest.Equal(t, len(r.checkRuns()), 0)

	id := ada.take()
	dependent := r.send("bob", id)
	ada.Write("bad", "1")
	ada.Write(".coord.toml", "[land]\ncheck = 'true'\n")
	req := ada.request(id, completed)
	task := bustest.Must(r.try(req))
	bustest.Equal(t, task.GetStatus()+" "+task.GetCheck().GetState(), "in_progress failed")
	bustest.Equal(t, r.get(dependent).GetStatus(), "blocked")
	contains(t, ada.mail(), "bad is here")
	bustest.Equal(t, bustest.Must(r.try(req)).GetCheck().GetFailures(), 1) // A retry is not a second try.

	ada.Git("mv", "bad", "good")
	bustest.Equal(t, ada.done(id).GetCheck().GetState(), checkPassed)
	r.wantFiles(id, "good")
	bustest.Equal(t, r.get(dependent).GetStatus(), pending)
	bustest.Equal(t, ada.mail(), "")
}

func TestAFailureComesInAToolsResultOrElseByMail(t *testing.T) {
	r := newRig(t)
	r.useTrustedCheck()
	ada := r.member("ada")
	id := ada.take()
	ada.mail() // This is the task's announcement.
	ada.Write("bad", "1")
	req := ada.request(id, completed)
	req.ShowsCheck = true
	contains(t, bustest.Must(r.try(req)).GetCheck().GetOutput(), "bad is here")
	bustest.Equal(t, ada.mail(), "")

	ada.Write("slow", "1")
	req = ada.request(id, completed)
	req.ShowsCheck = true
	req.CheckWaitMs = 1
	bustest.Equal(t, bustest.Must(r.try(req)).GetCheck().GetState(), checkRunning)
	r.openGate()
	r.awaitCheck(id, checkFailed)
	contains(t, ada.mail(), "bad is here", "complete the task again")
}

func TestACheckDoesNotSendAnAgentBackWithoutEnd(t *testing.T) {
	r := newRig(t)
	r.useTrustedCheck()
	ada := r.member("ada")
	id := ada.take()
	ada.Write("bad", "1")
	for range maxReturns {
		bustest.Equal(t, ada.set(id, completed).GetCheck().GetState(), checkFailed)
	}
	req := ada.request(id, completed)
	req.Note = "I give up"
	state := bustest.Must(r.try(req)).GetCheck()
	bustest.Equal(t, state.GetState(), checkNeedsPerson)
	contains(t, state.GetReason(), "failed 4 times", "coord task done "+id[:8])
	bustest.Equal(t, strings.Count(ada.mail(), "has not passed the check"), maxReturns)

	// Only the person skips the check, and what the agent has since begun stays out of the task.
	ada.take()
	ada.Write("next", "2")
	forced := r.outsider("bob").request(id, completed)
	forced.Force = true
	_, err := r.try(forced)
	bustest.Fails(t, err, errcode.Forbidden, "only the person")
	forced.Caller = r.person().caller()
	task := bustest.Must(r.try(forced))
	bustest.Equal(t, task.GetStatus()+", "+task.GetNote(), "completed, I give up")
	r.wantFiles(id, "bad")
}

func TestARedBaseIsThePersonsProblem(t *testing.T) {
	r := newRig(t)
	commitFile(r.Repo, "bad", "1")
	r.useTrustedCheck()
	ada := r.member("ada")
	id := ada.take()
	ada.Write("own", "2")
	state := ada.set(id, completed).GetCheck()
	bustest.Equal(t, state.GetState(), checkNeedsPerson)
	bustest.Equal(t, state.GetFailures(), 0)

	r.Git("rm", "-q", "bad")
	r.Git("commit", "-q", "-m", "Mend the check")
	bustest.Must(r.service.Sync(t.Context(), ada.member(), nil))
	bustest.Equal(t, r.person().done(id).GetAssignedAgent(), "ada")
	r.wantFiles(id, "own")
}

func TestACheckStartsByItselfOnceItIsTrusted(t *testing.T) {
	r := newRig(t)
	r.useCheck()
	ada := r.member("ada")
	id := ada.take()
	ada.Write("own", "1")
	contains(t, ada.set(id, completed).GetCheck().GetReason(), "needs trust")
	r.stop()
	r.start()
	bustest.Equal(t, len(r.checkRuns()), 0)

	r.trustCheck()
	bustest.Equal(t, (<-r.completions).GetCheck().GetState(), checkPassed)
}

func TestACallerWaitsForACheckThatTrustHasRestarted(t *testing.T) {
	r := newRig(t)
	r.useCheck()
	bob := r.outsider("bob")
	id := bob.take()
	commitFile(bob.Repo, "slow", "1")
	bustest.Equal(t, bob.set(id, completed).GetCheck().GetState(), checkNeedsPerson)
	r.trustCheck()
	r.awaitCheckRuns(1)

	var task *coordv1.Task
	awaitCall := inBackground(func() { task, _ = r.try(bob.request(id, completed)) })
	testenv.Eventually(t, "the call to wait", func() bool { return r.service.runs.find(bob.id, id).waiters.Load() == 1 })
	r.openGate()
	awaitCall()
	bustest.Equal(t, task.GetStatus(), completed)
}

func TestACheckOutlivesItsCallAndItsDaemon(t *testing.T) {
	r := newRig(t)
	r.useTrustedCheck()
	ada := r.member("ada")
	id := ada.take()
	ada.Write("slow", "1")
	ada.doneLater(id)
	r.awaitCheckRuns(1)
	req := ada.doneLater(id) // With nothing changed, it joins the check that is running.
	bustest.Equal(t, len(r.checkRuns()), 1)

	r.stop()
	r.start()
	r.awaitCheckRuns(2)
	r.openGate()
	bustest.Equal(t, (<-r.completions).GetResult().GetText(), `"shipped"`)
	contains(t, ada.mail(), "passed")
	bustest.Equal(t, bustest.Must(r.try(req)).GetStatus(), completed)
}

func TestALostEnvironment(t *testing.T) {
	r := newRig(t)
	r.useTrustedCheck()
	bob := r.outsider("bob")
	bob.Vars = append(bob.Vars, "TOKEN=only-in-memory")
	id := bob.take()
	commitFile(bob.Repo, "slow", "1")
	req := bob.doneLater(id)
	r.awaitCheckRuns(1)
	bustest.Must(0, r.opts.Store.Read(t.Context(), func(q store.Querier) error {
		stored, err := store.Value[string](q.Row(`SELECT record FROM open_work WHERE ws = $1`))
		bustest.Equal(t, strings.Contains(stored+r.bus.Export(), "only-in-memory"), false)
		return err
	}))

	// A caller that asks the next daemon brings it along.
	r.stop()
	r.opts.RetryGrace = time.Hour
	r.start()
	bustest.Must(r.try(req))
	r.awaitCheckRuns(2)

	r.stop()
	r.opts.RetryGrace = 0
	r.start()
	contains(t, r.awaitCheck(id, checkNeedsPerson).GetCheck().GetReason(), "environment")
	r.person().doneLater(id)
	r.openGate()
	bustest.Equal(t, (<-r.completions).GetResult().GetText(), `"shipped"`)
}

func TestACheckEndsWhenItIsNoLongerWanted(t *testing.T) {
	ways := map[string]func(*rig, *agent, string){
		"a new completion": func(_ *rig, ada *agent, id string) {
			ada.Git("mv", "slow", "quick")
			ada.done(id)
		},
		"a cancel":  func(r *rig, _ *agent, id string) { r.person().set(id, canceled) },
		"a release": func(_ *rig, ada *agent, id string) { ada.set(id, pending) },
		"a cancel on another machine": func(r *rig, _ *agent, id string) {
			req := &coordv1.UpdateTaskRequest{Caller: r.person().caller(), Id: id, Status: canceled}
			bustest.Must(r.tasks.UpdateTask(r.t.Context(), req))
		},
	}
	for name, end := range ways {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			r.useTrustedCheck()
			ada := r.member("ada")
			id := ada.take()
			ada.Write("slow", "1")
			ada.doneLater(id)
			r.awaitCheckRuns(1)
			process := proc.Find(bustest.Must(strconv.Atoi(r.checkRuns()[0])))

			end(r, ada, id)
			testenv.Eventually(t, "the check to end", func() bool { return !proc.Alive(process) })
			bustest.Equal(t, len(r.get(id).GetWork().GetFiles()), 1)
		})
	}
}

// A hub is a bus that can be away.
type hub struct {
	drpc.Conn

	away    atomic.Bool
	refused atomic.Int32
}

func (h *hub) Invoke(ctx context.Context, name string, enc drpc.Encoding, in, out drpc.Message) error {
	if h.away.Load() {
		h.refused.Add(1)
		return errcode.Unavailable.Errorf("the hub is away")
	}
	return h.Conn.Invoke(ctx, name, enc, in, out)
}

func TestAPassedCheckWaitsForAHubThatIsAway(t *testing.T) {
	r := newRig(t)
	r.stop()
	remote := &hub{Conn: r.bus}
	r.opts.Authority = remote
	r.start()
	r.useTrustedCheck()
	ada := r.member("ada")
	id := ada.take()
	ada.Write("slow", "1")
	ada.doneLater(id)
	r.awaitCheckRuns(1)

	remote.away.Store(true)
	r.openGate()
	testenv.Eventually(t, "a call to the hub", func() bool { return remote.refused.Load() > 0 })
	remote.away.Store(false)
	bustest.Equal(t, (<-r.completions).GetId(), id)
	bustest.Equal(t, len(r.checkRuns()), 1)
}

func TestAPausedAndRenamedHolderStillCompletes(t *testing.T) {
	r := newRig(t)
	r.useTrustedCheck()
	ada := r.member("ada")
	id := ada.take()
	ada.Write("own", "1")
	bustest.Must(r.bus.Agents.Rename(t.Context(), &coordv1.RenameRequest{Caller: ada.caller(), NewName: "eve"}))
	ada.name = "eve"
	brake := coordv1.NewDRPCBrakeServiceClient(r.bus)
	bustest.Must(brake.Pause(t.Context(), &coordv1.PauseRequest{Caller: r.person().caller(), Name: "eve"}))

	ada.done(id)
	r.wantFiles(id, "own")
}
