package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/agentcoord/coord/internal/testenv"
)

// TestReadme runs the README's coord commands in order, as a user of one editor, with the
// README's settings.
func TestReadme(t *testing.T) {
	readme, err := os.ReadFile("../README.md")
	if err != nil {
		t.Fatal(err)
	}
	_, settings, _ := strings.Cut(string(readme), "```toml\n")
	settings, _, _ = strings.Cut(settings, "```")

	script := []string{
		"mkdir $HOME/.claude",
		"env BROWSER=true",
		"chmod 755 $HOME/bin/claude",
		"env PATH=$HOME/bin:$PATH",
		"exec git commit -q --allow-empty -m Start",
	}
	for line := range strings.Lines(string(readme)) {
		command, _, _ := strings.Cut(line, "  #")
		switch {
		case strings.HasPrefix(command, "coord ui"): // it serves until it is interrupted
			script = append(script,
				"exec sh -c 'exec "+command+" >$HOME/url' &ui&",
				"eventually '^http://' cat $HOME/url",
				"kill -INT ui",
				"wait ui",
			)
		case strings.HasPrefix(command, "coord "):
			script = append(script, command, "stdout .")
		}
	}
	script = append(script, "stdout '(?s)tester.*Cover the empty page.*api/'") // the last command shows what the others did
	script = append(script,
		"coord fleet delete --all",
		"-- .coord.toml --", settings,
		"-- home/bin/claude --", "#!/bin/sh", "exec cat",
	)
	e := testenv.New(t)
	e.Write("readme.txtar", strings.Join(script, "\n"))
	testscript.Run(t, scriptParams(t, e.Dir))
}
