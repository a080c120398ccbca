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
	unknownID = "00000000-0000-4000-8000-000000000000"
	// wholeRead is a size of result at which no message is cut.
	wholeRead = 2 << 20
	// Agents reserve among folders × filesEach files.
	folders, filesEach = 6, 6
)

// steps is what agents do, and how often in a hundred.
var steps = []struct {
	share int
	run   func(*agent, context.Context) error
}{
	{24, (*agent).send},
	{14, func(a *agent, ctx context.Context) error { return a.try(ctx, a.read()) }},
	{8, func(a *agent, ctx context.Context) error { return a.try(ctx, a.wait()) }},
	{3, func(a *agent, ctx context.Context) error { return a.do(ctx, a.wait(), a.read()) }},
	{5, (*agent).cancelRead},
	{4, (*agent).offer},
	{7, (*agent).claim},
	{6, (*agent).finish},
	{3, (*agent).requestApproval},
	{5, (*agent).decide},
	{7, (*agent).reserve},
	{7, (*agent).release},
	{4, (*agent).echo},
	{3, (*agent).hopeless},
}

func (a *agent) step(ctx context.Context) error {
	roll := a.rand.IntN(100)
	for _, s := range steps {
		if roll -= s.share; roll < 0 {
			return s.run(a, ctx)
		}
	}
	return nil
}

// try makes a request, and now and then cancels it.
func (a *agent) try(ctx context.Context, r *request) error {
	if a.cancels && a.oneIn(25) {
		r.patience = 1 + a.upTo(5*time.Millisecond)
	}
	return a.do(ctx, r)
}

// persist repeats a request that has a key while its fate is unknown, and now
// and then though it is known. It returns the last try.
func (a *agent) persist(ctx context.Context, entry check.Call, tool string, arguments object) (*request, error) {
	const tries = 3
	for n := 1; ; n++ {
		r := a.request(entry, tool, arguments)
		if err := a.try(ctx, r); err != nil || n == tries || r.Outcome == check.Done && !a.oneIn(20) {
			return r, err
		}
	}
}

func (a *agent) send(ctx context.Context) error {
	key := a.tag()
	entry := check.Call{Op: check.Send, Tag: key}
	if a.oneIn(50) { // one that takes pages of its own
		entry.Tag += strings.Repeat(" and so on", 1000)
	}
	arguments := object{"text": entry.Tag, "key": key}
	if !a.oneIn(40) {
		entry.To = name(a.rand.IntN(Size))
		arguments["to"] = entry.To
	}
	_, err := a.persist(ctx, entry, "send_message", arguments)
	return err
}

func (a *agent) read() *request {
	return a.request(check.Call{Op: check.Read}, "read_messages", object{"maxBytes": wholeRead})
}

func (a *agent) wait() *request {
	return a.request(check.Call{Op: check.Read}, "wait_for_message", object{"maxBytes": wholeRead, "timeoutMs": 1 + a.rand.IntN(200)})
}

// cancelRead aims a cancel at about the time at which the answer is written.
func (a *agent) cancelRead(ctx context.Context) error {
	r := a.wait()
	if a.cancels {
		r.patience = 1 + a.upTo(time.Millisecond<<a.rand.IntN(7))
	}
	return a.do(ctx, r)
}

func (a *agent) offer(ctx context.Context) error {
	tag := a.tag()
	r, err := a.persist(ctx, check.Call{Op: check.Offer, Tag: tag}, "send_task",
		object{"target": "anyone", "task": object{"type": "chore", "description": tag}, "key": tag})
	if r.Outcome == check.Done {
		a.crowd.tasks.add(r.ID)
	}
	return err
}

func (a *agent) claim(ctx context.Context) error {
	arguments := object{"timeoutMs": a.rand.IntN(50)}
	if a.oneIn(2) {
		arguments = object{"task_id": a.crowd.tasks.pick(a.rand)}
	}
	r := a.request(check.Call{Op: check.Claim}, "claim_task", arguments)
	err := a.try(ctx, r)
	if r.Outcome == check.Done {
		a.held = append(a.held, r.ID)
	}
	return err
}

// finish ends or gives back a task, which may well be another's.
func (a *agent) finish(ctx context.Context) error {
	entry, status := check.Call{Op: check.Finish, Tag: a.tag(), ID: a.crowd.tasks.pick(a.rand)}, "completed"
	if len(a.held) > 0 {
		entry.ID, a.held = a.held[0], a.held[1:]
	}
	if a.oneIn(4) {
		entry.Op, status = check.GiveBack, "pending"
	}
	return a.try(ctx, a.request(entry, "update_task", object{"task_id": entry.ID, "status": status, "note": entry.Tag}))
}

func (a *agent) requestApproval(ctx context.Context) error {
	tag := a.tag()
	r := a.request(check.Call{Op: check.Request, Tag: tag}, "request_approval",
		object{"reason": tag, "approver_role": a.role, "deadlineMs": 100 << a.rand.IntN(10)})
	err := a.try(ctx, r)
	if r.Outcome == check.Done {
		a.requests.add(r.ID)
	}
	return err
}

// decide answers a request of the agent's crew, which may well be its own.
func (a *agent) decide(ctx context.Context) error {
	entry := check.Call{Op: check.Decide, Tag: a.tag(), ID: a.requests.pick(a.rand), Decision: "approved"}
	if a.oneIn(2) {
		entry.Decision = "rejected"
	}
	return a.try(ctx, a.request(entry, "decide_approval", object{"approval_id": entry.ID, "decision": entry.Decision, "comments": entry.Tag}))
}

func file(folder, name any) string { return fmt.Sprintf("src/%v/%v.go", folder, name) }

func files() (all []string) {
	for i := range folders * filesEach {
		all = append(all, file(i/filesEach, i%filesEach))
	}
	return all
}

// glob returns a file, or a row or a column of them.
func (a *agent) glob() string {
	folder, name := a.rand.IntN(folders), a.rand.IntN(filesEach)
	switch a.rand.IntN(6) {
	case 0:
		return file(folder, "*")
	case 1:
		return file("*", name)
	}
	return file(folder, name)
}

func (a *agent) reserve(ctx context.Context) error {
	entry := check.Call{Op: check.Reserve, Tag: a.tag(), Shared: a.oneIn(4), Paths: []string{a.glob()}}
	if a.oneIn(3) {
		entry.Paths = slices.Compact(append(entry.Paths, a.glob()))
	}
	return a.try(ctx, a.request(entry, "reserve_files",
		object{"paths": entry.Paths, "exclusive": !entry.Shared, "reason": entry.Tag, "ttlSeconds": 1 + a.rand.IntN(5)}))
}

func (a *agent) release(ctx context.Context) error {
	return a.try(ctx, a.request(check.Call{Op: check.Release}, "release_files", object{}))
}

func (a *agent) echo(ctx context.Context) error {
	tag := a.tag()
	return a.try(ctx, a.request(check.Call{Op: check.Echo, Tag: tag}, "mock__echo", object{"text": tag}))
}

func (a *agent) hopeless(ctx context.Context) error {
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
	return a.do(ctx, a.request(check.Call{Op: check.Hopeless, Tag: c.tool}, c.tool, c.arguments))
}
