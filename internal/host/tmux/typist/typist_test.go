package typist

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/host/tmux"
	"github.com/agentcoord/coord/internal/host/tmux/tmuxtest"
	"github.com/agentcoord/coord/proto/errcode"
)

func start(t *testing.T, shows string, argv ...string) Target {
	t.Helper()
	s := tmuxtest.Server(t)
	target := Target{Server: s, Pane: tmuxtest.Pane(t, s, argv...)}
	tmuxtest.Shows(t, s, target.Pane, shows)
	return target
}

func TestTypesIntoAScriptThatReadsLines(t *testing.T) {
	target := start(t, "ready", "sh", "-c", `echo ready; while read -r l; do echo "got <$l>"; done`)
	if err := target.Type(t.Context(), "C-c;"); err != nil {
		t.Fatal(err)
	}
	tmuxtest.Shows(t, target.Server, target.Pane, "got <C-c;>")
}

func TestHeldPanesGetNoKey(t *testing.T) {
	for name, c := range map[string]struct {
		script, tmux string
		want         Held
	}{
		"shell with an editor's prompt": {`echo ready; PS1='> ' exec sh -i`, "", heldShell},
		"dialog":                        {`echo 'ready? (y/n)'; cat`, "", HeldDialog},
		"draft":                         {`printf '> ready'; cat`, "", heldDraft},
		"copy mode":                     {`echo ready; cat`, "copy-mode", heldCopyMode},
	} {
		t.Run(name, func(t *testing.T) {
			target := start(t, "ready", "sh", "-c", c.script)
			if c.tmux != "" {
				tmuxtest.Run(t, target.Server, c.tmux, "-t", target.Pane)
			}
			tmuxtest.Until(t, "the pane is held", func() bool {
				_, err := target.Ready(t.Context())
				return errors.Is(err, c.want)
			})
			if err := target.Type(t.Context(), "hello"); !errors.Is(err, c.want) {
				t.Errorf("got %v", err)
			}
			if screen := tmuxtest.Run(t, target.Server, "capture-pane", "-p", "-t", target.Pane); strings.Contains(screen, "hello") {
				t.Errorf("typed into:\n%s", screen)
			}
		})
	}
}

func TestNoEnterForADialogThatOpensMeanwhile(t *testing.T) {
	s, dir := tmuxtest.Server(t), t.TempDir()
	pane := tmuxtest.Pane(t, s, "sh", "-c", `stty raw -echo; printf '> '; head -c 5 >/dev/null; printf '\r\n> 1. Yes'; cat >"$0"/keys`, dir)
	tmuxtest.Shows(t, s, pane, ">")
	// This tmux returns from a paste only once the dialog is up, however slow the machine.
	slow := tmux.Server{Program: filepath.Join(dir, "tmux"), Socket: s.Socket}
	script := "#!/bin/sh\n" + s.Program + ` "$@" || exit
case "$*" in *paste-buffer*) until [ -e ` + dir + `/keys ]; do /bin/sleep 0.1; done;; esac`
	if err := os.WriteFile(slow.Program, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := (Target{Server: slow, Pane: pane}).Type(t.Context(), "hello"); !errors.Is(err, ErrNotTaken) {
		t.Fatalf("got %v", err)
	}
	tmuxtest.Run(t, s, "send-keys", "-t", pane, "x")
	var keys []byte
	tmuxtest.Until(t, "a later key arrives", func() bool {
		keys, _ = os.ReadFile(filepath.Join(dir, "keys"))
		return strings.HasSuffix(string(keys), "x")
	})
	if string(keys) != "x" {
		t.Errorf("the dialog got %q", keys)
	}
}

func TestEnterThatBecomesALineBreak(t *testing.T) {
	const line = "(coord) hi (/coord)"
	// Like a busy Gemini CLI, this takes the first Enter for a part of the paste.
	target := start(t, ">", "sh", "-c", `stty raw -echo; printf '> '; head -c 19
		head -c 1 >/dev/null; printf '\r\n  '; head -c 1 >/dev/null; printf '\r\nsubmitted\r\n> '; cat`)
	if err := target.Type(t.Context(), line); err != nil {
		t.Fatal(err)
	}
	if screen := tmuxtest.Run(t, target.Server, "capture-pane", "-p", "-t", target.Pane); !strings.Contains(screen, "submitted") {
		t.Errorf("reported as taken, but the pane shows:\n%s", screen)
	}
}

func TestPasteThatStaysBehindALabelIsNotTaken(t *testing.T) {
	target := start(t, ">", "sh", "-c", `stty raw -echo; printf '> '; head -c 5 >/dev/null; printf '[Pasted ~1 lines] '; cat >/dev/null`)
	before, err := target.capture(t.Context())
	if err = errors.Join(err, target.Server.Paste(t.Context(), target.Pane, "hello")); err != nil {
		t.Fatal(err)
	}
	tmuxtest.Shows(t, target.Server, target.Pane, "[Pasted")
	now, err := target.capture(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := target.submit(t.Context(), before, now); !errors.Is(err, ErrNotTaken) {
		t.Errorf("got %v", err)
	}
}

func TestPaneOfALaterServerIsGone(t *testing.T) {
	target := start(t, "", "cat", "-")
	target.Instance = "1.1"
	if err := target.Type(t.Context(), "hello"); !errors.Is(err, tmux.ErrGone) {
		t.Errorf("got %v", err)
	}
}

func TestOnlyOnePrintableLineCanBeTyped(t *testing.T) {
	for _, line := range []string{"", "two\nlines", "ends the paste\x1b[201~"} {
		if err := (Target{}).Type(t.Context(), line); errcode.Of(err) != errcode.Invalid {
			t.Errorf("%q: got %v", line, err)
		}
	}
}

func TestAFullScreenProgramIsHeldUntilItDrawsItsInput(t *testing.T) {
	target := start(t, "loading", "sh", "-c", `echo loading; read -r _; stty raw; printf '\r\n> '; cat`)
	if maxBytes, err := target.Ready(t.Context()); maxBytes != maxLine || err != nil {
		t.Errorf("as a program that reads lines: got %d, %v", maxBytes, err)
	}
	target.FullScreen = true
	if _, err := target.Ready(t.Context()); !errors.Is(err, heldStarting) {
		t.Errorf("while it loads: got %v", err)
	}

	tmuxtest.Run(t, target.Server, "send-keys", "-t", target.Pane, "Enter")
	tmuxtest.Shows(t, target.Server, target.Pane, ">")
	if maxBytes, err := target.Ready(t.Context()); maxBytes != maxPaste || err != nil {
		t.Errorf("at its prompt: got %d, %v", maxBytes, err)
	}
}

func TestUnsentTextIsOnlyWhatCoordTyped(t *testing.T) {
	for input, want := range map[string]bool{
		"> ready (coord) hi (/coord)":                   true,
		"> ready [Pasted text #1]":                      true,
		"> ready, in a person's words":                  false,
		`esc to interrupt\r\n> ready [Pasted 12 lines]`: false,
	} {
		_, shown, _ := strings.Cut(input, "> ")
		target := start(t, shown, "sh", "-c", `stty raw; printf "$0"; cat`, input)
		if got := target.HasUnsentText(t.Context()); got != want {
			t.Errorf("%q: got %t", input, got)
		}
	}
}
