package reservations

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/rpc/seen"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// anyHolder stands for every agent in place of a holder's id.
const anyHolder = ""

// ReleaseFiles implements [coordv1.DRPCReservationServiceServer]. It releases all that
// is asked for, or nothing. The table of permissions lets only the person use force.
func (s *Service) ReleaseFiles(ctx context.Context, req *coordv1.ReleaseFilesRequest) (*coordv1.ReleaseFilesResponse, error) {
	targets, err := parseGlobs(req.GetPaths())
	if err != nil {
		return nil, err
	}
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.ReleaseFilesResponse, error) {
		holderID, err := resolveHolder(tx, me, req)
		if err != nil {
			return nil, err
		}
		released, err := findToRelease(tx, holderID, req.GetRepository(), targets)
		if err != nil {
			return nil, err
		}
		for _, r := range released {
			if err := seen.Check(req.GetCaller(), "the reservation", r.Reservation); err != nil {
				return nil, err
			}
		}

		if req.GetForce() {
			err = releaseByForce(tx, released, me.Name)
		} else {
			err = deleteWithEvents(tx, released, me.Name, "reservation.release")
		}
		if err != nil {
			return nil, err
		}

		resp := &coordv1.ReleaseFilesResponse{}
		for _, r := range released {
			resp.Released = append(resp.Released, r.GetPath())
		}
		return resp, nil
	})
}

// resolveHolder returns the id of the agent whose reservations a request is about, or anyHolder.
func resolveHolder(q store.Querier, me *identity.Actor, req *coordv1.ReleaseFilesRequest) (string, error) {
	switch {
	case !req.GetForce() && req.GetHolder() == "":
		return me.ID, nil
	case !req.GetForce():
		return "", errcode.Forbidden.Errorf("another's reservation is released only with force")
	case req.GetHolder() == "" && len(req.GetPaths()) == 0:
		return "", errcode.Invalid.Errorf("force needs the globs, or the holder whose reservations are to end")
	case req.GetHolder() == "":
		return anyHolder, nil
	}
	holder, err := identity.Require(q, req.GetHolder())
	if err != nil {
		return "", err
	}
	return holder.ID, nil
}

// findToRelease returns the holder's reservation of each target, and fails if one has
// none. With no targets it returns all of the holder's, in every repository.
func findToRelease(q store.Querier, holderID, repository string, targets []target) ([]reservation, error) {
	if len(targets) == 0 {
		return queryReservations(q, `agent_id = $2 ORDER BY pattern`, holderID)
	}
	var found []reservation
	for _, t := range targets {
		held, err := findHeld(q, holderID, repository, t)
		if err != nil {
			return nil, err
		}
		// Where case is ignored, two targets can name the same reservation.
		for _, r := range held {
			if !slices.ContainsFunc(found, func(earlier reservation) bool { return earlier.GetSeq() == r.GetSeq() }) {
				found = append(found, r)
			}
		}
	}
	return found, nil
}

// findHeld returns the holder's reservations of one target, or says why there is none.
func findHeld(q store.Querier, holderID, repository string, t target) ([]reservation, error) {
	all, err := findSameGlob(q, t)
	if err != nil {
		return nil, err
	}
	all = slices.DeleteFunc(all, func(r reservation) bool { return !r.appliesTo(repository) })
	if len(all) == 0 {
		return nil, errcode.NotFound.Errorf(
			"nobody has reserved %q, so nothing was released; give the glob as it was reserved", t.text)
	}
	if holderID == anyHolder {
		return all, nil
	}

	someHolder := all[0].GetHolder()
	held := slices.DeleteFunc(all, func(r reservation) bool { return r.holderID != holderID })
	if len(held) == 0 {
		return nil, errcode.Forbidden.Errorf(
			"%q is reserved by %s, so nothing was released; ask them, or the person can force it", t.text, someHolder)
	}
	return held, nil
}

func releaseByForce(tx *store.Tx, released []reservation, actor string) error {
	if err := deleteWithEvents(tx, released, actor, "reservation.force"); err != nil {
		return err
	}
	return tellHolders(tx, released, actor+" released it by force")
}

// releaseAll releases the reservations of an agent that leaves the bus.
func releaseAll(tx *store.Tx, agentID string) error {
	all, err := findToRelease(tx, agentID, "", nil)
	if err != nil || len(all) == 0 {
		return err
	}
	return deleteWithEvents(tx, all, all[0].GetHolder(), "reservation.release")
}

// ReleaseOfTask ends the reservations that were made for a task.
func ReleaseOfTask(tx *store.Tx, taskID string) error {
	// The second condition lets the database use its partial index.
	made, err := queryReservations(tx, `task_id = $2 AND task_id <> ''`, taskID)
	if err != nil {
		return err
	}
	return deleteWithEvents(tx, made, audit.System, "reservation.release")
}

// ReleaseOfFormerHolders ends the reservations that others have made for a task which an agent now
// takes. They would keep it from the very files that the task is about.
func ReleaseOfFormerHolders(tx *store.Tx, taskID, newHolderID string) error {
	made, err := queryReservations(tx, `task_id = $2 AND task_id <> '' AND agent_id <> $3`, taskID, newHolderID)
	if err != nil {
		return err
	}
	return deleteWithEvents(tx, made, audit.System, "reservation.release")
}

// deleteWithEvents ends reservations, and adds an event for each to the audit trail.
func deleteWithEvents(tx *store.Tx, ended []reservation, actor, action string) error {
	for _, r := range ended {
		if err := r.delete(tx); err != nil {
			return err
		}
		err := audit.Record(tx, audit.Event{
			Actor:   actor,
			Action:  action,
			Subject: r.GetPath(),
			Trace:   r.traceID,
			Detail:  r.GetHolder(),
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// tellHolders sends one notice to each agent that has lost reservations, with the reason.
func tellHolders(tx *store.Tx, ended []reservation, why string) error {
	byHolder := map[string][]reservation{}
	for _, r := range ended {
		byHolder[r.holderID] = append(byHolder[r.holderID], r)
	}

	for _, holderID := range slices.Sorted(maps.Keys(byHolder)) {
		lost := byHolder[holderID]
		what := fmt.Sprintf("%q", lost[0].GetPath())
		if len(lost) > 1 {
			what += fmt.Sprintf(" and %d more", len(lost)-1)
		}
		notice := fmt.Sprintf("Your reservation of %s has ended: %s. Reserve again before you edit there.", what, why)
		if err := messaging.SendNotice(tx, nil, holderID, notice); err != nil {
			return err
		}
	}
	return nil
}
