package crowd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/torture/internal/check"
)

const (
	// unknownID is a well-formed id that nothing has.
	unknownID = "00000000-0000-4000-8000-000000000000"
	// maxReadBytes is a limit on a read's result that is so high that no message is cut.
	maxReadBytes = 2 << 20

	// Agents reserve among this many folders, each with this many files.
	folderCount    = 6
	filesPerFolder = 6
)

// steps lists what agents do, and how often. The percentages add up to 100.
var steps = []struct {
	percent int
	run     func(*agent, context.Context) error
}{
	{24, (*agent).send},
	{14, func(a *agent, ctx context.Context) error { return a.fetchMail(ctx, a.newRead()) }},
	{8, func(a *agent, ctx context.Context) error { return a.fetchMail(ctx, a.newWait()) }},
	{3, func(a *agent, ctx context.Context) error { return a.do(ctx, a.newWait(), a.newRead()) }},
	{5, (*agent).cancelRead},
	{4, (*agent).sendTask},
	{4, (*agent).echo},
	{3, (*agent).askImpossible},
	// Rovers take only the steps above. While they are apart, both sides could grant what these ask for.
	{7, (*agent).claim},
	{6, (*agent).finish},
	{3, (*agent).requestApproval},
	{5, (*agent).decide},
	{7, (*agent).reserve},
	{7, (*agent).release},
}

// roverPercent is the sum of the percentages of the steps that rovers take.
const roverPercent = 65

// step takes one step, chosen at random.
func (a *agent) step(ctx context.Context) error {
	remaining := a.rand.IntN(100)
	if a.roves {
		remaining = a.rand.IntN(roverPercent)
	}
	for _, s := range steps {
		remaining -= s.percent
		if remaining < 0 {
			return s.run(a, ctx)
		}
	}
	return nil
}

// doOrCancel makes a request, and sometimes cancels it within a few milliseconds.
func (a *agent) doOrCancel(ctx context.Context, r *request) error {
	if a.cancelsCalls && a.oneIn(25) {
		r.cancelAfter = 1 + a.randomDuration(5*time.Millisecond)
	}
	return a.do(ctx, r)
}

// doWithRetries makes a request that has an idempotency key. It repeats it until it
// is acknowledged, and sometimes even then, up to three times in all. It returns the
// last try.
func (a *agent) doWithRetries(ctx context.Context, entry check.Call, tool string, arguments object) (*request, error) {
	const maxTries = 3
	for try := 1; ; try++ {
		r := a.newRequest(entry, tool, arguments)
		err := a.doOrCancel(ctx, r)
		if err != nil || try == maxTries {
			return r, err
		}
		if r.Outcome == check.Done && !a.oneIn(20) {
			return r, nil
		}
	}
}

// send sends a message to a random agent, or sometimes to everyone.
func (a *agent) send(ctx context.Context) error {
	key := a.newTag()
	entry := check.Call{Op: check.Send, Tag: key}
	if a.oneIn(50) { // This message is long enough to take database pages of its own.
		entry.Tag += strings.Repeat(" and so on", 1000)
	}
	arguments := object{"text": entry.Tag, "key": key}
	if !a.oneIn(40) {
		entry.To = agentName(a.rand.IntN(Size))
		arguments["to"] = entry.To
	}
	_, err := a.doWithRetries(ctx, entry, "send_message", arguments)
	return err
}

func (a *agent) newRead() *request {
	return a.newRequest(check.Call{Op: check.Read}, "read_messages", object{"maxBytes": maxReadBytes})
}

func (a *agent) newWait() *request {
	arguments := object{"maxBytes": maxReadBytes, "timeoutMs": 1 + a.rand.IntN(200)}
	return a.newRequest(check.Call{Op: check.Read}, "wait_for_message", arguments)
}

// cancelRead waits for mail, and cancels at about the time at which the answer is written.
func (a *agent) cancelRead(ctx context.Context) error {
	r := a.newWait()
	if a.cancelsCalls {
		r.cancelAfter = 1 + a.randomDuration(time.Millisecond<<a.rand.IntN(7))
	}
	return a.do(ctx, r)
}

func (a *agent) sendTask(ctx context.Context) error {
	tag := a.newTag()
	r, err := a.doWithRetries(ctx, check.Call{Op: check.SendTask, Tag: tag}, "send_task", object{
		"target": "anyone",
		"task":   object{"type": "chore", "description": tag},
		"key":    tag,
	})
	if r.Outcome == check.Done {
		a.crowd.tasks.add(r.ID)
	}
	return err
}

// claim asks for the next task, or for a recent one that others may want too.
func (a *agent) claim(ctx context.Context) error {
	arguments := object{"timeoutMs": a.rand.IntN(50)}
	if a.oneIn(2) {
		arguments = object{"task_id": a.crowd.tasks.pick(a.rand)}
	}
	r := a.newRequest(check.Call{Op: check.Claim}, "claim_task", arguments)
	err := a.doOrCancel(ctx, r)
	if r.Outcome == check.Done {
		a.heldTasks = append(a.heldTasks, r.ID)
	}
	return err
}

// finish completes or gives back a task. An agent that holds none tries a recent
// one, which may well be another's.
func (a *agent) finish(ctx context.Context) error {
	entry := check.Call{Op: check.Finish, Tag: a.newTag(), ID: a.crowd.tasks.pick(a.rand)}
	if len(a.heldTasks) > 0 {
		entry.ID = a.heldTasks[0]
		a.heldTasks = a.heldTasks[1:]
	}
	status := "completed"
	if a.oneIn(4) {
		entry.Op = check.GiveBack
		status = "pending"
	}

	r := a.newRequest(entry, "update_task", object{"task_id": entry.ID, "status": status, "note": entry.Tag})
	return a.doOrCancel(ctx, r)
}

func (a *agent) requestApproval(ctx context.Context) error {
	tag := a.newTag()
	r := a.newRequest(check.Call{Op: check.Request, Tag: tag}, "request_approval",
		object{"reason": tag, "approver_role": a.role, "deadlineMs": 100 << a.rand.IntN(10)})
	err := a.doOrCancel(ctx, r)
	if r.Outcome == check.Done {
		a.approvals.add(r.ID)
	}
	return err
}

// decide answers a request of the agent's role, which may well be its own.
func (a *agent) decide(ctx context.Context) error {
	entry := check.Call{Op: check.Decide, Tag: a.newTag(), ID: a.approvals.pick(a.rand), Decision: "approved"}
	if a.oneIn(2) {
		entry.Decision = "rejected"
	}
	r := a.newRequest(entry, "decide_approval", object{
		"approval_id": entry.ID,
		"decision":    entry.Decision,
		"comments":    entry.Tag,
	})
	return a.doOrCancel(ctx, r)
}

// filePath names a file that agents reserve. Each argument is a number or "*".
func filePath(folder, name any) string { return fmt.Sprintf("src/%v/%v.go", folder, name) }

// allFiles returns every file that a glob of [agent.randomGlob] can match.
func allFiles() []string {
	var paths []string
	for folder := range folderCount {
		for name := range filesPerFolder {
			paths = append(paths, filePath(folder, name))
		}
	}
	return paths
}

// randomGlob matches one file, all files of one folder, or the files of one name in all folders.
func (a *agent) randomGlob() string {
	folder := a.rand.IntN(folderCount)
	name := a.rand.IntN(filesPerFolder)
	switch a.rand.IntN(6) {
	case 0:
		return filePath(folder, "*")
	case 1:
		return filePath("*", name)
	}
	return filePath(folder, name)
}

func (a *agent) reserve(ctx context.Context) error {
	entry := check.Call{
		Op:     check.Reserve,
		Tag:    a.newTag(),
		Shared: a.oneIn(4),
		Paths:  []string{a.randomGlob()},
	}
	if a.oneIn(3) {
		entry.Paths = slices.Compact(append(entry.Paths, a.randomGlob()))
	}
	r := a.newRequest(entry, "reserve_files", object{
		"paths":      entry.Paths,
		"exclusive":  !entry.Shared,
		"reason":     entry.Tag,
		"ttlSeconds": 1 + a.rand.IntN(5),
	})
	return a.doOrCancel(ctx, r)
}

func (a *agent) release(ctx context.Context) error {
	return a.doOrCancel(ctx, a.newRequest(check.Call{Op: check.Release}, "release_files", object{}))
}

// echo calls a tool of the shared server, which answers with the text that it is given.
func (a *agent) echo(ctx context.Context) error {
	tag := a.newTag()
	return a.doOrCancel(ctx, a.newRequest(check.Call{Op: check.Echo, Tag: tag}, "mock__echo", object{"text": tag}))
}

// askImpossible makes a call that must not report success.
func (a *agent) askImpossible(ctx context.Context) error {
	calls := []struct {
		tool      string
		arguments object
	}{
		{"claim_task", object{"task_id": unknownID}},
		{"update_task", object{"task_id": unknownID, "status": "completed"}},
		{"decide_approval", object{"approval_id": unknownID, "decision": "approved"}},
		{"release_files", object{"paths": []string{"never/reserved"}}},
		{"read_messages", object{"id": unknownID}},
		{"mock__refuse", object{}},
	}
	c := calls[a.rand.IntN(len(calls))]
	return a.do(ctx, a.newRequest(check.Call{Op: check.Impossible, Tag: c.tool}, c.tool, c.arguments))
}
