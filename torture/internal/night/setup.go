package night

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/testenv"
	"github.com/agentcoord/coord/torture/internal/check/landcheck"
	"github.com/agentcoord/coord/torture/internal/job"
)

// checkLine is the command of the check. It takes a moment, so that faults can strike during it.
const checkLine = "sleep 0.1; sh ./check"

const settings = `[land]
check = %q
auto = true

[roles.coder]
command = [%q, %q, %q]
`

// personMark is in the environment of the person's scripts.
const personMark = "TORTURE_PERSON=1"

// deskFolder holds all the files that the person works on.
const deskFolder = "desk"

// deskScript makes the person's uncommitted changes, one of each kind.
const deskScript = `set -e
cd desk
for file in staged edited both added untracked ignored; do echo "the person's $file" >> $file; done
git add staged both added
echo "a second thought" >> both
rm deleted
`

// setUp commits the repository's first files, starts the fleet, and has the person begin their own work.
func (n *Night) setUp(ctx context.Context) error {
	m := n.Machine
	editor := filepath.Join(filepath.Dir(m.Bin), "editor")
	files := map[string]string{
		".coord.toml": fmt.Sprintf(settings, checkLine, editor, n.completionsPath(), n.LogPath()),
		".gitignore":  "/desk/ignored\n",
		"check":       job.CheckScript,
	}
	for _, name := range []string{"staged", "edited", "both", "deleted"} {
		files[deskFolder+"/"+name] = "committed\n"
	}
	for path, text := range files {
		if err := job.Write(m.Dir, path, text); err != nil {
			return err
		}
	}
	if err := os.WriteFile(n.completionsPath(), nil, 0o600); err != nil {
		return err
	}

	start, err := n.shell(ctx, "git add --all && git commit --quiet --message 'Add the check' && git rev-parse HEAD")
	if err != nil {
		return err
	}
	n.Repository = landcheck.Repository{Dir: m.Dir, Env: m.Env, Start: start, Check: job.CheckScript}
	if _, err := n.shell(ctx, deskScript); err != nil {
		return err
	}
	n.journal.Uncommitted, err = n.Repository.Uncommitted(ctx)
	if err != nil {
		return err
	}

	if err := m.Coord(ctx, "fleet", "trust", "--all"); err != nil {
		return err
	}
	return m.Coord(ctx, "fleet", "create", "ada", "bob", "cy", "dee", "--role", "coder")
}

// shell runs a script in the person's checkout, and returns what it prints.
func (n *Night) shell(ctx context.Context, script string) (string, error) {
	cmd := n.Machine.Command(ctx, "sh", "-c", script)
	cmd.Env = append(slices.Clip(cmd.Env), personMark)
	out, err := testenv.Output(cmd)
	return strings.TrimSpace(string(out)), err
}
