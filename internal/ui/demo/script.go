package demo

import (
	"fmt"
	"strings"
)

const (
	instructions = "# The shop\n\nRun the tests before you commit.\n"
	newRule      = "Keep prices in whole cents, never as floats."
	job          = "Add paging to GET /orders"
)

func (p *player) playScript() {
	worktree := p.setUpRepository()
	p.trustCheck()

	p.scene = "Three agents join"
	planner := p.join("planner", "lead", p.sandbox.work)
	backend := p.join("backend", "api", worktree)
	reviewer := p.join("reviewer", "qa", p.sandbox.work)
	task := p.handOff(planner, backend)
	p.conflict(backend, reviewer)
	p.approval(backend, task)
	p.staleContext(reviewer)
	p.failCheck(backend, task)

	p.scene = "The work comes back"
	released := backend.call("release_files", nil).Released
	backend.showCall("release_files", strings.Join(released, ", "))
	updated := backend.call("update_task", args{"task_id": task, "status": "completed", "note": "50 orders a page"})
	backend.showCall("update_task", updated.Task.Status)
	planner.read()

	p.land(task)
	if p.opts.Page != nil {
		p.show("you", "look around the page; Ctrl-C ends the demo and removes its workspace", "")
	}
}

func (p *player) join(name, role, dir string) *agent {
	a := p.launch(name, dir)
	a.call("join", args{"agentId": name, "role": role})
	a.call("get_context", nil)
	a.showCall("join as "+role, "")
	return a
}

func (a *agent) read() {
	var lines []string
	for _, m := range a.call("read_messages", args{"source": "inbox"}).Messages {
		lines = append(lines, fmt.Sprintf("%s: %s", m.From, m.Text))
	}
	a.expect(len(lines) > 0, "mail for "+a.name)
	a.showCall("read_messages", strings.Join(lines, "\n"))
}

func (p *player) handOff(planner, backend *agent) (task string) {
	p.scene = "A hand-off: the task goes to a role, and one agent holds it"
	sent := planner.call("send_task", args{"target": "api", "task": args{"type": "feature", "description": job}})
	planner.showCall(fmt.Sprintf("send_task to api: %q", job), sent.Status)
	backend.read()
	claimed := backend.call("claim_task", nil)
	backend.showCall("claim_task", claimed.Task.Status)
	return sent.TaskID
}

func (p *player) conflict(backend, reviewer *agent) {
	p.scene = "A conflict: two agents want the same file"
	held := backend.call("reserve_files", args{"paths": []string{"api/**"}, "reason": "paging"})
	backend.showCall("reserve_files api/**", "reserved "+strings.Join(held.Reserved, ", "))
	refused := reviewer.try("reserve_files", args{"paths": []string{"api/orders.go"}})
	p.expect(!refused.OK, "the second reservation to be refused")
	reviewer.showCall("reserve_files api/orders.go", refused.Error)
	reviewer.call("send_message", args{"to": "backend", "text": "Tell me when api/orders.go is free."})
	reviewer.showCall("send_message to backend", "")
	backend.read()
}

func (p *player) approval(backend *agent, task string) {
	p.scene = "An approval: a risky step waits for you"
	const reason = "Drop and rebuild the index on orders"
	asked := backend.call("request_approval", args{"reason": reason, "task_id": task})
	backend.showCall(fmt.Sprintf("request_approval %q", reason), asked.Status)
	if p.opts.Page != nil {
		p.show("you", "approve or reject it on the page", "")
	} else {
		p.shell("approve", asked.ApprovalID)
	}
	got := asked
	for p.err == nil && got.Status == asked.Status {
		got = backend.call("fetch_status", args{"task_id": asked.ApprovalID, "timeoutMs": 60_000})
	}
	backend.showCall("fetch_status", got.Status)
	backend.call("read_messages", nil) // The same answer has come as mail.
}

func (p *player) staleContext(a *agent) {
	p.scene = "Stale context: the instructions change under the agents"
	p.write(p.sandbox.work, "AGENTS.md", instructions+newRule+"\n")
	p.show("you", fmt.Sprintf("add to AGENTS.md: %q", newRule), "")
	p.catchUp(a)
	p.shell("who")
}

func (p *player) catchUp(a *agent) {
	if p.err == nil {
		// The watcher would see the change too, a moment later.
		p.err = p.sandbox.command(p.ctx, "context", "resync").Run()
	}
	told := a.call("list_tasks", nil).Notices
	p.expect(len(told) > 0, "a notice of the change")
	a.showCall("list_tasks, whose answer also says", strings.Join(told, "\n"))
	var patch strings.Builder
	for _, change := range a.call("get_context", nil).Changes {
		patch.WriteString(change.Patch)
	}
	p.expect(strings.Contains(patch.String(), newRule), "the new rule in the diff")
	a.showCall("get_context", patch.String())
}
