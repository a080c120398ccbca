package hookcall_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/agentcoord/coord/internal/editor"
	"github.com/agentcoord/coord/internal/hookcall"
	"github.com/agentcoord/coord/internal/hookrelay"
)

func TestAHookPassesOnOnlyTheVariablesThatAreRead(t *testing.T) {
	bin := t.TempDir()
	for name := range strings.FieldsSeq("API_KEY COORD_AGENT COORD_WORKSPACE CLAUDE_PROJECT_DIR CODEX_THREAD_ID TMUX TMUX_PANE XDG_RUNTIME_DIR") {
		t.Setenv(name, "/"+name)
	}
	t.Setenv("PATH", bin)
	for _, name := range editor.Names() {
		ed, _ := editor.Named(name)
		if ed.Wake == editor.Queue {
			t.Setenv(ed.Dir.Var, "/settings")
			if err := os.WriteFile(filepath.Join(bin, ed.Programs[0]), nil, 0o700); err != nil {
				t.Fatal(err)
			}
		}
		sent := hookcall.Call{Call: hookrelay.Call{}.Here(), Event: editor.Event{Editor: ed}}
		if sent.Getenv("API_KEY") != "" {
			t.Fatalf("the hook passes on %q", sent.Env)
		}
		whole := sent
		whole.Env = os.Environ()
		if diff := cmp.Diff(whole.Request("/repo"), sent.Request("/repo"), protocmp.Transform()); diff != "" || whole.Folder() != sent.Folder() {
			t.Errorf("%s in %s lacks a variable: %s", name, sent.Folder(), diff)
		}
	}
}
