package meter_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/meter"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
)

func TestEachResponseIsReportedOnce(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		f.add(filepath.Join(f.dir, "unseen.jsonl"), reply("unseen", 500))
		ann.turn(reply("a", 1), reply("a", 2), reply("b", 10))
		f.check("ann 12")
		f.check("ann 12")
		f.restart()
		ann.turn(reply("c", 100))
		f.check("ann 112")
		bustest.Equal(t, len(f.line.takeRecords()), 3)
	})
}

func TestAResponseThatGrowsBetweenReadsCountsOnce(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.hook(editors.Prompt)
		f.add(ann.path, reply("a", 1))
		f.check("ann 1")
		f.add(ann.path, reply("a", 7))
		f.check("ann 7")
	})
}

func TestTranscriptsAreReadUnasked(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.hook(editors.Prompt)
		f.pass(time.Hour)

		f.add(ann.path, reply("during", 1))
		ann.hook(editors.AfterTool)
		f.pass(5 * time.Second)
		bustest.Equal(t, f.usage("agent"), "ann 1")

		ann.hook(editors.Stop)
		f.pass(100 * time.Millisecond)
		f.add(ann.path, reply("after the hook", 10))
		f.pass(200 * time.Millisecond)
		bustest.Equal(t, f.usage("agent"), "ann 11")

		f.pass(time.Minute)
		f.add(filepath.Join(f.dir, "ann", "subagents", "agent-1.jsonl"), reply("in the background", 100))
		f.pass(time.Minute)
		bustest.Equal(t, f.usage("agent"), "ann 111")
	})
}

func TestATurnThatEndsJustBeforeARoundGetsItsOwn(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		bob := f.open("claude", "bob")
		ann.turn(reply("a", 10))
		f.pass(200 * time.Millisecond)
		bob.turn()
		f.pass(100 * time.Millisecond)
		f.add(bob.path, reply("b", 1))
		f.pass(200 * time.Millisecond)
		bustest.Equal(t, f.usage("agent"), "ann 10; bob 1")
	})
}

func TestCatchUpWaitsForTheLastResponse(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.turn()
		time.AfterFunc(100*time.Millisecond, func() { f.add(ann.path, reply("late", 1)) })

		f.CatchUpWith(t.Context(), "another agent")
		bustest.Equal(t, f.usage("agent"), "")
		f.CatchUpWith(t.Context(), ann.agentID)
		bustest.Equal(t, f.usage("agent"), "ann 1")
	})
}

func TestNothingIsReadWhileAllAreQuiet(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.turn(reply("a", 1))
		f.pass(10 * time.Minute)
		f.add(ann.path, reply("b", 10))
		f.pass(time.Hour)
		bustest.Equal(t, f.usage("agent"), "ann 1")
		f.check("ann 11")

		f.pass(48 * time.Hour)
		f.line.take()
		ann.turn(reply("c", 100))
		f.check("ann 111")
		bustest.Equal(t, len(f.line.takeRecords()), 1)
	})
}

func TestOldConversationsAreForgottenAndStillCountOnce(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.turn(reply("a", 1))
		f.pass(92 * 24 * time.Hour)
		f.restart()
		var rows int
		f.must(f.bus.Store.Read(t.Context(), func(q store.Querier) error {
			return q.Row(`SELECT count(*) FROM local_transcripts WHERE ws = $1`).Scan(&rows)
		}))
		bustest.Equal(t, rows, 0)

		ann.turn(reply("b", 10))
		f.check("ann 11")
	})
}

func TestAHubThatIsAwayLosesNothing(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		f.line.setTrouble(away)
		ann.agentID = ""
		ann.turn(reply("a", 1))
		f.check("; this machine's latest usage is not counted yet: the hub is away")
		f.pass(48 * time.Hour)
		f.restart()

		f.line.setTrouble(nil)
		f.pass(time.Minute)
		bustest.Equal(t, f.usage("agent"), "ann 1")
	})
}

// The first bus comes back as it was before the second took over, as after a forced unlink.
func TestWhatTheBusHasLostIsReadAgain(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.open("claude", "ann").turn(reply("a", 1))
		f.check("ann 1")
		bob := f.open("claude", "bob")
		gone := f.open("claude", "gone")
		o := f.opencode()
		cy := o.open("cy")

		f.line.connect(bustest.Start(t, storetest.SQLite(t)))
		bob.turn(reply("b", 10))
		gone.turn(reply("c", 100))
		o.save("cy", "d", input(1000))
		cy.hook(editors.Stop)
		f.pass(48 * time.Hour)
		f.must(os.Rename(gone.path, gone.path+".old"))

		f.line.connect(f.bus)
		f.check("cy 1000; bob 10; ann 1; " + meter.MissingReason)
		f.must(os.Rename(gone.path+".old", gone.path))
		gone.hook(editors.Start)
		f.line.take()
		f.check("cy 1000; gone 100; bob 10; ann 1")
		bustest.Equal(t, len(f.line.takeRecords()), 1)
	})
}

func TestAConversationWaitsToLearnItsAgent(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		named := &chat{f: f, editor: "claude", id: "1", path: filepath.Join(f.dir, "1.jsonl")}
		named.process = proc.Find(os.Getpid())
		named.turn(reply("a", 10))
		f.check("; " + meter.UnplacedWarning)
		named.agentID = f.join("ann")
		named.hook(editors.Prompt)
		f.check("ann 10")

		ended := &chat{f: f, editor: "claude", id: "2", path: filepath.Join(f.dir, "2.jsonl")}
		ended.turn(reply("b", 1))
		f.check("ann 10; unknown 1")

		quiet := &chat{f: f, editor: "claude", id: "3", path: filepath.Join(f.dir, "3.jsonl"), process: named.process}
		quiet.turn(reply("c", 2))
		f.pass(2 * time.Hour)
		bustest.Equal(t, f.usage("agent"), "ann 10; unknown 3")
	})
}

func TestASlowBusGetsAWarningAndTheReadingGoesOn(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		f.line.setTrouble(func(context.Context) error {
			time.Sleep(time.Second)
			return nil
		})
		lines := replies(2*meter.MaxBatch + 1)
		f.open("claude", "ann").turn(lines...)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		bustest.Equal(t, strings.Join(f.CatchUp(ctx), ""), meter.UnfinishedWarning)
		f.pass(3 * time.Second)
		bustest.Equal(t, f.usage("agent"), fmt.Sprint("ann ", len(lines)))
		bustest.Equal(t, len(f.line.take()), 3)
	})
}

func TestADaemonThatEndsInTheMiddleOfAReadLosesNothing(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		f.line.setTrouble(func(ctx context.Context) error {
			f.line.setTrouble(func(context.Context) error {
				<-ctx.Done()
				return ctx.Err()
			})
			return nil
		})
		lines := replies(meter.MaxBatch + 1)
		f.open("claude", "ann").turn(lines...)
		f.pass(time.Second)
		f.stop()
		f.line.setTrouble(nil)
		f.start()
		f.check(fmt.Sprint("ann ", len(lines)))
	})
}

func TestAForksCopiesStayWithTheirAgent(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		shared := reply("a", 10)
		f.open("claude", "zoe").turn(shared)
		f.open("claude", "bob").turn(shared, reply("b", 1))
		f.check("zoe 10; bob 1")
	})
}

func TestResponsesGetTheAgentAndTurnOfTheirTime(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		history := reply("history", 1)
		began := time.Now().UnixMilli()
		f.pass(time.Hour)
		c := f.open("claude", "ann")
		f.add(c.path, history)

		c.turn(reply("first", 20))
		c.hook(editors.Prompt)
		f.add(c.path, reply("second", 300))
		f.pass(10 * time.Millisecond)
		c.agentID = f.join("bob")
		c.hook(editors.AfterTool)
		f.add(c.path, reply("third", 4000))
		f.check("bob 4000; ann 321")

		var got []string
		for _, r := range f.line.takeRecords() {
			got = append(got, fmt.Sprint(r.GetAt()-began, max(r.GetTurnStartedAt()-began, 0)))
		}
		bustest.Equal(t, strings.Join(got, ", "), "1 0, 3600002 3600002, 3600005 3600004, 3600016 3600004")
	})
}
