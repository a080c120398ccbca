package instructions_test

import (
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestARuleOnTheTargetReachesABusyWorkerOnce(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	testenv.Eventually(t, "the roster shows it unasked", func() bool { return ann.mark() == "AGENTS.md changed on main" })

	f.has(ann.notice(), "AGENTS.md changed on main")
	bustest.Equal(t, ann.notice(), "")
	f.has(ann.catchUp(), "\n-Use tabs.\n+Use spaces.\n")
	bustest.Equal(t, ann.mark(), "")
	bustest.Equal(t, ann.read("AGENTS.md"), "Use tabs.\n")
	req := &coordv1.GetContentRequest{Checkout: ann.Dir, Id: "main:AGENTS.md"}
	bustest.Equal(t, bustest.Must(f.contexts.GetContent(t.Context(), req)).GetText(), "Use spaces.\n")

	// The next change is shown from what it has seen, and so is one that takes both back.
	commit(f.main, "AGENTS.md", "Use both.\n")
	f.has(ann.catchUp(), "\n-Use spaces.\n+Use both.\n")
	commit(f.main, "AGENTS.md", "Use tabs.\n")
	f.has(ann.notice(), "AGENTS.md changed on main")
	f.has(ann.catchUp(), "\n-Use both.\n+Use tabs.\n")
}

func TestEachKindOfContextCounts(t *testing.T) {
	for want, files := range map[string][]string{
		"api/AGENTS.md added on main":            {"api/AGENTS.md", "Version it.\n"},
		".claude/skills/ship it added on main":   {".claude/skills/ship it/SKILL.md", "---\ndescription: Ships\n---\n"},
		".mcp.json added on main":                {".mcp.json", `{"mcpServers":{}}`},
		"docs/stil é.md added on main":           {"AGENTS.md", "See @docs/stil\\ é.md\n", "docs/stil é.md", "Be brief.\n"},
		".github/instructions/a.instructions.md": {".github/instructions/a.instructions.md", "Test.\n"},
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t)
			ann := f.newMember("ann", "")
			commit(f.main, files...)
			f.has(ann.notice(), want)
		})
	}
}

func TestARemovedFileIsTold(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	f.main.Git("rm", "-q", "AGENTS.md")
	commit(f.main)
	f.has(ann.notice(), "AGENTS.md removed on main")
	f.has(ann.catchUp(), "-Use tabs.")
}

func TestWhatTheEditorDoesNotLoadIsNoNews(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	commit(f.main, "GEMINI.md", "For another editor.\n", "main.go", "package main\n")
	bustest.Equal(t, ann.notice(), "")
}

func TestWhatASparseWorktreeLeavesOutIsNoNews(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "")
	ann.Git("sparse-checkout", "set", "web")
	commit(f.main, "api/AGENTS.md", "Version it.\n", "AGENTS.md", "Use spaces.\n")
	f.has(ann.notice(), `"AGENTS.md changed on main"`)
	ann.catchUp()
	ann.Git("merge", "-q", "main")
	bustest.Equal(t, ann.notice(), "")
}

func TestAChangeThatIsUndoneUnseenIsNoNews(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	ann.resync()
	f.main.Git("reset", "-q", "--hard", "HEAD~1")
	bustest.Equal(t, ann.notice(), "")
}

func TestAWorktreeIsSyncedBetweenTasksAndNotToldAgain(t *testing.T) {
	for name, look := range map[string]func(*agent) string{"told": (*agent).notice, "caught up": (*agent).catchUp} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ann := f.newMember("ann", "codex")
			commit(f.main, "AGENTS.md", "Use spaces.\n")
			f.has(look(ann), "AGENTS.md")

			ann.setBusy(false)
			testenv.Eventually(t, "the sync", func() bool { return head(ann.Repo) == head(f.main) })
			bustest.Equal(t, ann.notice(), "")
			bustest.Equal(t, len(ann.resync().GetResources()), 1)
			bustest.Equal(t, strings.Contains(ann.catchUp(), "+Use spaces."), name == "told")
		})
	}
}

func TestOnlyANewChangeOfContextSyncs(t *testing.T) {
	f := newFixture(t)
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	old := f.newAgent("old", "codex", "main~1")
	old.setBusy(false)
	current := f.newAgent("current", "codex", "main")
	current.setBusy(false)
	commit(f.main, "main.go", "package main\n")
	f.restart()

	// This worktree is behind another branch. Its sync shows that a whole round has passed.
	f.main.Git("branch", "next")
	witness := f.newAgent("witness", "", "main~1")
	witness.member.Target = "next"
	witness.setBusy(false)
	next := f.newAgent("scribe", "", "main")
	f.main.Git("branch", "-f", "next", commit(next.Repo, "AGENTS.md", "Use both.\n"))
	testenv.Eventually(t, "the witness's sync", func() bool { return head(witness.Repo) == head(f.main) })
	f.stop()
	bustest.Equal(t, head(old.Repo), old.member.Base)
	bustest.Equal(t, head(current.Repo), current.member.Base)

	f.start()
	f.has(old.notice(), "AGENTS.md changed on main")
	commit(f.main, "AGENTS.md", "Use neither.\n")
	testenv.Eventually(t, "the sync", func() bool { return old.read("AGENTS.md") == "Use neither.\n" })
}

func TestANewConversationHasNotReadTheTarget(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	ann.catchUp()
	ann.Write("CLAUDE.md", "No version has had this without the incoming row.\n")

	ann.startEditor()
	f.has(ann.notice(), "AGENTS.md changed on main")
	f.has(ann.catchUp(), "+Use spaces.")
}

func TestARestartOfTheDaemonTellsNothingAgain(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	bob := f.newMember("bob", "codex")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	f.has(ann.notice(), "AGENTS.md changed on main")
	bob.catchUp()
	version := bob.resync().GetVersion()

	f.restart()
	resp := bustest.Must(f.contexts.GetSnapshot(t.Context(), &coordv1.GetSnapshotRequest{Checkout: bob.Dir}))
	bustest.Equal(t, resp.GetSnapshot().GetVersion(), version)
	bustest.Equal(t, ann.notice(), "")
	bustest.Equal(t, bob.notice(), "")
	f.has(ann.catchUp(), "+Use spaces.")
}

func TestItsOwnChangesMakeAnAgentNoStaler(t *testing.T) {
	f := newFixture(t)
	commit(f.main, "AGENTS.md", "one\n2\n3\n4\n5\n6\n7\n8\nnine\n")
	ann := f.newMember("ann", "codex")
	first := ann.complete("AGENTS.md", "ONE\n2\n3\n4\n5\n6\n7\n8\nnine\n")
	ann.complete("AGENTS.md", "ONE\nTWO\n3\n4\n5\n6\n7\n8\nnine\n")
	ann.catchUp()
	f.land(first, "")
	bustest.Equal(t, ann.notice(), "")

	commit(f.main, "AGENTS.md", "ONE\n2\n3\n4\n5\n6\n7\n8\nNINE\n")
	patch := ann.catchUp()
	f.has(patch, "-nine\n+NINE\n")
	bustest.Equal(t, strings.Contains(patch, "TWO") || strings.Contains(patch, "ONE"), false)
}

func TestATargetThatAppearsLaterIsFollowed(t *testing.T) {
	f := newFixture(t)
	ann := f.newAgent("ann", "codex", "main")
	ann.member.Target = "release/next"
	ann.setBusy(true)
	bustest.Equal(t, ann.notice(), "")

	f.main.Git("checkout", "-q", "-b", "release/next")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	testenv.Eventually(t, "the mark", func() bool { return ann.mark() == "AGENTS.md changed on release/next" })
}

func TestAWorktreeThatSharesNoHistoryIsComparedAsItIs(t *testing.T) {
	f := newFixture(t)
	ann := f.newMember("ann", "codex")
	f.main.Git("checkout", "-q", "--orphan", "fresh")
	commit(f.main, "AGENTS.md", "Use spaces.\n")
	f.main.Git("branch", "-M", "main")
	f.has(ann.catchUp(), "\n-Use tabs.\n+Use spaces.\n")
}
