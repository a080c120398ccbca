package workspace

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agentcoord/coord/proto/errcode"
)

// sandbox runs a shell script in a new folder, and resolves paths relative to that.
type sandbox struct {
	t   *testing.T
	top string
}

func newSandbox(t *testing.T, script string) sandbox {
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	s := sandbox{t, top}
	s.sh(script)
	return s
}

func (s sandbox) sh(script string) {
	s.t.Helper()
	const repo = `repo() { git init -q "$@"; git -C "$1" commit -q --allow-empty -m start; }` + "\n"
	cmd := exec.Command("sh", "-ec", repo+script)
	cmd.Dir = s.top
	cmd.Env = []string{"HOME=" + s.top, "PATH=" + os.Getenv("PATH"), "EMAIL=t@example.com", "GIT_AUTHOR_NAME=t", "GIT_COMMITTER_NAME=t"}
	if out, err := cmd.CombinedOutput(); err != nil {
		s.t.Fatalf("%v: %s", err, out)
	}
}

func (s sandbox) path(rel string) string { return filepath.Join(s.top, rel) }

func (s sandbox) resolve(rel string) *Workspace {
	s.t.Helper()
	w, err := ResolveIn(s.path("state"), s.path(rel))
	if err != nil {
		s.t.Fatal(err)
	}
	return w
}

// create resolves and records, as starting a daemon does.
func (s sandbox) create(rel string) string {
	s.t.Helper()
	w := s.resolve(rel)
	if err := w.Create(); err != nil {
		s.t.Fatal(err)
	}
	return w.Name
}

func TestLayouts(t *testing.T) {
	s := newSandbox(t, `
		repo app; mkdir -p app/src/deep app/fake/.git plain/sub; ln -s app/src link
		git -C app worktree add -q ../wt; git -C app worktree add -q nested; mkdir wt/sub
		repo app/vendor; git clone -q --bare app bare.git; git -C bare.git worktree add -q ../bare-wt
		repo lib; git -C app -c protocol.file.allow=always submodule -q add ../lib sub
		git -C app/sub worktree add -q ../../sub-wt
		repo apart --separate-git-dir apart.git; mkdir fifo; mkfifo fifo/.git`)
	for dir, want := range map[string]struct{ root, checkout string }{
		"app":          {"app", "app"},
		"app/src/deep": {"app", "app"},
		"app/.git":     {"app", "app"},
		"app/fake":     {"app", "app"},
		"link":         {"app", "app"},
		"wt/sub":       {"app", "wt"},
		"app/nested":   {"app", "app/nested"},
		"app/vendor":   {"app/vendor", "app/vendor"},
		"app/sub":      {"app/sub", "app/sub"},
		"sub-wt":       {"app/sub", "sub-wt"},
		"bare.git":     {"bare.git", "bare.git"},
		"bare-wt":      {"bare.git", "bare-wt"},
		"apart":        {"apart", "apart"},
		"plain/sub":    {"plain/sub", "plain/sub"},
		"fifo":         {"fifo", "fifo"},
	} {
		w := s.resolve(dir)
		if w.Root != s.path(want.root) || w.Checkout != s.path(want.checkout) || w.Name != s.resolve(want.root).Name {
			t.Errorf("%s: got %+v, want %+v", dir, w, want)
		}
	}
	s.sh(`git -C app worktree add -q ../deleted; rm -r deleted`)
	want := []string{s.path("app"), s.path("app/nested"), s.path("wt")}
	if got := s.resolve("wt").Checkouts(); !slices.Equal(got, want) {
		t.Errorf("checkouts: got %q, want %q", got, want)
	}
	if _, err := os.Stat(s.path("state")); err == nil {
		t.Error("resolving made the state folder")
	}
}

func TestWhoKeepsTheState(t *testing.T) {
	for _, tc := range []struct{ name, before, change, keeps, fresh string }{
		{"moved", "repo a", "mv a b", "b", ""},
		{"moved between disks", "repo a", "cp -pR a b; rm -rf a", "b", ""},
		{"moved, with no template", "repo a --template=", "mv a b", "b", ""},
		{"moved, outside git", "mkdir a", "mv a b", "b", ""},
		{"moved, and its place taken", "repo a", "mv a b; repo a", "b", "a"},
		{"copied", "repo a", "cp -pR a b", "a", "b"},
		{"deleted, and another made", "repo a", "rm -rf a; repo b", "", "b"},
		{"cloned again", "repo a", "rm -rf a; repo a", "a", ""},
		{"put under git", "mkdir a", "repo a", "a", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := newSandbox(t, tc.before)
			name := s.create("a")
			s.sh(tc.change)
			if tc.keeps != "" && s.create(tc.keeps) != name {
				t.Errorf("%s lost the state", tc.keeps)
			}
			if tc.fresh != "" && s.create(tc.fresh) == name {
				t.Errorf("%s took the state", tc.fresh)
			}
		})
	}
}

func TestJoinAndForget(t *testing.T) {
	s := newSandbox(t, "repo web; repo api")
	own := s.create("web")
	for _, dir := range []string{"web", "api"} {
		if _, err := s.resolve(dir).Join("Shop"); err != nil {
			t.Fatal(err)
		}
	}
	shop := s.resolve("web")
	if want := []string{s.path("api"), s.path("web")}; shop.Name != "shop" || !slices.Equal(shop.Checkouts(), want) {
		t.Errorf("got %s with %q", shop.Name, shop.Checkouts())
	}
	for _, bad := range []string{"", "..", "a/b", "-x", "é", strings.Repeat("a", maxNameLen+1)} {
		if _, err := shop.Join(bad); errcode.Of(err) == errcode.Unknown {
			t.Errorf("join %q: got %v", bad, err)
		}
	}
	// A check can leave such a folder in its worktree.
	cache := filepath.Join(shop.Dir(), "cache")
	if err := errors.Join(os.MkdirAll(filepath.Join(cache, "module"), 0o700), os.Chmod(cache, 0o500)); err != nil {
		t.Fatal(err)
	}
	if err := shop.Forget(); err != nil {
		t.Fatal(err)
	}
	if all, _ := List(shop.Home); len(all) != 1 || s.resolve("web").Name != own {
		t.Errorf("after forget: %d workspaces, and web is in %s", len(all), s.resolve("web").Name)
	}
}

func TestDamagedSettingIsNamed(t *testing.T) {
	s := newSandbox(t, "repo a")
	s.create("a")
	path := memberPath(s.path("state"), s.path("a"))
	for _, content := range []string{"", "{", `{"workspace":"../.."}`} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ResolveIn(s.path("state"), s.path("a")); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}

func TestPathMustBeUTF8(t *testing.T) {
	if _, err := ResolveIn("/caf\xe9", t.TempDir()); errcode.Of(err) != errcode.Invalid {
		t.Errorf("got %v", err)
	}
}

func TestPathsIgnoreWhatEditorsDoNotPassOn(t *testing.T) {
	t.Setenv("HOME", "/home/"+strings.Repeat("u", 90))
	t.Setenv("COORD_HOME", "")
	t.Setenv("XDG_STATE_HOME", "/elsewhere")
	t.Setenv("XDG_RUNTIME_DIR", "/elsewhere")
	dir := t.TempDir()
	t.Setenv("TMPDIR", "/elsewhere")
	w, err := Resolve(dir)
	if err != nil {
		t.Fatal(err)
	}
	sockets := w.Sockets()
	if len(sockets) != 1 || len(sockets[0]) > maxSocketPath || strings.Contains(sockets[0]+w.Dir(), "elsewhere") {
		t.Errorf("got %s and %q", w.Dir(), sockets)
	}
}

func FuzzGitPointer(f *testing.F) {
	for _, seed := range []string{"gitdir: ../x\r\n", "gitdir: ", "gitdir: .", "gitdir: /\x00", "\xff"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pointer string) {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, ".git"), []byte(pointer), 0o600); err != nil {
			t.Fatal(err)
		}
		if w := findRepository(dir); !isFolder(w.Root) || !isFolder(w.Checkout) || checkName(slug(pointer)) != nil {
			t.Errorf("got %+v and slug %q", w, slug(pointer))
		}
	})
}

func TestAWorkspaceIsFoundInAnyCaseOrSuggested(t *testing.T) {
	s := newSandbox(t, "mkdir a")
	if _, err := s.resolve("a").Join("shop"); err != nil {
		t.Fatal(err)
	}
	if w, err := ByName(s.path("state"), "SHOP"); err != nil || w.Name != "shop" {
		t.Errorf("got %v, %v", w, err)
	}
	for name, want := range map[string]string{"elsewhere": "see: coord workspaces", "shup": `did you mean "shop"?`} {
		if _, err := ByName(s.path("state"), name); errcode.Of(err) != errcode.NotFound || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", name, err, want)
		}
	}
}
