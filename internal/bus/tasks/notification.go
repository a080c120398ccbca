package tasks

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// These are the first and the last state of a message's receipt.
const (
	receiptQueued = "queued"
	receiptRead   = "read"
)

// Notify implements [coordv1.DRPCTaskServiceServer].
func (s *Service) Notify(ctx context.Context, req *coordv1.NotifyRequest) (*coordv1.NotifyResponse, error) {
	t, b, err := newNotification(req)
	if err != nil {
		return nil, err
	}
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.NotifyResponse, error) {
		t.setSender(me)
		warning, err := t.address(tx, s.agents, req.GetCaller(), req.GetTarget())
		if err != nil {
			return nil, err
		}
		readers, err := identity.QueueReaders(tx, t.queue)
		if err != nil {
			return nil, err
		}
		t.needsAnnouncement = len(readers) == 0
		for _, reader := range readers {
			if err := t.deliver(tx, reader, b.description); err != nil {
				return nil, err
			}
		}

		if err := t.insert(tx, b); err != nil {
			return nil, err
		}
		if err := t.saveWithEvent(tx, me.Agent, "notify", "to "+t.Target+": "+t.Title); err != nil {
			return nil, err
		}

		// Nobody can have read it yet, so there is no need to load its receipt.
		t.Status = pending
		t.Receipt = receiptQueued
		return &coordv1.NotifyResponse{Task: t.briefView(), Warning: warning}, nil
	})
}

// newNotification checks a request, and returns the task that stands for it.
func newNotification(req *coordv1.NotifyRequest) (*task, body, error) {
	if strings.TrimSpace(req.GetMessage()) == "" {
		return nil, body{}, errcode.Invalid.Errorf("the message is empty; there is nothing to send")
	}
	if req.GetTarget() == "" {
		return nil, body{}, errcode.Invalid.Errorf("the target is empty; name an agent or a role")
	}

	b := body{description: req.GetMessage(), context: req.GetContext().GetText()}
	t, err := newTask(&coordv1.SendTaskRequest{
		Caller:   req.GetCaller(),
		TaskType: "notification",
		Priority: req.GetPriority(),
		TraceId:  req.GetTraceId(),
	}, b)
	if err != nil {
		return nil, body{}, err
	}
	t.outcome = notified
	b.payload = `{"priority":"` + t.priority() + `"}`
	return t, b, nil
}

// deliver sends a notification as a message with the same id.
func (t *task) deliver(tx *store.Tx, to *identity.Agent, text string) error {
	if priority := t.priority(); priority != "normal" {
		text = "[" + priority + " priority] " + text
	}
	message := &coordv1.Message{Id: t.Id, From: t.Source, To: to.Name, Text: text}
	return messaging.Append(tx, messaging.InboxStream(to.ID), t.senderID, message)
}

// deliverStored is [task.deliver] for a notification that has waited for a reader.
func (t *task) deliverStored(tx *store.Tx, to *identity.Agent) error {
	text, err := store.Value[string](tx.Row(`SELECT description FROM task_bodies WHERE ws = $1 AND seq = $2`, t.seq))
	if err != nil {
		return err
	}
	return t.deliver(tx, to, text)
}

// loadReceipt gives a notification the status to show, from the receipt of the
// recipient with which its message has got furthest. Reading a message thus needs no
// write to the tasks. Any other task is left as it is.
func (t *task) loadReceipt(q store.Querier) error {
	if t.outcome != notified {
		return nil
	}
	receipts, err := messaging.Receipts(q, t.Id)
	if err != nil {
		return err
	}
	if wasPruned := len(receipts) == 0 && !t.needsAnnouncement; wasPruned {
		t.Status = completed
		t.Receipt = ""
		return nil
	}

	t.Status = pending
	t.Receipt = receiptQueued
	for _, r := range receipts {
		if r.GetState() != receiptQueued && t.Receipt != receiptRead {
			t.Status = completed
			t.Receipt = r.GetState()
			t.AssignedAgent = new(r.GetAgent())
		}
	}
	return nil
}
