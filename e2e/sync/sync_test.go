//go:build e2e && linux

// Package sync shows that no acknowledgement comes before its sync, which no kill can show. It
// traces the system calls of real processes, and asks of each acknowledgement what a power cut
// at that moment would have left.
package sync

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func TestADaemonSyncsBeforeItAcknowledges(t *testing.T) {
	e := testenv.New(t)
	sh := startShell(t, e, "coord fleet stop --all; coord daemon stop")
	promises := []promise{joinWorkspace(sh, e)}
	sh.run("coord who") // This starts the daemon.
	promises = slices.Concat(promises,
		writeAlone(t, e), writeTogether(t, e), landWork(sh, e), pruneAndExport(sh, e), saveSettings(sh, e))

	calls := sh.finish()
	checkAllKept(t, calls, promises)
	checkNoneKept(t, "with no sync of a folder", slices.DeleteFunc(slices.Clone(calls), syncsFolder), promises)
	checkNoneKept(t, "with no wait for a sync", endSyncsLast(calls), promises)
}

func TestAHubSyncsBeforeItAcknowledges(t *testing.T) {
	calls, promises := traceHub(t, "")
	checkAllKept(t, calls, promises)
	checkNoneKept(t, "with no wait for a sync", endSyncsLast(calls), promises)
}

// The fault is real: this server reports each commit at once, and syncs it later.
func TestAPlantedFaultIsCaught(t *testing.T) {
	calls, promises := traceHub(t, "-c synchronous_commit=off -c wal_writer_delay=10s")
	h := newHistory(calls)
	if !slices.ContainsFunc(promises, func(p promise) bool { return isBroken(h.check(p)) }) {
		t.Error("each write seems to have been synced in time")
	}
}

// traceHub traces a linked daemon, its hub and PostgreSQL together. The acknowledgements are the
// daemon's, and the writes are those of PostgreSQL's log.
func traceHub(t *testing.T, settings string) ([]call, []promise) {
	e := testenv.New(t)
	pg := must(storetest.StartPostgres(t.Context(), "fsync=off"))
	t.Cleanup(func() { _ = pg.Close() })
	e.Vars = append(e.Vars, "COORD_HUB_DB="+pg.URL)
	token := strings.TrimSpace(e.Run("hub", "token", "create", "jo", "--person"))

	dir := must(url.Parse(pg.URL)).Query().Get("host")
	control := filepath.Join(pg.Bin, "pg_ctl") + " -D data -l log"
	if os.Geteuid() == 0 {
		control = "setpriv --reuid=nobody --regid=$(id -g nobody) --clear-groups " + control
	}
	sh := startShell(t, e, fmt.Sprintf("coord daemon stop; kill $!; wait; cd %s && %s stop -m immediate", dir, control))
	sh.run("(cd %s && %s restart -o '-h \"\" -k %[1]s %[3]s')", dir, control, settings)
	address, _ := sh.run("mkfifo ~/url; coord hub serve --listen 127.0.0.1:0 >~/url 2>~/hub.log & head -n 1 ~/url")
	sh.run("coord hub link %s --name shop --token %s", address, token)

	promises := slices.Concat(writeAlone(t, e), writeTogether(t, e))
	return sh.finish(), promises
}

func checkAllKept(t *testing.T, calls []call, promises []promise) {
	t.Helper()
	h := newHistory(calls)
	for _, p := range promises {
		if err := h.check(p); err != nil {
			t.Errorf("%s was acknowledged, but:\n%v", p.what, err)
		}
	}
	t.Logf("checked %d acknowledgements against %d calls", len(promises), len(calls))
}

// checkNoneKept shows that no promise passes whatever happens: a fault in the calls must break each.
func checkNoneKept(t *testing.T, fault string, calls []call, promises []promise) {
	t.Helper()
	h := newHistory(calls)
	for _, p := range promises {
		if !isBroken(h.check(p)) {
			t.Errorf("%s passes %s", p.what, fault)
		}
	}
}

func isBroken(err error) bool { return err != nil && !errors.Is(err, errNotTraced) }

func isSync(c call) bool { return c.name == "fsync" || c.name == "fdatasync" }

func syncsFolder(c call) bool {
	info, err := os.Stat(c.file)
	return isSync(c) && err == nil && info.IsDir()
}

// endSyncsLast returns the calls as they would be if each sync were begun, and not waited for.
func endSyncsLast(calls []call) []call {
	calls = slices.Clone(calls)
	for i := range calls {
		if isSync(calls[i]) {
			calls[i].end = never - 1
		}
	}
	return calls
}
