//go:build e2e && linux

package layouts

import (
	"cmp"
	"errors"
	"flag"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/agentcoord/coord/e2e/editors"
)

var (
	seedRange = flag.String("seeds", "", "try the seeds `FIRST-LAST`, or one, in place of each editor's own")
	keepDir   = flag.String("keep", "", "keep what the editors load in this absolute `folder`, and use it again")
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == serverProgram {
		if err := serve(os.Args[1]); err != nil {
			log.Fatal(err)
		}
		return
	}
	os.Exit(m.Run())
}

func TestLayouts(t *testing.T) {
	for _, ed := range []Editor{claude, codex, gemini, opencode} {
		t.Run(ed.Name, func(t *testing.T) {
			for _, seed := range seeds(t, ed) {
				t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
					editors.Isolated(t, func(t *testing.T, w *editors.World) { judge(newLayout(t, w, seed), ed) })
				})
			}
		})
	}
}

// seeds returns those that the flag names, or else the editor's own.
func seeds(t *testing.T, ed Editor) []uint64 {
	t.Helper()
	if *seedRange == "" {
		return ed.Seeds
	}
	from, to, _ := strings.Cut(*seedRange, "-")
	first, firstErr := strconv.ParseUint(from, 10, 32)
	last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 32)
	if firstErr != nil || lastErr != nil || last < first {
		t.Fatalf("-seeds %s is no range of seeds; write one such as 1-200", *seedRange)
	}
	var all []uint64
	for seed := first; seed <= last; seed++ {
		all = append(all, seed)
	}
	return all
}

// judge fails the test for each item of which coord says one thing and the editor does another.
func judge(l *Layout, ed Editor) {
	ed.Generate(l)
	install(l)
	// coord goes first, so that it sees the same files whether or not the editor has to run.
	claimed := askCoord(l, ed)
	seen := observe(l, ed)

	loaded := 0
	for _, it := range l.items {
		want := it.fate(seen)
		if want != "absent" {
			loaded++
		}
		switch got := it.fate(claimed.markers); {
		case got == want:
		case it.excuse != "":
			l.t.Logf("EXCUSED %s: %s", it.label, it.excuse)
		default:
			rows := cmp.Or(strings.Join(claimed.rows[it.start], "; "), "no row")
			l.t.Errorf("DISAGREE %s (%s): %s in %s, %s by coord: %s", it.label, it.start, want, ed.Name, got, rows)
		}
	}
	l.t.Logf("compared %d items, of which %s loaded %d", len(l.items), ed.Name, loaded)
	if l.t.Failed() {
		l.t.Logf("the layout:\n%s", l)
	}
}

// install puts the servers' program on PATH, and the layout's "etc" in place of /etc.
// The test has a mount namespace of its own, so no other process sees that.
func install(l *Layout) {
	self, err := os.Executable()
	l.must(err)
	l.must(os.Symlink(self, filepath.Join(l.world.Bin, serverProgram)))
	if l.Exists("etc") {
		mountEtc(l)
	}
}

// mountEtc makes the layout's "etc" the folder /etc, with copies of the few files that programs need there.
// An overlay is refused where files are mounted into /etc, as in a container.
func mountEtc(l *Layout) {
	for _, name := range []string{"passwd", "group", "hosts", "nsswitch.conf", "ld.so.cache"} {
		content, err := os.ReadFile(filepath.Join("/etc", name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		l.must(err)
		l.must(os.WriteFile(filepath.Join(l.Abs("etc"), name), content, 0o600))
	}
	l.must(unix.Mount(l.Abs("etc"), "/etc", "", unix.MS_BIND, ""))
}
