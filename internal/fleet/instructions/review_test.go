package instructions_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/context/history"
	"github.com/agentcoord/coord/internal/fleet/instructions"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestWorkIsHeldUntilItsAuthorLooks(t *testing.T) {
	for name, newAuthor := range map[string]func(*fixture) *agent{
		"an editor in the fleet":        func(f *fixture) *agent { return f.newMember("ann", "codex") },
		"a plain command in the fleet":  func(f *fixture) *agent { return f.newMember("ann", "") },
		"an editor in its own checkout": func(f *fixture) *agent { return f.newAgent("ann", "codex", "main") },
		"a shell in its own checkout":   func(f *fixture) *agent { return f.newAgent("ann", "", "main") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ann := newAuthor(f)
			work := ann.complete("a.go", "package a\n")
			bustest.Equal(t, ann.review(work), instructions.Review{ContextHash: work.GetContextHash()})

			commit(f.main, "AGENTS.md", "Use spaces.\n")
			held := ann.review(work)
			bustest.Equal(t, held.Summary, "AGENTS.md changed")
			f.has(held.Diff, "\n-Use tabs.\n+Use spaces.\n")

			var looks atomic.Int32
			f.ledger.OnCatchUp(func() { looks.Add(1) })
			bustest.Equal(t, strings.Count(ann.catchUp(), "+Use spaces."), 1)
			bustest.Equal(t, looks.Load(), 1)
			bustest.Equal(t, ann.catchUp(), "")

			f.restart()
			bustest.Equal(t, ann.review(work), instructions.Review{ContextHash: ann.resync().GetAggregateHash()})
			commit(f.main, "AGENTS.md", "Use both.\n")
			bustest.Equal(t, ann.review(work).Summary, "AGENTS.md changed")
		})
	}
}

func TestOnlyALookIsAReview(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	work := ann.complete("a.go", "package a\n")
	commit(f.main, "AGENTS.md", "Use spaces.\n")

	f.has(ann.notice(), "stale")
	ann.Git("merge", "-q", "--no-edit", "main")
	ann.startEditor()
	f.stale.SetSubagentActive(ann.member.ID, true)
	ann.catchUp()
	bustest.Equal(t, ann.review(work).Summary, "AGENTS.md changed")

	f.stale.SetSubagentActive(ann.member.ID, false)
	ann.catchUp()
	bustest.Equal(t, ann.review(work).Summary, "")
}

func TestALookBeforeTheWorkEndsCounts(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	ann.catchUp()
	work := ann.complete("a.go", "package a\n")
	bustest.Equal(t, ann.review(work), instructions.Review{ContextHash: work.GetContextHash()})
}

func TestASyncInTheMiddleOfATaskIsNoReview(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	ann.resync()
	ann.Git("merge", "-q", "main")
	work := ann.complete("a.go", "package a\n")
	f.has(ann.review(work).Diff, "\n-Use tabs.\n+Use spaces.\n")

	ann.catchUp()
	bustest.Equal(t, ann.review(work).Summary, "")
}

func TestWhatHoldsNothing(t *testing.T) {
	for name, doWork := range map[string]func(f *fixture, ann *agent) *coordv1.Work{
		"code, skills and configs": func(f *fixture, ann *agent) *coordv1.Work {
			work := ann.complete("a.go", "package a\n")
			commit(f.main, "b.go", "package b\n", ".agents/skills/a/SKILL.md", "Ship.\n", ".coord.toml", "\n")
			return work
		},
		"another editor's file": func(f *fixture, ann *agent) *coordv1.Work {
			work := ann.complete("a.go", "package a\n")
			commit(f.main, "GEMINI.md", "For another editor.\n")
			return work
		},
		"its own change": func(f *fixture, ann *agent) *coordv1.Work {
			work := ann.complete("AGENTS.md", "Use spaces.\n")
			commit(f.main, "b.go", "package b\n")
			return work
		},
		"its own change, merged by hand": func(f *fixture, ann *agent) *coordv1.Work {
			work := ann.complete("AGENTS.md", "Use spaces.\n")
			commit(f.main, "AGENTS.md", "Use spaces.\n")
			return work
		},
		"a dependency's change that has landed": func(f *fixture, ann *agent) *coordv1.Work {
			dependency := ann.complete("AGENTS.md", "Use spaces.\n")
			work := ann.complete("a.go", "package a\n")
			f.land(dependency, "")
			return work
		},
		"a change in its base that is not on the target": func(_ *fixture, ann *agent) *coordv1.Work {
			commit(ann.Repo, "AGENTS.md", "Use spaces.\n")
			ann.startEditor()
			return ann.complete("a.go", "package a\n")
		},
		"a change that was undone": func(f *fixture, ann *agent) *coordv1.Work {
			work := ann.complete("a.go", "package a\n")
			commit(f.main, "AGENTS.md", "Use spaces.\n")
			ann.resync()
			commit(f.main, "AGENTS.md", "Use tabs.\n")
			return work
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ann := f.newMember("ann", "codex")
			work := doWork(f, ann)
			bustest.Equal(t, ann.review(work), instructions.Review{ContextHash: work.GetContextHash()})
		})
	}
}

func TestWorkWithNoKnownContextIsHeldByItsBase(t *testing.T) {
	f := newFixture(t)
	work := &coordv1.Work{Base: head(f.main), Commit: head(f.main)}
	tip := commit(f.main, "AGENTS.md", strings.Repeat("A very long rule, é.\n", 5000))
	held := bustest.Must(f.ledger.Review(t.Context(), f.repo, tip, work, "deleted"))
	bustest.Equal(t, held.Summary, "AGENTS.md changed")
	f.has(held.Diff, "The rest is left out")
}

func TestALandedCommitShowsWhatItsAuthorWasToldForGood(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	work := ann.complete("a.go", "package a\n")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	ann.catchUp()
	f.land(work, "Coord-Context: "+ann.review(work).ContextHash)
	commit(f.main, "AGENTS.md", "Use both.\n")

	f.stop()
	f.main.Git("worktree", "remove", "--force", ann.Dir)
	bustest.Equal(t, history.New(f.bus.Store).ForgetAllBut(t.Context(), nil), nil)
	f.start()
	for ref, want := range map[string]string{"HEAD~1": "Use spaces.\n", work.GetContextHash(): "Use tabs.\n"} {
		content := bustest.Must(f.contexts.GetContent(t.Context(), &coordv1.GetContentRequest{Id: "AGENTS.md", Ref: ref}))
		bustest.Equal(t, content.GetText(), want)
	}
}
