package meter_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/meter"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestWhatATranscriptHolds(t *testing.T) {
	a := reply("a", 1)
	b := reply("b", 10)
	withContent := func(content string) string {
		return strings.Replace(a, `"model"`, `"content":`+content+`,"model"`, 1)
	}
	const unreadable = "ann 10; " + meter.UnreadableReason
	for _, test := range []struct{ name, text, want string }{
		{"a BOM, CRLF and blank lines", "\ufeff" + strings.ReplaceAll(a+"\n"+b, "\n", "\r\n"), "ann 11"},
		{"no last line feed", a + strings.TrimSpace(b), "ann 11"},
		{"spaces", strings.ReplaceAll(a+b, `":`, `" : `), "ann 11"},
		{"lines of other types", `{"type":"new","message":"assistant"}` + "\n" + b, "ann 10"},
		{"a huge string", withContent(`"`+strings.Repeat(`\"x\\`, 1<<20)+`"`) + b, "ann 11"},
		{"a huge array", withContent(`[`+strings.Repeat(`["]"],`, 1<<19)+`0]`) + b, "ann 11"},
		{"a response quoted in a tool's result", fmt.Sprintf(`{"type":"user","text":%q,"result":%s}`+"\n", a, a[:len(a)-1]) + b, "ann 10"},
		{"a NUL in an id", strings.Replace(a, `"a"`, `"\u0000a"`, 1) + b, "ann 11"},
		{"long ids", reply(strings.Repeat("é", 300)+"a", 1) + reply(strings.Repeat("é", 300)+"b", 10), "ann 11"},
		{"no time", strings.Replace(a, "timestamp", "when", 1) + b, "ann 11"},

		{"half a line, and then more", a[:40] + "\n" + b, unreadable},
		{"two objects on a line", `{"type":"user"}` + a + b, unreadable},
		{"zeros after a crash", "\x00\x00\x00\n" + b, unreadable},
		{"endless nesting", withContent(strings.Repeat(`{"a":`, 1<<16)+"0"+strings.Repeat("}", 1<<16)) + b, unreadable},
		{"counts under other names", strings.Replace(a, "input_tokens", "in", 1) + b, unreadable},
		{"counts of another type", strings.Replace(a, ":1,", `:"1",`, 1) + b, unreadable},
		{"no id", strings.Replace(a, `"id"`, `"key"`, 1) + b, unreadable},
		{"a negative count", reply("a", -1) + b, "ann 10; a response has no id, or counts that cannot be right"},
		{"no JSON", "some words\n", meter.UnreadableReason},
		{"another format", `{"kind":"answer","tokens":5}` + "\n", meter.WithoutCountReason},
	} {
		t.Run(test.name, func(t *testing.T) {
			simulate(t, func(_ *testing.T, f *fixture) {
				f.open("claude", "ann").turn(test.text)
				f.check(test.want)
				f.restart()
				f.check(test.want)
			})
		})
	}
}

func TestHalfALastLineIsAGapUntilItIsWhole(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		last := reply("b", 10)
		ann.turn(reply("a", 1), last[:50])
		f.check("ann 1; " + meter.CutShortReason)
		f.add(ann.path, last[50:])
		f.check("ann 11")
	})
}

// Each case changes a transcript whose one response has been counted.
func TestATranscriptThatChanges(t *testing.T) {
	a := reply("a", 1)
	b := reply("b", 10)
	rewrite := func(text string) func(*chat) {
		return func(c *chat) { c.f.must(os.WriteFile(c.path, []byte(text), 0o600)) }
	}
	remove := func(c *chat) { c.f.must(os.Remove(c.path)) }
	for _, test := range []struct {
		name   string
		change func(*chat)
		// quiet is the usage if that happens between turns, and busy if it does in one that is not read yet.
		quiet string
		busy  string
	}{
		{"emptied", rewrite(""), "ann 1", "ann 1; " + meter.RewrittenReason},
		{"deleted", remove, "ann 1", "ann 1; " + meter.MissingReason},
		{"rewritten in another order", rewrite(b + a), "ann 11", "ann 11; " + meter.RewrittenReason},
		{"replaced by a longer copy", func(c *chat) {
			remove(c)
			rewrite(a + b)(c)
		}, "ann 11", "ann 11"},
		{"moved, as a hook says", func(c *chat) {
			remove(c)
			c.path = filepath.Join(c.f.dir, "elsewhere", filepath.Base(c.path))
			c.f.add(c.path, a, b)
			c.hook(editors.Start)
		}, "ann 11", "ann 11"},
		{"replaced by a FIFO", func(c *chat) {
			remove(c)
			c.f.must(syscall.Mkfifo(c.path, 0o600))
		}, "ann 1; " + meter.UnopenedReason, "ann 1; " + meter.UnopenedReason},
	} {
		for when, want := range map[string]string{"quiet": test.quiet, "busy": test.busy} {
			t.Run(test.name+" while "+when, func(t *testing.T) {
				simulate(t, func(_ *testing.T, f *fixture) {
					ann := f.open("claude", "ann")
					ann.turn(a)
					f.check("ann 1")
					if when == "busy" {
						ann.hook(editors.Prompt)
					}
					test.change(ann)
					f.check(want)
				})
			})
		}
	}
}

func TestADeletedTranscriptThatReturnsClosesItsGap(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.turn(reply("a", 1))
		f.check("ann 1")
		ann.turn(reply("b", 10))
		f.must(os.Rename(ann.path, ann.path+".old"))
		f.check("ann 1; " + meter.MissingReason)
		f.must(os.Rename(ann.path+".old", ann.path))
		f.check("ann 11")
	})
}

func TestATurnWithoutCounts(t *testing.T) {
	simulate(t, func(t *testing.T, f *fixture) {
		ann := f.open("claude", "ann")
		ann.hook(editors.Prompt)
		ann.hook(editors.Idle)
		f.check("")
		ann.hook(editors.Prompt)
		ann.send(&coordv1.HookEvent{Kind: string(editors.Stop), Failure: &coordv1.Failure{}})
		f.check("")

		late := reply("late", 1)
		ann.turn(`{"type":"user"}` + "\n")
		f.check(meter.WithoutCountReason)
		ann.hook(editors.Prompt)
		f.add(ann.path, late)
		f.check("ann 1")

		ann.turn(`{"type":"the next version's response"}` + "\n")
		f.check("ann 1; " + meter.WithoutCountReason)
		f.line.take()
		ann.turn(reply("b", 10))
		f.check("ann 11; " + meter.WithoutCountReason)
		bustest.Equal(t, len(f.line.take()[0].GetGaps()), 1)
	})
}

func TestAnEditorThatCannotBeCountedIsAGap(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		ann := f.open("cursor", "ann")
		f.check("")
		ann.turn(reply("a", 1))
		f.check(meter.UnsupportedReason)
	})
}

func TestHooksThatNameNoTranscriptAreAGap(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		ann := &chat{f: f, editor: "opencode", id: "1", agentID: f.join("ann")}
		ann.turn()
		f.check(meter.UnnamedReason)
	})
}

func TestCodexsSubagentsAndArchive(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		record := func(id string, input int) string {
			return fmt.Sprintf(`{"type":"token_usage_record","payload":{"response_id":%q,"usage":{"input_tokens":%d,"output_tokens":0}}}`+"\n", id, input)
		}
		day := filepath.Join(f.dir, "sessions", "2000", "01", "01")
		ann := f.open("codex", "ann")
		ann.path = filepath.Join(day, "rollout-1.jsonl")
		ann.turn(record("a", 1))
		f.check("ann 1")

		ann.turn(record("b", 10))
		helper := filepath.Join(day, "rollout-2.jsonl")
		ann.send(&coordv1.HookEvent{Kind: string(editors.Prompt), Subagent: true, Transcript: helper})
		f.add(helper, record("c", 100))
		f.must(os.Mkdir(filepath.Join(f.dir, "archived_sessions"), 0o700))
		f.must(os.Rename(ann.path, filepath.Join(f.dir, "archived_sessions", "rollout-1.jsonl")))
		f.check("ann 111")
	})
}

func TestGeminisSubagentsAndDiscardedTranscript(t *testing.T) {
	simulate(t, func(_ *testing.T, f *fixture) {
		message := func(id string, input int) string {
			return fmt.Sprintf(`{"type":"gemini","id":%q,"tokens":{"input":%d,"output":0}}`+"\n", id, input)
		}
		ann := f.open("gemini", "ann")
		discarded := ann.path
		f.add(discarded, `{"sessionId":"ann"}`+"\n")
		f.pass(time.Minute)

		ann.path = filepath.Join(f.dir, "resumed.jsonl")
		f.add(filepath.Join(f.dir, "ann", "helper.jsonl"), message("b", 10))
		f.add(filepath.Join(f.dir, "another", "helper.jsonl"), message("c", 100))
		ann.turn(message("a", 1))
		f.must(os.Remove(discarded))
		f.check("ann 11")

		ann.id = "."
		ann.hook(editors.Start)
		f.check("ann 11")
	})
}
