package landing

// This file puts entries in the queue and takes them out.

import (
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

// enqueue stores the steps of a plan, and returns an entry for each. Work that is queued
// already keeps its place, and is tried again with env.
func (s *Service) enqueue(ctx context.Context, steps []*step, env proc.Env) ([]*entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()

	place := time.Now().UnixMicro()
	if len(s.queue) > 0 {
		place = max(place, s.queue[len(s.queue)-1].Place+1)
	}
	var records []record
	for i, st := range steps {
		if !s.takes(st) {
			continue
		}
		st.Place = place + int64(i)
		st.OwnGitSettings = changesGitSettings(env, s.opts.Env)
		if err := s.mergeQueued(st); err != nil {
			return nil, err
		}
		records = append(records, st.record)
	}
	if len(records) > 0 {
		if err := saveRecords(ctx, s.opts.Store, records...); err != nil {
			return nil, err
		}
	}

	defer s.announce()
	entries := make([]*entry, len(steps))
	for i, st := range steps {
		if s.takes(st) {
			st.entry = s.put(st, env)
		} else if st.entry == nil {
			st.entry = s.find(st.ID)
		}
		entries[i] = st.entry
	}
	return entries, s.dropSuperseded(ctx, entries)
}

// takes reports whether a step changes the queue. The caller holds the lock.
func (s *Service) takes(st *step) bool {
	e := s.find(st.ID)
	justLanded := e != nil && e.status.state == stateLanded
	return st.entry == nil && !justLanded
}

// mergeQueued gives a step what its work keeps from an earlier request. The caller holds the lock.
func (s *Service) mergeQueued(st *step) error {
	e := s.find(st.ID)
	if e == nil {
		return nil
	}
	st.Place = e.Place
	if e.ended() {
		return nil
	}
	if e.Onto != st.Onto {
		return errcode.Conflict.Errorf("%s is queued for %s; to land it on %s, first run `coord land --cancel %s`",
			e.label(), e.Onto, st.Onto, e.handle())
	}
	st.Force = st.Force || e.Force
	st.Candidate = e.Candidate
	return nil
}

// put brings the queue in line with a step that has been stored. The caller holds the lock.
func (s *Service) put(st *step, env proc.Env) *entry {
	e := s.find(st.ID)
	if e == nil {
		e = &entry{}
		s.queue = append(s.queue, e)
	}
	isNew := e.ID == "" || e.ended() || e.ApprovalID != ""

	e.record = st.record
	e.due = time.Now()
	e.askedAgain = true
	e.stall = stall{}
	if len(env) > 0 {
		e.env = env
	}
	switch {
	case e.ApprovalID != "":
		e.setStatus(needsApproval(e.ApprovalID))
	case isNew:
		e.setStatus(status{state: stateQueued, reportOn: st.reportOn})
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
