package doctor

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/delivery/alert"
	"github.com/agentcoord/coord/internal/editors/install"
	"github.com/agentcoord/coord/internal/host/legacyimport"
	"github.com/agentcoord/coord/internal/text/terminal"
)

func (c *checker) checkEditors(context.Context) {
	all, err := install.Check(c.Setup)
	if c.addIfError(err) {
		return
	}
	if len(all) == 0 {
		c.add(Advice, "install one, or name it: `coord init --client NAME`", "no editor was found")
	}
	for _, w := range all {
		title := w.Editor.Title
		run := "run `coord init --client " + w.Editor.Name + "`"
		switch {
		case w.Err != nil:
			c.add(Failed, "mend that file, then "+run, "%s: %v", title, w.Err)
		case w.Outdated:
			c.add(Failed, run, "%s lacks hooks or a setting, or its settings name another coord or state folder", title)
		case !w.Wired:
			c.add(Advice, run, "%s is not wired", title)
		default:
			c.add(OK, "", "%s is wired", title)
		}
	}
}

// checkAlerts runs no command, since that would raise an alert.
func (c *checker) checkAlerts(context.Context) {
	const fix = "see that `coord alerts test` arrives, or turn alerts off: `coord alerts off`"
	settings, err := alert.Load(c.Workspace.Home)
	if err == nil && settings.Off {
		c.add(OK, "", "they are off")
		return
	}
	var program string
	if err == nil {
		program, err = settings.Program()
	}

	switch failure := alert.LastFailure(c.Workspace.Home); {
	case err != nil:
		c.add(Advice, fix, "%v", err)
	case failure != "":
		c.add(Advice, fix, "the latest was not delivered: %s", failure)
	default:
		c.add(OK, "", "each runs %s", program)
	}
}

// checkContainer warns that agents inside a container cannot hear those outside.
func (c *checker) checkContainer(context.Context) {
	hasFile := slices.ContainsFunc([]string{"/.dockerenv", "/run/.containerenv"}, func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	})
	variables := []string{"container", "REMOTE_CONTAINERS", "CODESPACES", "KUBERNETES_SERVICE_HOST"}
	hasVariable := slices.ContainsFunc(variables, func(name string) bool {
		return c.Setup.Getenv(name) != ""
	})
	if (hasFile || hasVariable) && c.daemonUp && !c.linked {
		c.add(Advice, "to reach agents outside it, link both sides to a hub: `coord hub link --help`", "this container has a bus of its own")
	}
}

// checkAgentCoord takes a write within the last day for a sign that agent-coord-mcp
// is still in use.
func (c *checker) checkAgentCoord(context.Context) {
	dir, _ := legacyimport.Dir(c.Setup.Getenv)
	if written := legacyimport.Unimported(dir, c.Workspace.Dir()); time.Since(written) < 24*time.Hour {
		c.add(Advice, "run `coord init --replace-agent-coord`, and restart the editors that use it",
			"agent-coord-mcp wrote to %s %s; its agents and coord's do not hear each other", dir, terminal.Ago(written.UnixMilli()))
	}
}
