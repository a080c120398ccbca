package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/ids"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// defaultMaxAttempts is how many holders a task can lose before it fails.
	defaultMaxAttempts = 3
	// maxTitleLen is the most characters of a title.
	maxTitleLen = 100
)

// SendTask implements [coordv1.DRPCTaskServiceServer].
func (s *Service) SendTask(ctx context.Context, req *coordv1.SendTaskRequest) (*coordv1.SendTaskResponse, error) {
	b := body{
		description: req.GetDescription(),
		payload:     req.GetPayload().GetText(),
		context:     req.GetContext().GetText(),
	}
	t, err := newTask(req, b)
	if err != nil {
		return nil, err
	}

	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.SendTaskResponse, error) {
		t.setSender(me)
		warning, err := t.address(tx, s.agents, req.GetCaller(), namedTarget(req.GetTarget()))
		if err != nil {
			return nil, err
		}
		dependencies, err := findDependencies(tx, req.GetDependsOn())
		if err != nil {
			return nil, err
		}
		if len(dependencies) > 0 && req.GetTraceId() == "" {
			t.TraceId = dependencies[0].TraceId
		}

		if err := t.insert(tx, b); err != nil {
			return nil, err
		}
		if err := t.insertDependencies(tx, dependencies); err != nil {
			return nil, err
		}
		detail := "to " + cmp.Or(t.Target, "anyone") + ": " + t.Title
		if err := t.saveWithEvent(tx, me.Agent, "send", detail); err != nil {
			return nil, err
		}
		return &coordv1.SendTaskResponse{Task: t.briefView(), Warning: warning}, nil
	})
}

// newTask checks a request and makes a task of it, as far as that needs no store. It
// runs before the transaction, so that no other write waits while JSON is parsed.
func newTask(req *coordv1.SendTaskRequest, b body) (*task, error) {
	if err := checkBody(b); err != nil {
		return nil, err
	}
	rank, err := parsePriority(req.GetPriority())
	if err != nil {
		return nil, err
	}
	traceID, err := ids.Trace(req.GetTraceId())
	if err != nil {
		return nil, err
	}
	if err := checkSend(req, b); err != nil {
		return nil, err
	}

	declaredType, title := b.summarize()
	taskType := cmp.Or(req.GetTaskType(), declaredType, "task")
	return &task{
		Task: &coordv1.Task{
			Id:             ids.New(),
			TaskType:       taskType,
			Title:          cmp.Or(title, taskType),
			TraceId:        traceID,
			IdempotencyKey: req.GetCaller().GetKey(),
			MaxAttempts:    cmp.Or(req.GetMaxAttempts(), defaultMaxAttempts),
			ContextHash:    req.GetContextHash(),
		},
		rank:             rank,
		skipAnnouncement: req.GetUnannounced(),
		placement:        placement{repository: req.GetRepository()},
	}, nil
}

func checkSend(req *coordv1.SendTaskRequest, b body) error {
	if err := checkOptionalName("task type", req.GetTaskType()); err != nil {
		return err
	}
	if err := checkOptionalName("context hash", req.GetContextHash()); err != nil {
		return err
	}
	if err := checkOptionalName("repository", req.GetRepository()); err != nil {
		return err
	}
	if strings.TrimSpace(b.description) == "" && b.payload == "" && req.GetTaskType() == "" {
		return errcode.Invalid.Errorf("the task is empty; give it a description or a payload")
	}
	if req.GetMaxAttempts() < 0 {
		return errcode.Invalid.Errorf("the cap of %d attempts is negative; give 1 or more", req.GetMaxAttempts())
	}
	return nil
}

// summarize returns the type that the payload declares, and a title from the
// description or else from the payload. Either can be empty.
func (b body) summarize() (taskType, title string) {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal([]byte(b.payload), &fields) // A payload that is not an object has no fields.

	// Any payload is accepted, even one whose "type" is not a valid name.
	taskType = firstString(fields, "type", "task_type")
	if checkOptionalName("task type", taskType) != nil {
		taskType = ""
	}

	title = b.description
	if title == "" {
		title = firstString(fields, "title", "description", "summary")
	}
	return taskType, messaging.Excerpt(title, maxTitleLen)
}

// firstString returns the first value under the keys that is a string and not empty.
func firstString(fields map[string]json.RawMessage, keys ...string) string {
	var value string
	for _, key := range keys {
		if err := json.Unmarshal(fields[key], &value); err == nil && value != "" {
			return value
		}
	}
	return ""
}

// namedTarget returns a task's target, or "" if that is the word "anyone".
func namedTarget(target string) string {
	if strings.EqualFold(strings.TrimSpace(target), "anyone") {
		return ""
	}
	return target
}

func (t *task) setSender(me *identity.Actor) {
	t.senderID = me.ID
	t.senderIsPerson = me.Person
	t.Source = me.Name
}

// address sets the queue of a task, in memory. An empty target means anyone.
// It returns a warning for the caller if no agent is there to get the task.
func (t *task) address(
	tx *store.Tx,
	agents *identity.Registry,
	caller *coordv1.Caller,
	target string,
) (warning string, err error) {
	if target == "" {
		t.queue = identity.Anyone
		t.Target = ""
		t.targetID = ""
		return "", nil
	}
	t.queue, t.Target, err = identity.ParseQueue(tx, target)
	if err != nil {
		return "", err
	}
	t.targetID, err = identity.QueueAgent(tx, t.queue)
	if err != nil {
		return "", err
	}

	if t.queue == identity.People {
		// This registers a person if there is none yet, so that there is one to tell.
		_, err := agents.People(tx, caller.GetOrigin().GetLogin())
		return "", err
	}
	if tx.HasLine(readyTopic(t.queue)) {
		return "", nil
	}
	return t.noReaderWarning(tx)
}

// noReaderWarning says why t is going to wait, or is empty if an agent serves its queue.
func (t *task) noReaderWarning(q store.Querier) (string, error) {
	readers, err := identity.QueueReaders(q, t.queue)
	if err != nil {
		return "", err
	}
	if len(readers) == 1 && readers[0].IsAbandoned() {
		return fmt.Sprintf("the session of %q has ended and had no name of its own, "+
			"so this waits until that conversation is resumed", readers[0].Name), nil
	}
	if len(readers) > 0 {
		return "", nil
	}

	hint, err := identity.DidYouMeanQueue(q, t.Target)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("no agent has the name or role %q yet, so this waits for one%s", t.Target, hint), nil
}
