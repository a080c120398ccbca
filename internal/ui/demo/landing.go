package demo

// This file has the scenes that need git: the work is checked, and lands.

import (
	"fmt"
	"strings"
)

const (
	landSettings = "[land]\ncheck = \"sh test.sh\"\n"
	testScript   = `grep -q 'size = 50' paging.conf 2>/dev/null || test ! -f paging.conf || {
	echo 'FAIL: a page must have 50 orders'
	exit 1
}
`
)

// setUpRepository makes the shop a repository with a check, and returns a worktree for the
// agent that writes code. With no git that can land work, it returns the shop itself.
func (p *player) setUpRepository() (worktree string) {
	shop := p.sandbox.work
	p.noLanding = p.sandbox.git(shop).CheckVersion(p.ctx)
	if p.noLanding != nil {
		return shop
	}

	p.write(shop, "test.sh", testScript)
	p.write(shop, ".coord.toml", landSettings)
	p.git(shop, "add", ".")
	p.git(shop, "commit", "--quiet", "--message", "Open the shop")

	worktree = shop + "-paging"
	p.git(shop, "worktree", "add", "--quiet", "-b", "paging", worktree)
	return worktree
}

// trustCheck lets the repository's check run.
func (p *player) trustCheck() {
	if p.noLanding == nil {
		p.scene = "You allow the repository's check to run"
		p.shell("fleet", "trust", "--all")
	}
}

// failCheck has the agent hand in work that is wrong, and then mend it.
func (p *player) failCheck(a *agent, task string) {
	if p.noLanding != nil {
		return
	}
	p.scene = "The check: a task is not completed until its code passes"
	a.commit("size = 5\n", "Add paging")
	refused := a.try("update_task", args{"task_id": task, "status": "completed"})
	p.expect(refused.Task.Check.State == "failed", "the check to fail")
	a.showCall("update_task to completed", refused.Error+"\n"+refused.Task.Check.Output)
	a.commit("size = 50\n", "Mend the page size")
}

func (a *agent) commit(setting, message string) {
	a.write(a.dir, "paging.conf", setting)
	a.git(a.dir, "add", ".")
	a.git(a.dir, "commit", "--quiet", "--message", message)
	a.show(a.name, fmt.Sprintf("commit paging.conf: %q", strings.TrimSpace(setting)), "")
}

func (p *player) land(task string) {
	p.scene = "Landing: one checked commit on main, which says where it came from"
	if p.noLanding != nil {
		p.show("you", "cannot land work here", p.noLanding.Error())
		return
	}
	p.shell("land", fmt.Sprintf("%.8s", task))
	message := p.git(p.sandbox.work, "log", "-1", "--format=%B", "main")
	p.expect(strings.Contains(message, "Coord-Task: "+task), "the task's commit on main")
	p.show("you", "git log -1 main", message)
}

// git runs a subcommand in a checkout, and returns what it printed.
func (p *player) git(dir string, args ...string) (out string) {
	if p.err == nil {
		out, p.err = p.sandbox.git(dir).Run(p.ctx, args...)
	}
	return out
}
