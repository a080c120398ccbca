package lockfile_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/agentcoord/coord/agentcontext/lockfile"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestCheckShowsWhatChangedSinceThePin(t *testing.T) {
	env := testenv.NewRepo(t)
	repo := git.Repo{Root: env.Dir, Home: env.Home}
	env.Write(".gitignore", "CLAUDE.local.md\n")
	env.Write("AGENTS.md", "@.env\nold\n")
	env.Write(".env", "KEY=dummy-private\n")
	env.Write(".claude/skills/s/SKILL.md", "")
	env.Write(".claude/skills/s/run.sh", "old\n")
	if _, err := lockfile.Pin(t.Context(), repo); err != nil {
		t.Fatal(err)
	}
	env.Git("add", ".")
	env.Git("commit", "-m", "Pin")

	env.Write("CLAUDE.local.md", "ignored by git")
	env.Write(env.Home+"/.claude/CLAUDE.md", "the user's own")
	if diff, err := lockfile.Check(t.Context(), repo); err != nil || len(diff.Changes) > 0 {
		t.Fatalf("with only local files added: %v, %v", diff, err)
	}

	env.Write("AGENTS.md", "new\n")
	env.Write(".claude/skills/s/run.sh", "new\n")
	diff, err := lockfile.Check(t.Context(), repo)
	if err != nil || diff.Summary != ".env removed, AGENTS.md changed, .claude/skills/s changed" {
		t.Fatalf("got %v, %v", diff, err)
	}
	for _, c := range diff.Changes[1:] {
		if !strings.HasSuffix(c.Patch, "-old\n+new\n") {
			t.Errorf("%s has the patch %q", c.Id, c.Patch)
		}
	}
	if strings.Contains(diff.String(), "dummy-private") {
		t.Errorf("a secret from git's history is shown: %v", diff)
	}
}

func TestCheckSaysWhatIsWrongWithTheLock(t *testing.T) {
	env := testenv.NewRepo(t)
	repo := git.Repo{Root: env.Dir, Home: env.Home}
	if _, err := lockfile.Check(t.Context(), repo); errcode.Of(err) != errcode.NotFound {
		t.Errorf("with no lock: %v", err)
	}
	for text, want := range map[string]string{
		"{\n<<<<<<< HEAD\n":                  "is damaged (line 2",
		`{"version":2}`:                      "newer coord",
		`{"version":1,"workspace_hash":"a"}`: "as after a merge",
	} {
		env.Write(lockfile.Name, text)
		if _, err := lockfile.Check(t.Context(), repo); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

// expectCheck checks a repository, and compares the outcome and the summary of the changes.
func expectCheck(t *testing.T, repo git.Repo, passes bool, summary string) {
	t.Helper()
	verdict, err := lockfile.Check(t.Context(), repo)
	if err != nil || verdict.Passes != passes || verdict.Summary != summary {
		t.Fatalf("got %v, %v, passes %v; want %q, passes %v", verdict, err, verdict.Passes, summary, passes)
	}
}

func pin(t *testing.T, repo git.Repo) {
	t.Helper()
	if _, err := lockfile.Pin(t.Context(), repo); err != nil {
		t.Fatal(err)
	}
}

func TestAPageThatNoEditorLoadsIsReportedAndPasses(t *testing.T) {
	env := testenv.NewRepo(t)
	repo := git.Repo{Root: env.Dir, Home: env.Home}
	env.Write("CLAUDE.md", "@docs/en/agents.md")
	env.Write("docs/en/agents.md", "old")
	page := env.Write("docs/ja/agents.md", "old")
	if _, err := os.Stat(env.Dir + "/claude.md"); err == nil {
		t.Skip("editors do load such a page on this file system")
	}
	pin(t, repo)

	env.Write(page, "new")
	expectCheck(t, repo, true, "docs/ja/agents.md changed")
	if err := os.Remove(page); err != nil {
		t.Fatal(err)
	}
	expectCheck(t, repo, true, "docs/ja/agents.md removed")

	pin(t, repo)
	imported := env.Write("docs/en/agents.md", "new")
	expectCheck(t, repo, false, "docs/en/agents.md changed")
	if err := os.Remove(imported); err != nil {
		t.Fatal(err)
	}
	expectCheck(t, repo, false, "docs/en/agents.md removed")
}
