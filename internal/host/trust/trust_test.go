package trust_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/proto/errcode"
)

func checkout(t *testing.T, files ...string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range files {
		write(t, filepath.Join(root, name), "v1")
	}
	return root
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestTrustIsForExactlyWhatWasGranted(t *testing.T) {
	storetest.Each(t, func(t *testing.T, ws *store.Workspace) {
		repository := "first"
		s := trust.New(ws, func(string) string { return repository })
		granted := trust.Subject{Kind: "server", Name: "db", Checkout: checkout(t, "run.sh"), Entry: "e1", Argv: []string{"sh", "run.sh"}}
		expect := func(subject trust.Subject, want string) {
			t.Helper()
			err := s.Check(t.Context(), s.Fingerprint(subject))
			if want == "" && err != nil || want != "" && (errcode.Of(err) != errcode.Refused || !strings.Contains(err.Error(), want)) {
				t.Errorf("got %v, want %q", err, want)
			}
		}

		expect(granted, "not trusted yet")
		if err := s.Grant(t.Context(), s.Fingerprint(granted)); err != nil {
			t.Fatal(err)
		}
		expect(granted, "")

		worktree, edited, role := granted, granted, granted
		worktree.Checkout, edited.Entry, role.Kind = checkout(t, "run.sh"), "e2", "role"
		expect(worktree, "")
		expect(edited, "its entry changed")
		expect(role, "not trusted yet")
		write(t, filepath.Join(worktree.Checkout, "run.sh"), "v2")
		expect(worktree, "run.sh changed")
		repository = "second"
		expect(granted, "another repository")
		repository = "first"

		for _, want := range []bool{true, false} {
			if got, err := s.Revoke(t.Context(), trust.Subject{Kind: "server", Name: "db"}); got != want || err != nil {
				t.Errorf("Revoke: got %v, %v; want %v", got, err, want)
			}
		}
		expect(granted, "not trusted yet")
	})
}

func TestReplaceEndsEarlierGrantsAndListenersHearOfEachChange(t *testing.T) {
	storetest.Each(t, func(t *testing.T, ws *store.Workspace) {
		s := trust.New(ws, func(checkout string) string { return checkout })
		changes := 0
		s.OnChange(func() { changes++ })
		earlier := s.Fingerprint(trust.Subject{Kind: "land", Name: "land", Checkout: "/a", Entry: "e1"})
		later := s.Fingerprint(trust.Subject{Kind: "land", Name: "land", Checkout: "/a", Entry: "e2"})
		elsewhere := s.Fingerprint(trust.Subject{Kind: "land", Name: "land", Checkout: "/b", Entry: "e1"})

		if err := errors.Join(s.Grant(t.Context(), earlier, elsewhere), s.Replace(t.Context(), later)); err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(s.Check(t.Context(), later), s.Check(t.Context(), elsewhere)); err != nil {
			t.Error(err)
		}
		if err := s.Check(t.Context(), earlier); errcode.Of(err) != errcode.Refused || changes != 2 {
			t.Errorf("got %v after %d changes", err, changes)
		}
	})
}

func TestAFingerprintCoversTheScriptsThatACommandNames(t *testing.T) {
	root := checkout(t, "run.sh", "my dir/a.py", "pkg/srv/__main__.py", "package.json", "web/index.js", "cmd/x/main.go", "data.db", "c.yaml")
	outside := filepath.Join(checkout(t, "out.sh"), "out.sh")
	if err := os.Symlink(outside, filepath.Join(root, "link")); err != nil {
		t.Fatal(err)
	}
	s := trust.New(storetest.SQLite(t), func(string) string { return "" })
	for _, tc := range []struct {
		dir        string
		argv, want []string
	}{
		{"", []string{"./run.sh", "--db", "data.db", "--config=c.yaml"}, []string{"c.yaml", "run.sh"}},
		{"", []string{"sh", "-c", "true && exec " + root + "/run.sh"}, []string{"run.sh"}},
		{"", []string{"python", "my dir/a.py"}, []string{"my dir/a.py"}},
		{"my dir", []string{"python", "a.py"}, []string{"my dir/a.py"}},
		{"", []string{"python", "-m", "pkg.srv"}, []string{"pkg/srv/__main__.py"}},
		{"", []string{"pnpm", "dev"}, []string{"package.json"}},
		{"", []string{"node", "web"}, []string{"web/index.js"}},
		{"", []string{"go", "run", "./cmd/x"}, []string{"cmd/x/main.go"}},
		{"", []string{"./link"}, []string{"link"}},
		{"", []string{outside, "."}, nil},
	} {
		got := s.Fingerprint(trust.Subject{Checkout: root, Dir: tc.dir, Argv: tc.argv}).Scripts()
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%q: %s", tc.argv, diff)
		}
	}
}
