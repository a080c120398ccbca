package settings

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/proto/errcode"
)

func newGrants(t *testing.T) *trust.Store {
	t.Helper()
	return trust.New(storetest.SQLite(t), workspace.RepositoryOf)
}

func trustLand(t *testing.T, grants *trust.Store, repository string) {
	t.Helper()
	bustest.Must(0, TrustLand(t.Context(), grants, repository, bustest.Must(PeekLand(t.Context(), repository))))
}

func TestLandAsUsersSaveIt(t *testing.T) {
	t.Parallel()
	r := testenv.NewRepo(t)
	path := r.Write(FileName, "\ufeff[Land]\r\nCheck = '! grep TODO a'\r\nauto = true\r\nonto = 'release/é'\r\n"+
		"timeout = '90s'\r\nmax_checks = 1\r\n[fleet]\r\nsetup = ['npm', 'ci']\r\n[roles.a]\r\nmistyped = 1\r\n")
	want := Land{
		Check:     []string{"/bin/sh", "-c", "! grep TODO a"},
		Setup:     []string{"npm", "ci"},
		Timeout:   90 * time.Second,
		MaxChecks: 1,
		Auto:      true,
		Onto:      "release/é",
		Source:    path,
	}
	if diff := cmp.Diff(want, bustest.Must(PeekLand(t.Context(), r.Dir))); diff != "" {
		t.Error(diff)
	}
}

var badLands = map[string]string{
	"[land]\nchek = 'x'":             `line 2: no setting land.chek; did you mean "check"?`,
	"[land]\ncheck = true":           "land.check must be a line",
	"[land]\ncheck = ['']":           "must start with a program",
	"[land]\nauto = true":            "land.auto needs a check",
	"[land]\nauto = 'yes'":           "line 2: the value is of the wrong type",
	"[land]\ntimeout = '5'":          "a duration",
	"[land]\ntimeout = '-5m'":        "a duration",
	"[land]\nmax_checks = 0":         "from 1 to 16",
	"[land]\nonto = '--force'":       "short name of a branch",
	"[land]\nonto = 'refs/heads/a'":  "short name of a branch",
	"[land]\nonto = '../a'":          "short name of a branch",
	"[land]\nonto = 'a b'":           "short name of a branch",
	"[land]\nonto = \"a\\nCoord-X\"": "short name of a branch",
	"land = 'make test'":             "line 1",
}

func TestABadLandNamesTheCause(t *testing.T) {
	for text, want := range badLands {
		if _, err := parseLand(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := parse("[land]\nchek = 'x'"); err != nil {
		t.Errorf("a mistake in [land] keeps agents from being created: %v", err)
	}
}

func FuzzLand(f *testing.F) {
	for text := range badLands {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		land, err := parseLand(text)
		if err == nil && (land.Timeout <= 0 || land.Auto && !land.NeedsTrust()) {
			t.Errorf("got %+v", land)
		}
	})
}

func TestTheSettingsOfLandAreTrustedTogether(t *testing.T) {
	t.Parallel()
	r := testenv.NewRepo(t)
	grants := newGrants(t)
	read := func(text string) error {
		r.Write(FileName, text)
		_, err := ReadLand(t.Context(), grants, r.Dir)
		return err
	}
	const table = "[land]\ncheck = 'make test'\n"
	bustest.Equal(t, read("[fleet]\nsetup = 'npm ci'\n[land]\nauto = false"), nil)
	bustest.Fails(t, read(table), errcode.Refused, "not trusted yet")
	trustLand(t, grants, r.Dir)

	r.Write("Makefile", "test:\n")
	bustest.Equal(t, read("# A landing has changed the Makefile.\n"+table+"[roles.qa]"), nil)
	for _, more := range []string{"auto = true", "onto = 'x'", "timeout = '1h'", "max_checks = 9", "[fleet]\nsetup = 'x'"} {
		bustest.Fails(t, read(table+more), errcode.Refused, "changed after it was trusted")
	}

	trustLand(t, grants, r.Dir)
	bustest.Fails(t, read(table), errcode.Refused, "changed after it was trusted")
	bustest.Equal(t, bustest.Must(UntrustLand(t.Context(), grants, r.Dir)), true)
	bustest.Fails(t, read(table), errcode.Refused, "not trusted yet")
}

func TestTheTargetIsATrustedOntoOrElseTheMainCheckoutsBranch(t *testing.T) {
	t.Parallel()
	r := testenv.NewRepo(t)
	grants := newGrants(t)
	worktree := filepath.Join(r.Home, "agent")
	r.Git("worktree", "add", "-q", worktree)
	target := func(began string) string { return TargetOf(t.Context(), grants, worktree, began) }

	r.Write(FileName, "land.onto = 'release'")
	bustest.Equal(t, target("began"), "began")
	bustest.Equal(t, target(""), "main")
	r.Git("checkout", "-q", "--detach")
	bustest.Equal(t, target(""), "")
	r.Git("checkout", "-q", "--orphan", "un/born")
	bustest.Equal(t, target(""), "un/born")

	trustLand(t, grants, r.Dir)
	bustest.Equal(t, target("began"), "release")
	bustest.Equal(t, TargetOf(t.Context(), grants, r.Home, ""), "")
}

func TestABareRepositoryHasTheSettingsOfItsHead(t *testing.T) {
	t.Parallel()
	r := testenv.NewRepo(t)
	r.Git("branch", "early")
	r.Write(FileName, "land.onto = 'committed'")
	r.Git("add", "-A")
	r.Git("commit", "-qm", "Add the settings")
	bare := r.In(filepath.Join(r.Home, "shop", ".git"))
	r.Git("clone", "-q", "--bare", r.Dir, bare.Dir)
	addWorktree := func(name string, args ...string) string {
		worktree := r.In(filepath.Join(r.Home, name))
		bare.Git(append([]string{"worktree", "add", "-q", worktree.Dir}, args...)...)
		worktree.Write(FileName, "land.onto = '"+name+"'")
		return worktree.Dir
	}

	agent := addWorktree("agent")
	onto := func() string { return bustest.Must(PeekLand(t.Context(), agent)).Onto }
	bustest.Equal(t, onto(), "committed")
	addWorktree("persons", "main")
	bustest.Equal(t, onto(), "persons")
	for _, branch := range []string{"early", "unborn"} {
		bare.Git("symbolic-ref", "HEAD", "refs/heads/"+branch)
		bustest.Equal(t, onto(), "")
	}
}
