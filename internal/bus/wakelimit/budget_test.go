package wakelimit_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// fixture is a bus with the agents ann and bob and the person pat.
type fixture struct {
	*bustest.Bus
	coordv1.DRPCBrakeServiceClient

	t   *testing.T
	pat *coordv1.Caller
}

func newFixture(t *testing.T, b *bustest.Bus) fixture {
	b.Join("ann", "")
	b.Join("bob", "")
	return fixture{Bus: b, DRPCBrakeServiceClient: coordv1.NewDRPCBrakeServiceClient(b), t: t, pat: bustest.Person("pat")}
}

func (f fixture) setBudget(name string, wakes int32) {
	bustest.Must(f.Resume(f.t.Context(), &coordv1.ResumeRequest{Caller: f.pat, Name: name, Wakes: &wakes}))
}

// wake spends one of an agent's wake-ups, and returns why it could not.
func (f fixture) wake(name string) (held string) {
	return bustest.Must(f.SpendWake(f.t.Context(), &coordv1.SpendWakeRequest{Caller: bustest.As(name)})).GetHeld()
}

// wakeUntilHeld returns how many wake-ups an agent had left.
func (f fixture) wakeUntilHeld(name string) int {
	for n := range 100 {
		if f.wake(name) != "" {
			return n
		}
	}
	f.t.Fatalf("%s is never held", name)
	return 0
}

func TestAnAgentsOwnBudgetHoldsUntilOneIsSetForAll(t *testing.T) {
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		f := newFixture(t, b)
		f.setBudget("ann", 2)
		bustest.Equal(t, f.wakeUntilHeld("ann"), 2)
		bustest.Equal(t, f.wakeUntilHeld("bob"), 20)

		f.setBudget("", 3)
		bustest.Equal(t, f.wakeUntilHeld("ann"), 3)
		bustest.Equal(t, f.wakeUntilHeld("bob"), 3)
	})
}

func TestThePersonIsToldOnceAndRenewsTheBudgetByWriting(t *testing.T) {
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		f := newFixture(t, b)
		f.setBudget("ann", 1)
		f.wakeUntilHeld("ann")
		f.wake("ann")
		bustest.Equal(t, strings.Count(b.Mail(f.pat), "ann has used its budget of 1"), 1)

		b.Send(bustest.As("bob"), "ann", "go on")
		bustest.Equal(t, f.wakeUntilHeld("ann"), 0)
		b.Send(f.pat, "ann", "go on")
		bustest.Equal(t, f.wakeUntilHeld("ann"), 1)
	})
}

func TestTimeGivesWakeUpsBackOnlyWhileSomeAreLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, bustest.Start(t, storetest.SQLite(t)))
		f.setBudget("ann", 4)
		for range 3 {
			f.wake("ann")
		}
		time.Sleep(31 * time.Minute) // The clock is synctest's.
		bustest.Equal(t, f.wakeUntilHeld("ann"), 3)

		time.Sleep(3 * time.Hour)
		bustest.Equal(t, f.wakeUntilHeld("ann"), 0)
	})
}

func TestAPauseOfAllEndsOnlyForAll(t *testing.T) {
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		f := newFixture(t, b)
		pause := func(name string) (*coordv1.PauseResponse, error) {
			return f.Pause(t.Context(), &coordv1.PauseRequest{Caller: f.pat, Name: name})
		}
		bustest.Equal(t, bustest.Must(pause("")).GetChanged(), true)
		bustest.Equal(t, bustest.Must(pause("")).GetChanged(), false)
		_, err := pause("pat")
		bustest.Fails(t, err, errcode.Refused, "only agents are paused")

		_, err = f.Resume(t.Context(), &coordv1.ResumeRequest{Caller: f.pat, Name: "ann"})
		bustest.Fails(t, err, errcode.Refused, "all agents were paused by pat")
		bustest.Must(f.Resume(t.Context(), &coordv1.ResumeRequest{Caller: f.pat}))
		bustest.Equal(t, f.wake("ann"), "")
	})
}

// tellOutcome has bob complete a task of ann's, which sends her the news.
func (f fixture) tellOutcome() {
	tasks := coordv1.NewDRPCTaskServiceClient(f.Bus)
	send := &coordv1.SendTaskRequest{Caller: bustest.As("ann"), Description: "work"}
	id := bustest.Must(tasks.SendTask(f.t.Context(), send)).GetTask().GetId()
	for _, status := range []string{"in_progress", "completed"} {
		bustest.Must(tasks.UpdateTask(f.t.Context(), &coordv1.UpdateTaskRequest{Caller: bustest.As("bob"), Id: id, Status: status}))
	}
}

// check returns why ann must not be woken, and spends nothing.
func (f fixture) check() (held string) {
	return bustest.Must(f.SpendWake(f.t.Context(), &coordv1.SpendWakeRequest{Caller: bustest.As("ann"), DryRun: true})).GetHeld()
}

func TestNewsOfTasksHasALargerBudgetOfItsOwn(t *testing.T) {
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		f := newFixture(t, b)
		f.setBudget("ann", 1)
		for range 10 {
			f.tellOutcome()
			bustest.Equal(t, f.check(), "")
			b.Mail(bustest.As("ann")) // An editor can read it before its wake-up is charged.
			bustest.Equal(t, f.wake("ann"), "")
		}
		bustest.Equal(t, f.wakeUntilHeld("ann"), 1)

		f.tellOutcome()
		if f.check() == "" || !strings.Contains(b.Mail(f.pat), "budget of 10 wake-ups for tasks") {
			t.Error("the eleventh outcome woke her, or the person was not told")
		}
		f.setBudget("ann", 1)
		bustest.Equal(t, f.wakeUntilHeld("ann"), 10)
	})
}

func TestASpentBudgetForChatHoldsNoNewsOfATask(t *testing.T) {
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) {
		f := newFixture(t, b)
		f.wakeUntilHeld("ann")
		f.tellOutcome()
		bustest.Equal(t, f.check(), "")

		b.Mail(bustest.As("ann"))
		b.Send(bustest.As("bob"), "ann", "thanks")
		if f.check() == "" {
			t.Error("news that she has read lets chat wake her")
		}
	})
}
