package reservations

import (
	"cmp"
	"context"
	"errors"
	"time"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/ids"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	defaultTTL = time.Hour
	maxTTL     = 7 * 24 * time.Hour
	// maxReasonLen is the most characters of a reason.
	maxReasonLen = 256
)

// Reserve implements [coordv1.DRPCReservationServiceServer]. It grants all of the globs,
// or none. A conflict is not an error, but a response that lists what is in the way.
func (s *Service) Reserve(ctx context.Context, req *coordv1.ReserveRequest) (*coordv1.ReserveResponse, error) {
	targets, err := parseGlobs(req.GetPaths())
	if err != nil {
		return nil, err
	}
	if err := checkReserve(req); err != nil {
		return nil, err
	}
	for i := range targets {
		targets[i].ignoreCase = req.GetIgnoreCase()
	}

	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.ReserveResponse, error) {
		conflicts, err := findConflicts(tx, me, req, targets)
		if err != nil {
			return nil, err
		}
		if len(conflicts) > 0 {
			explanation := explainConflicts(conflicts, tx.Now()) +
				"Nothing was reserved. Ask the holder to release it, or work on other files."
			return &coordv1.ReserveResponse{Conflicts: conflicts, Explanation: explanation}, nil
		}

		purpose, err := s.findPurpose(tx, me)
		if err != nil {
			return nil, err
		}
		resp := &coordv1.ReserveResponse{}
		for _, t := range targets {
			granted, err := grant(tx, me, req, t, purpose)
			if err != nil {
				return nil, err
			}
			resp.Reservations = append(resp.Reservations, granted)
		}
		tx.Notify(reservedTopic)
		return resp, nil
	})
}

func checkReserve(req *coordv1.ReserveRequest) error {
	switch {
	case len(req.GetPaths()) == 0:
		return errcode.Invalid.Errorf("there is nothing to reserve; give a path or a glob")
	case req.GetTtlMs() < 0 || req.GetTtlMs() > maxTTL.Milliseconds():
		return errcode.Invalid.Errorf("the time to live is negative or over the limit of a week")
	case utf8.RuneCountInString(req.GetReason()) > maxReasonLen:
		return errcode.TooLarge.Errorf("the reason is over the limit of %d characters", maxReasonLen)
	default:
		return nil
	}
}

// findConflicts returns up to maxConflicts of the reservations that rule out a request.
func findConflicts(
	q store.Querier,
	me *identity.Actor,
	req *coordv1.ReserveRequest,
	targets []target,
) ([]*coordv1.Conflict, error) {
	var conflicts []*coordv1.Conflict
	for _, t := range targets {
		others, err := findOverlapping(q, t, me.ID, req.GetRepository())
		if err != nil {
			return nil, err
		}
		for _, other := range others {
			eitherIsExclusive := other.GetExclusive() || !req.GetShared()
			if eitherIsExclusive && len(conflicts) < maxConflicts {
				conflicts = append(conflicts, other.conflictWith(t))
			}
		}
	}
	return conflicts, nil
}

// findPurpose returns the task that the agent works on, with which its reservations end and
// the audit trail shows them. If it holds none, they get a trace of their own.
func (s *Service) findPurpose(q store.Querier, me *identity.Actor) (purpose, error) {
	taskID, traceID, err := s.currentTask(q, me.ID)
	if errors.Is(err, store.ErrNoRows) {
		return purpose{traceID: ids.New()}, nil
	}
	return purpose{taskID: taskID, traceID: traceID}, err
}

// grant stores the caller's reservation of one target, in the place of any that it had.
func grant(
	tx *store.Tx,
	me *identity.Actor,
	req *coordv1.ReserveRequest,
	t target,
	purpose purpose,
) (*coordv1.Reservation, error) {
	earlier, err := findSameGlob(tx, t)
	if err != nil {
		return nil, err
	}
	for _, r := range earlier {
		if r.holderID == me.ID && r.GetRepository() == req.GetRepository() {
			if err := r.delete(tx); err != nil {
				return nil, err
			}
		}
	}

	ttlMs := cmp.Or(req.GetTtlMs(), defaultTTL.Milliseconds())
	r := reservation{
		Reservation: &coordv1.Reservation{
			Path:       t.text,
			Holder:     me.Name,
			Exclusive:  !req.GetShared(),
			Reason:     req.GetReason(),
			Repository: req.GetRepository(),
			Host:       me.Host,
			Checkout:   me.Checkout,
			Seq:        tx.NextSeq(),
			CreatedAt:  tx.Now(),
			ExpiresAt:  tx.Now() + ttlMs,
		},
		holderID:   me.ID,
		purpose:    purpose,
		ttlMs:      ttlMs,
		ignoreCase: t.ignoreCase,
	}
	if err := r.insert(tx); err != nil {
		return nil, err
	}

	err = audit.Record(tx, audit.Event{
		Actor:   me.Name,
		Action:  "reservation.take",
		Subject: t.text,
		Trace:   r.traceID,
		Detail:  r.GetReason(),
	})
	return r.Reservation, err
}
