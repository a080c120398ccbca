package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentcoord/coord/internal/coordtest"
)

// TestReadme runs the README's coord commands in order, as a user of one editor.
func TestReadme(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	script := "mkdir $HOME/.claude\nenv BROWSER=true\n"
	for line := range strings.Lines(string(readme)) {
		switch command, _, _ := strings.Cut(line, "  #"); {
		case strings.HasPrefix(command, "coord ui"): // it serves until it is interrupted
			script += "exec sh -c 'exec " + command + " >$HOME/url' &ui&\neventually '^http://' cat $HOME/url\nkill -INT ui\nwait ui\n"
		case strings.HasPrefix(command, "coord "):
			script += command + "\nstdout .\n"
		}
	}
	script += "stdout '(?s)tester.*Cover the empty page.*api/'\n" // the last command shows what the others did
	e := coordtest.New(t)
	e.Write("readme.txtar", script)
	testscript.Run(t, scripts(t, e.Dir))
}
