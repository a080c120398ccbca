package supervisor_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
)

func TestTheLastTryIsAfreshIfAConversationKeepsKillingItsEditor(t *testing.T) {
	t.Parallel()
	editor := filepath.Join(t.TempDir(), "editor")
	script := "#!/bin/sh\necho \"[$*]\" >> runs\n[ $# = 0 ] || kill -KILL $$\n"
	if err := os.WriteFile(editor, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	bookmark := supervisor.Bookmark{Conversation: editors.Conversation{ID: "huge"}}
	p, err := startLaunch(t, "ada", supervisor.Launch{Argv: []string{editor}, Editor: "claude", Bookmark: bookmark})
	if err != nil {
		t.Fatal(err)
	}

	state := p.waitForEnd()
	if !state.ExitedCleanly() || len(state.Crashes) != 4 || !strings.Contains(state.WhyAfresh, "kept crashing") {
		t.Errorf("got %+v", state)
	}
	runs, _ := os.ReadFile(filepath.Join(p.workDir, "runs"))
	if string(runs) != strings.Repeat("[--resume huge]\n", 4)+"[]\n" {
		t.Errorf("its runs were %q", runs)
	}
}
