package editors_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/editors"
)

// resume returns the command line that resumes c, or the reason that there is none.
func resume(line string, c editors.Conversation, env map[string]string) string {
	argv := strings.Fields(line)
	getenv := func(name string) string { return env[name] }
	editor := editors.ForProgram(argv[0])
	if c.Folder == "" {
		c.Folder = editor.Resume.Folder.Resolve(getenv)
	}
	argv, err := editor.ResumeCommand(argv, c, getenv)
	if err != nil {
		return err.Error()
	}
	return strings.Join(argv, " ")
}

func TestACommandsOwnChoiceOfConversationGivesWay(t *testing.T) {
	for line, want := range map[string]string{
		"claude --model opus":                     "claude --resume ID --model opus",
		"claude -c --verbose":                     "claude --resume ID --verbose",
		"claude --resume primed --fork-session":   "claude --resume ID",
		"claude --session-id=old hello":           "claude --resume ID hello",
		"claude --resume --verbose -- --continue": "claude --resume ID --verbose -- --continue",
		"codex --no-daemon -c a=b":                "codex resume ID --no-daemon -c a=b",
		"codex --no-daemon resume --last -s none": "codex resume ID --no-daemon -s none",
		"codex fork primed":                       "codex resume ID",
		"codex --profile review":                  "codex resume ID --profile review",
		"codex --oss exec hello":                  "its command has the subcommand exec",
		"gemini -r latest --approval-mode yolo":   "gemini --resume ID --approval-mode yolo",
		"opencode --continue --fork --agent run":  "opencode --session ID --agent run",
		"opencode run hello":                      "its command has the subcommand run",
		"goose":                                   "goose cannot be told to resume a conversation",
	} {
		if got := resume(line, editors.Conversation{ID: "ID"}, nil); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestOnlyAConversationThatTheEditorWillFindIsResumed(t *testing.T) {
	home := t.TempDir()
	folder := filepath.Join(home, "work")
	for _, err := range []error{
		os.Mkdir(folder, 0o700),
		os.Symlink(folder, filepath.Join(home, "link")),
		os.WriteFile(filepath.Join(folder, "full"), []byte("{}\n"), 0o600),
		os.WriteFile(filepath.Join(folder, "empty"), nil, 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}

	for _, test := range []struct{ id, transcript, configDir, want string }{
		{"ID", "full", "work", "claude --resume ID"},
		{"ID", "full", "link", "claude --resume ID"},
		{"ID", "full", "other", "CLAUDE_CONFIG_DIR"},
		{"ID", "empty", "work", "never written"},
		{"ID", "missing", "work", "never written"},
		{"--dangerously-skip-permissions", "full", "work", "no usable id"},
	} {
		c := editors.Conversation{ID: test.id, Transcript: filepath.Join(folder, test.transcript), Folder: folder}
		env := map[string]string{"HOME": home, "CLAUDE_CONFIG_DIR": filepath.Join(home, test.configDir)}
		if got := resume("claude", c, env); !strings.Contains(got, test.want) {
			t.Errorf("%v: got %q", test, got)
		}
	}
}
