package git

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

// It is not parallel, since a script cannot be run while a process that is being started has it open.
func TestCheckVersionNamesAGitThatIsMissingOrTooOld(t *testing.T) {
	bin := t.TempDir()
	expect := func(want string) {
		t.Helper()
		err := ForCaller(proc.Env{"PATH": bin}, "/no/such/folder").CheckVersion(t.Context())
		isRefused := errcode.Of(err) == errcode.Unsupported && strings.Contains(err.Error(), want)
		if want == "" && err != nil || want != "" && !isRefused {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	expect("not on the PATH; install git 2.38 or later")

	for _, c := range []struct{ version, want string }{
		{"2.37.1 (Apple Git-137.1)", "is git 2.37.1 (Apple Git-137.1), which is too old"},
		{"2.38.0", ""},
		{"1.99.10", "too old"},
		{"3.0.0.rc1", ""},
	} {
		script := "#!/bin/sh\necho >> $0.runs\necho 'git version " + c.version + "'\n"
		if err := os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
		expect(c.want)
		expect(c.want)
	}
	if runs, _ := os.ReadFile(filepath.Join(bin, "git.runs")); len(runs) != 4 {
		t.Errorf("four programs were run %d times", len(runs))
	}
}
