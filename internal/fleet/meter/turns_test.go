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
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const foreignLine = `{"type":"reply","toks":5000}` + "\n"

func untimed(id string, input int) string {
	return strings.Replace(reply(id, input), "timestamp", "when", 1)
}

func TestGoodTurnsHideNoTurnWithoutCounts(t *testing.T) {
	const warned = "ann 11; " + meter.WithoutCountReason
	endWith := func(events ...*coordv1.HookEvent) func(*chat) {
		return func(c *chat) {
			c.hook(editors.Prompt)
			for _, ev := range events {
				c.send(ev)
			}
		}
	}
	stop := &coordv1.HookEvent{Kind: string(editors.Stop)}
	failure := &coordv1.HookEvent{Kind: string(editors.Idle), Failure: &coordv1.Failure{}}
	for _, test := range []struct {
		name   string
		second func(*chat)
		want   string
	}{
		{"another format", func(c *chat) { c.turn(foreignLine) }, warned},
		{"cut out", func(c *chat) {
			size := bustest.Must(os.Stat(c.path)).Size()
			c.turn(reply("cut", 100))
			c.f.must(os.Truncate(c.path, size))
		}, warned},
		{"interrupted with no hook", endWith(), "ann 11"},
		{"interrupted", endWith(&coordv1.HookEvent{Kind: string(editors.Idle)}), "ann 11"},
		{"failed", endWith(failure), "ann 11"},
		{"found to have failed", endWith(stop, failure), "ann 11"},
	} {
		for times, line := range map[string]func(string, int) string{"times": reply, "no times": untimed} {
			t.Run(test.name+", "+times, func(t *testing.T) {
				simulate(t, func(_ *testing.T, f *fixture) {
					ann := f.open("claude", "ann")
					ann.turn(line("a", 1))
					test.second(ann)
					ann.turn(line("b", 10))
					f.check(test.want)
				})
			})
		}
	}
}

func TestAGapOutlastsTheMemoryOfItsTurn(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.turn(foreignLine)
		for i := range 40 {
			f.pass(100 * time.Millisecond)
			ann.turn(reply(fmt.Sprint(i), 1))
		}
		f.check("ann 40; " + meter.WithoutCountReason)
	})
}

func TestAResponseWithAWrongTimeIsStillItsTurns(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		a := reply("a", 1)
		b := reply("b", 10)
		f.pass(time.Hour)
		ann := f.open("claude", "ann")
		ann.turn(a)
		ann.turn(b)
		f.check("ann 11")
	})
}

func TestAResponseWithNoTimeGetsTheEndOfItsTurn(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.turn(untimed("a", 1))
		ended := time.Now().UnixMilli()
		ann.turn(untimed("b", 10))
		f.check("ann 11")
		bustest.Equal(t, f.line.takeRecords()[0].GetAt(), ended)
	})
}

func TestTurnsThatPassDuringARoundAreNoGap(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		f.line.setTrouble(func(context.Context) error {
			time.Sleep(time.Second)
			return nil
		})
		lines := replies(2*meter.MaxBatch + 1)
		f.open("claude", "ann").turn(lines...)
		bob := f.open("claude", "bob")
		f.pass(500 * time.Millisecond)
		bob.turn(reply("a", 1))
		bob.turn(reply("b", 10))
		f.check(fmt.Sprint("ann ", len(lines), "; bob 11"))
	})
}

func TestASubagentWithoutCounts(t *testing.T) {
	for _, test := range []struct{ name, path, text, want string }{
		{"another format", "agent-1.jsonl", foreignLine, "ann 1; " + meter.UnreadableReason},
		{"interrupted", "agent-1.jsonl", `{"type":"user"}` + "\n", "ann 1"},
		{"just begun", "agent-1.jsonl", "", "ann 1"},
		{"no transcript", "runs/1/steps.jsonl", foreignLine, "ann 1"},
	} {
		t.Run(test.name, func(t *testing.T) {
			simulate(t, func(_ *testing.T, f *fixture) {
				f.add(filepath.Join(f.dir, "ann", "subagents", test.path), test.text)
				f.open("claude", "ann").turn(reply("a", 1))
				f.check(test.want)
			})
		})
	}
}

func TestGeminisLastLineOfAnIDWins(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		message := func(input int) string {
			return fmt.Sprintf(`{"type":"gemini","id":"a","tokens":{"input":%d,"output":0}}`+"\n", input)
		}
		ann := f.open("gemini", "ann")
		ann.turn(message(900), message(500))
		f.check("ann 500")
		ann.turn(message(70))
		f.check("ann 70")
	})
}

func TestGeminisInterruptIsNoGap(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		ann := f.open("gemini", "ann")
		ann.turn(`{"type":"info","id":"a","content":"Request cancelled."}` + "\n")
		f.check("")
		ann.turn(`{"type":"info","id":"b","content":"An update is ready."}` + "\n")
		f.check(meter.WithoutCountReason)
	})
}

func TestATranscriptThatWasNeverThereIsMissing(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		f.open("claude", "ann").turn()
		f.check(meter.MissingReason)
	})
}

func TestAConversationThatHasEndedWaitsForNoAgent(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		c := &chat{f: f, editor: "claude", id: "1", path: filepath.Join(f.dir, "1.jsonl"), process: proc.Find(os.Getpid())}
		f.add(c.path, reply("a", 1))
		c.hook(editors.End)
		f.check("unknown 1")
	})
}
