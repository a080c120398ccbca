package agentcontext

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/dirwatch"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type fixture struct {
	*Service
	*testenv.Repo

	t *testing.T
}

func start(t *testing.T) fixture {
	t.Helper()
	t.Parallel()
	env := testenv.NewRepo(t)
	s := New(Options{Checkouts: func() []string { return []string{env.Dir} }, Home: env.Home, Store: storetest.SQLite(t)})
	var running sync.WaitGroup
	running.Go(func() { _ = s.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return fixture{s, env, t}
}

func (f fixture) get(resync bool) *coordv1.Snapshot {
	snap, err := snapshot.Fetch(f.t.Context(), f, &coordv1.GetSnapshotRequest{Resync: resync})
	if err != nil {
		f.t.Error(err)
	}
	return snap
}

func hasText(snap *coordv1.Snapshot, text string) bool {
	for _, r := range snap.GetResources() {
		if slices.Contains(snapshot.BlobHashes(r), snapshot.HashContent([]byte(text))) {
			return true
		}
	}
	return false
}

// awaitText waits for the manager's own loop: it makes no call that could scan.
func (f fixture) awaitText(text string, want bool) {
	f.t.Helper()
	m, err := f.managerFor("")
	if err != nil {
		f.t.Fatal(err)
	}
	for v := m.latest.Load(); hasText(v.Snapshot, text) != want; v = m.latest.Load() {
		select {
		case <-v.replaced:
		case <-time.After(testenv.Timeout):
			f.t.Fatalf("%q in the snapshot never became %t", text, want)
		}
	}
}

func TestWatcherFollowsEachKindOfChange(t *testing.T) {
	f := start(t)
	f.Write("api/AGENTS.md", "old")
	f.get(false)
	for _, edit := range [][2]string{
		{"CLAUDE.md", "@docs/later.md"}, {"docs/later.md", "imported"}, {"api/AGENTS.md", "nested"},
		{".claude/skills/s/SKILL.md", "skill"}, {".claude/skills/s/a/b/c.txt", "deep"}, {filepath.Join(f.Home, ".codex/AGENTS.md"), "home"},
	} {
		f.Write(edit[0], edit[1])
		f.awaitText(edit[1], true)
	}

	// A folder is swapped for another, and then edited.
	f.Write("next/skills/s/SKILL.md", "swapped")
	if err := errors.Join(os.Rename(f.Dir+"/.claude", f.Dir+"/gone"), os.Rename(f.Dir+"/next", f.Dir+"/.claude")); err != nil {
		t.Fatal(err)
	}
	f.awaitText("swapped", true)
	f.awaitText("deep", false)
	f.Write(".claude/skills/s/SKILL.md", "after the swap")
	f.awaitText("after the swap", true)

	f.Write("far/away/AGENTS.md", "committed")
	f.Git("add", "far")
	f.Git("commit", "-m", "Add")
	f.awaitText("committed", true)
}

func TestTheFirstCommitIsNoticed(t *testing.T) {
	f := start(t)
	if err := os.RemoveAll(f.Dir + "/.git"); err != nil {
		t.Fatal(err)
	}
	f.Git("init")
	f.get(true) // A scan may have run while there was no repository.
	f.Write("far/AGENTS.md", "first")
	f.Git("add", "far")
	f.Git("commit", "-m", "Start")
	f.awaitText("first", true)
}

func TestPollsWhereWatchingFails(t *testing.T) {
	f := start(t)
	f.newWatcher = func(func(string)) (*dirwatch.Watcher, error) { return nil, syscall.EMFILE }
	f.get(false)
	for _, text := range []string{"one", "two"} {
		f.Write("AGENTS.md", text)
		f.awaitText(text, true)
	}
}

func TestSteadyWritesDoNotStarveTheDebounce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, stop := context.WithTimeout(t.Context(), time.Hour)
		defer stop()
		events := make(chan struct{})
		began := time.Now()
		go func() {
			for tick := time.Tick(debouncePause / 2); ; <-tick {
				select {
				case events <- struct{}{}:
				case <-ctx.Done():
					return
				}
			}
		}()
		debounce(events)
		if time.Since(began) != debounceLimit {
			t.Errorf("it took %v", time.Since(began))
		}
		stop()
		time.Sleep(debouncePause) // for the sender, on the bubble's clock
	})
}

func TestResyncIsABarrier(t *testing.T) {
	f := start(t)
	var writers sync.WaitGroup
	for w := range 4 {
		writers.Go(func() {
			for i := range 6 {
				text := fmt.Sprintf("%d-%d", w, i)
				f.Write(fmt.Sprintf("%d/%d/AGENTS.md", w, i/2), text)
				if !hasText(f.get(true), text) {
					t.Errorf("a resync after writing %s lacks it", text)
				}
			}
		})
	}
	writers.Wait()
	if before, after := f.get(true), f.get(true); before.Version != after.Version {
		t.Errorf("the version rose from %d to %d with no change", before.Version, after.Version)
	}
}

func TestProvidedRows(t *testing.T) {
	f := start(t)
	f.Write(".mcp.json", `{"mcpServers":{"db":{"command":"x"}}}`)
	var text atomic.Value
	text.Store("one")
	f.AddProvider(func(_ context.Context, _ string, configs []snapshot.Config) ([]snapshot.Row, error) {
		if text := text.Load().(string); text != "" && len(configs) > 0 {
			return []snapshot.Row{snapshot.NoteRow(configs[0].Entries[0].Name, "ann", text)}, nil
		}
		return nil, errors.New("the hub is away")
	})
	first := f.get(false)

	text.Store("two")
	f.ProviderChanged("")
	second := f.get(false)
	got, err := f.GetContent(t.Context(), &coordv1.GetContentRequest{Id: "db"})
	if got.GetText() != "two" || second.AggregateHash == first.AggregateHash || second.WorkspaceHash != first.WorkspaceHash {
		t.Errorf("got %v, %v, in %v after %v", got, err, second, first)
	}
	blobs, err := f.GetBlobs(t.Context(), &coordv1.GetBlobsRequest{Hashes: []string{first.Resources[0].ContentHash, first.Resources[1].ContentHash}})
	if got := fmt.Sprintf("%q", blobs.GetBlobs()); got != `["" "one"]` {
		t.Errorf("the config's and the old note's blobs are %s, %v", got, err)
	}

	text.Store("")
	f.ProviderChanged(f.Dir)
	if third := f.get(false); third.AggregateHash != second.AggregateHash || third.Error != "the hub is away" {
		t.Errorf("after a provider failed: %v", third)
	}
}

func TestAGoneCheckoutIsLetGo(t *testing.T) {
	f := start(t)
	f.get(false)
	m, _ := f.managerFor("")
	if err := os.RemoveAll(f.Dir); err != nil {
		t.Fatal(err)
	}
	select {
	case <-m.done:
	case <-time.After(testenv.Timeout):
		t.Error("it is still watched")
	}
	for _, checkout := range []string{f.Dir, f.Home} {
		if _, err := f.GetSnapshot(t.Context(), &coordv1.GetSnapshotRequest{Checkout: checkout}); errcode.Of(err) != errcode.NotFound {
			t.Errorf("%s: got %v", checkout, err)
		}
	}
}
