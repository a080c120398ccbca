package landing

// This file puts entries in the queue and takes them out.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/proto/errcode"
)

// find returns the entry with an id, or nil. The caller holds the lock.
func (s *Service) find(id string) *entry {
	for _, e := range s.queue {
		if e.ID == id {
			return e
		}
	}
	return nil
}

// blocker returns an entry that has to land before e, or nil. The caller holds the lock.
func (s *Service) blocker(e *entry) *entry {
	for _, id := range e.After {
		if before := s.find(id); before != nil && before.status.state != stateLanded {
			return before
		}
	}
	return nil
}

// dependentsOf returns the ids of the queued tasks that wait for the entry with an id.
func (s *Service) dependentsOf(id string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var ids []string
	for _, e := range s.queue {
		if e.Rest == nil && slices.Contains(e.After, id) {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

// enqueue stores the items of a plan, and returns an entry for each. Work that is queued
// already keeps its place, and is tried again with env. The caller holds [Service.membership].
func (s *Service) enqueue(ctx context.Context, items []*planItem, env proc.Env) ([]*entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	position := time.Now().UnixMicro()
	if len(s.queue) > 0 {
		position = max(position, s.queue[len(s.queue)-1].Position+1)
	}
	var records []record
	for i, item := range items {
		if !s.takes(item) {
			continue
		}
		item.Position = position + int64(i)
		item.OwnGitSettings = changesGitSettings(env, s.opts.Env)
		if err := s.mergeQueued(item); err != nil {
			return nil, err
		}
		records = append(records, item.record)
	}
	if len(records) > 0 {
		if err := saveRecords(ctx, s.opts.Store, records...); err != nil {
			return nil, err
		}
	}

	defer s.announce()
	entries := make([]*entry, len(items))
	for i, item := range items {
		if s.takes(item) {
			item.entry = s.put(item, env)
		} else if item.entry == nil {
			item.entry = s.find(item.ID)
		}
		entries[i] = item.entry
	}
	return entries, s.dropSuperseded(ctx, entries)
}

// takes reports whether an item changes the queue. The caller holds the lock.
func (s *Service) takes(item *planItem) bool {
	e := s.find(item.ID)
	justLanded := e != nil && e.status.state == stateLanded
	return item.entry == nil && !justLanded
}

// mergeQueued gives an item what its work keeps from an earlier request. The caller holds the lock.
func (s *Service) mergeQueued(item *planItem) error {
	e := s.find(item.ID)
	if e == nil {
		return nil
	}
	item.Position = e.Position
	if e.ended() {
		return nil
	}
	if e.Onto != item.Onto {
		return errcode.Conflict.Errorf("%s is queued for %s; to land it on %s, first run `coord land --cancel %s`",
			e.label(), e.Onto, item.Onto, e.handle())
	}
	item.Force = item.Force || e.Force
	item.PersonAskedFor = cmp.Or(item.PersonAskedFor, e.PersonAskedFor)
	item.Candidate = e.Candidate
	return nil
}

// put brings the queue in line with an item that has been stored. The caller holds the lock.
func (s *Service) put(item *planItem, env proc.Env) *entry {
	e := s.find(item.ID)
	if e == nil {
		e = &entry{}
		s.queue = append(s.queue, e)
	}
	isNew := e.ID == "" || e.ended() || e.ApprovalID != ""

	e.record = item.record
	e.due = time.Now()
	e.askedAgain = true
	e.cached = cachedOutcome{}
	if len(env) > 0 {
		e.env = env
	}
	switch {
	case e.ApprovalID != "":
		e.setStatus(needsApproval(e.ApprovalID))
	case isNew:
		e.setStatus(status{state: stateQueued, reportOn: item.reportOn})
	case e.status.state == stateSentBack && e.unreported():
		e.askedAgain = false // Its follow-up is yet to be made.
	case !e.underWay():
		// The bus keeps the old state until there is a new outcome, so that nobody is told twice.
		e.setStatus(status{state: stateQueued})
	}
	return e
}

// dropSuperseded takes out the earlier work on the branches that entries land. The caller holds the lock.
func (s *Service) dropSuperseded(ctx context.Context, entries []*entry) error {
	for _, newer := range entries {
		if newer.Rest == nil || newer.ended() || newer.ApprovalID != "" {
			continue
		}
		isOlder := func(e *entry) bool {
			return e != newer && e.Rest != nil && e.Onto == newer.Onto && names.Fold(e.Author) == names.Fold(newer.Author)
		}
		if _, err := s.drop(ctx, isOlder, "a later state of the branch was queued"); err != nil {
			return err
		}
	}
	return nil
}

// drop cancels the entries that match, and all that wait behind them, and returns those.
// It leaves any whose target is moving. The caller holds the lock.
func (s *Service) drop(ctx context.Context, match func(*entry) bool, reason string) ([]*entry, error) {
	var dropped []*entry
	var records []record
	var add func(e *entry, reason string)
	add = func(e *entry, reason string) {
		if e.ended() || e.moving || slices.Contains(dropped, e) {
			return
		}
		r := e.record
		r.Canceled = reason
		r.ApprovalID = ""
		dropped = append(dropped, e)
		records = append(records, r)
		for _, behind := range s.queue {
			if slices.Contains(behind.After, e.ID) {
				add(behind, fmt.Sprintf("it builds on %s, which was taken out of the queue", e.label()))
			}
		}
	}
	for _, e := range s.queue {
		if match(e) {
			add(e, reason)
		}
	}
	if len(dropped) == 0 {
		return nil, nil
	}
	if err := saveRecords(ctx, s.opts.Store, records...); err != nil {
		return nil, err
	}

	for i, e := range dropped {
		e.record = records[i]
		e.setStatus(status{state: stateCanceled, reason: e.Canceled, reportOn: e.taskID()})
		if e.running() {
			e.stop()
		}
	}
	s.announce()
	return dropped, nil
}
