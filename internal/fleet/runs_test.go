package fleet_test

// This file tests that what is typed for one run of an editor never reaches the next.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
)

// shortLivedEditor shows its input before it fires any hook, as Codex does. Its first run lasts
// until it is killed, and its second stores every key.
const shortLivedEditor = `#!/bin/sh
PATH=/usr/bin:/bin
cd %q || exit
stty raw -echo
if [ -e first ]; then
	printf '> '
	cat > keys
fi
echo $$ > first
printf '> '
head -c 7
cat > /dev/null
`

// lateTmux kills the editor's first run just before a command that matches a pattern. It then
// holds that command back until the second run takes keys or, as that may have to wait, for a while.
const lateTmux = `#!/bin/sh
PATH=/usr/bin:/bin
cd %q || exit
case "$*" in %s)
	if [ -s first ] && mkdir killed 2> /dev/null; then
		kill -KILL "$(cat first)"
		for _ in $(seq 20); do [ -e keys ] || sleep 0.1; done
	fi
esac
exec %q "$@"
`

func TestKeysForARunThatHasEndedDoNotReachTheNext(t *testing.T) {
	for name, command := range map[string]string{"text": "*paste-buffer*-p", "Enter": "*paste-buffer*-s*"} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			tmux := filepath.Join(r.bin, "tmux")
			script := fmt.Sprintf(lateTmux, r.Home, command, must(os.Readlink(tmux)))
			must(0, os.Remove(tmux))
			must(0, os.WriteFile(tmux, []byte(script), 0o700))
			must(0, os.WriteFile(filepath.Join(r.bin, "codex"), fmt.Appendf(nil, shortLivedEditor, r.Home), 0o700))
			r.Run("fleet", "create", "ada", "--spec", "Add paging", "--", "codex")

			var keys string
			testenv.Eventually(t, "the second run gets an Enter", func() bool {
				text, _ := os.ReadFile(filepath.Join(r.Home, "keys"))
				keys = string(text)
				return strings.Contains(keys, "\r")
			})
			line, _, _ := strings.Cut(keys, "\r")
			if !strings.HasPrefix(line, "(coord)") || strings.Count(line, "Add paging") != 1 {
				t.Errorf("the second run got %q", keys)
			}
		})
	}
}
