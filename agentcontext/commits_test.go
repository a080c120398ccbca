package agentcontext_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/agentcoord/coord/agentcontext"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A committer is a repository with the service that scans it.
type committer struct {
	*testenv.Repo

	t       *testing.T
	service *agentcontext.Service
}

func newCommitter(t *testing.T) committer {
	t.Parallel()
	c := committer{Repo: testenv.NewRepo(t), t: t}
	checkouts := func() []string { return []string{c.Dir} }
	c.service = agentcontext.New(agentcontext.Options{Checkouts: checkouts, Store: storetest.SQLite(t)})
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { _ = c.service.Run(t.Context()) })
	return c
}

func (c committer) commit(message string) string {
	c.Git("add", "-A")
	c.Git("commit", "-q", "--allow-empty", "-m", message)
	return strings.TrimSpace(c.Git("rev-parse", "HEAD"))
}

func (c committer) scan(commit string) *snapshot.Bundle {
	return bustest.Must(c.service.ScanCommit(c.t.Context(), git.ForCaller(proc.EnvOf(c.Vars...), c.Dir), commit))
}

func (c committer) resync() *coordv1.Snapshot {
	return bustest.Must(snapshot.Fetch(c.t.Context(), c.service, &coordv1.GetSnapshotRequest{Resync: true}))
}

// agrees commits all files, and checks that the commit has the context of the checkout.
func (c committer) agrees() *snapshot.Bundle {
	c.t.Helper()
	bundle := c.scan(c.commit("Change"))
	if got, want := snapshot.New(bundle.Rows), c.resync(); got.GetWorkspaceHash() != want.GetWorkspaceHash() {
		c.t.Errorf("the commit has %v, and the checkout %v", got.GetResources(), want.GetResources())
	}
	return bundle
}

func TestACommitHasTheContextOfItsCheckout(t *testing.T) {
	c := newCommitter(t)
	bustest.Equal(t, len(c.agrees().Rows), 0)
	c.Write("CLAUDE.md", "Read @docs/a/style.md and @docs/later.md, not @src.\n")
	c.Write("docs/a/style.md", "And @../-deep.md\n")
	c.Write("docs/-deep.md", "Be brief.\n")
	c.Write("vendor/ünï x/AGENTS.md", "Nested.\n")
	c.Write("rules/shared.md", "Linked.\n")
	c.Write("kit/ship/SKILL.md", "Ship.\n")
	c.Write("kit/ship/bin/run", "\x00\x01")
	c.Write(".mcp.json", `{"mcpServers":{"db":{"command":"db","env":{"KEY":"hunter2"}}}}`)
	c.Write("src/main.go", "package main\n")
	links := map[string]string{"GEMINI.md": "rules/shared.md", ".claude/skills": "../kit", "AGENTS.md": ".."}
	for link, target := range links {
		c.Write(filepath.Join(filepath.Dir(link), ".keep"), "")
		bustest.Equal(t, os.Symlink(target, filepath.Join(c.Dir, link)), nil)
	}
	first := c.agrees()
	bustest.Equal(t, len(first.Rows), 8)
	for _, content := range first.Contents {
		bustest.Equal(t, strings.Contains(string(content), "hunter2"), false)
	}

	// A commit that touches no context needs no scan.
	c.Write("src/other.go", "package main\n")
	c.Write("docs/other.md", "Not imported.\n")
	bustest.Equal(t, c.agrees() == first, true)

	reached := []string{"docs/-deep.md", "docs/later.md", "rules/shared.md", "kit/ship/bin/new", "kit/new/SKILL.md"}
	for _, file := range reached {
		c.Write(file, "Changed.\n")
		c.agrees()
	}
	bustest.Equal(t, c.Git("status", "--porcelain"), "")
}

func TestACommitIsScannedInAnyKindOfClone(t *testing.T) {
	for _, flag := range []string{"--bare", "--depth=1", "--sparse"} {
		t.Run(flag, func(t *testing.T) {
			c := newCommitter(t)
			c.Write("api/AGENTS.md", "Version it.\n")
			commit := c.commit("Change")
			clone := filepath.Join(c.Home, "clone")
			c.Git("clone", "-q", flag, "file://"+c.Dir, clone)
			c.Repo = c.In(clone)
			bustest.Equal(t, c.scan(commit).Rows[0].GetContentHash(), snapshot.HashContent([]byte("Version it.\n")))
		})
	}
}

func TestACommitIsReadThroughItsFilters(t *testing.T) {
	c := newCommitter(t)
	c.Git("config", "filter.crypt.clean", "tr a-m n-z")
	c.Git("config", "filter.crypt.smudge", "tr n-z a-m")
	c.Git("config", "filter.crypt.required", "true")
	c.Write(".gitattributes", "AGENTS.md filter=crypt\n")
	c.Write("AGENTS.md", "abc\n")
	c.agrees()

	// With a filter that fails, the change shows as git has it.
	c.Write("AGENTS.md", "def\n")
	commit := c.commit("Change")
	c.Git("config", "filter.crypt.smudge", "false")
	bustest.Equal(t, c.scan(commit).Rows[0].GetContentHash(), snapshot.HashContent([]byte("qrs\n")))
}

func TestACommitStandsForTheContextInItsTrailer(t *testing.T) {
	c := newCommitter(t)
	c.Write("AGENTS.md", "Use tabs.\n")
	told := c.resync().GetAggregateHash()
	commit := c.commit("Land\n\nCoord-Context: " + strings.Repeat("1", 64) + " is text.\n\nCoord-Context: " + told)
	c.Git("tag", "-a", "-m", "Release", "release")
	c.Git("tag", "v2")
	c.Write("AGENTS.md", "Use spaces.\n")
	c.resync()
	c.commit("Land elsewhere\n\nCoord-Context: " + strings.Repeat("0", 64))
	c.commit("Forge\n\nCoord-Context: 1")
	c.commit("By hand")

	textAt := func(ref string) (string, error) {
		content, err := c.service.GetContent(t.Context(), &coordv1.GetContentRequest{Id: "AGENTS.md", Ref: ref})
		return content.GetText(), err
	}
	for _, ref := range []string{commit, commit[:8], "HEAD~3", "release", ":/is text"} {
		bustest.Equal(t, bustest.Must(textAt(ref)), "Use tabs.\n")
	}
	bustest.Equal(t, bustest.Must(textAt("v2")), "Use spaces.\n") // The version wins over the tag.

	causes := map[string]string{"HEAD": "names no context", "HEAD~1": "names no context", "HEAD~2": "not on this machine"}
	for ref, want := range causes {
		_, err := textAt(ref)
		bustest.Fails(t, err, errcode.NotFound, want)
	}
	for _, ref := range []string{"nowhere", "--all", "HEAD~3..HEAD", "^HEAD~3", "HEAD:AGENTS.md", "a\x00b"} {
		_, err := textAt(ref)
		bustest.Fails(t, err, errcode.Invalid, "Nor is it a commit")
	}
}
