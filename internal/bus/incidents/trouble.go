package incidents

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/troublekind"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// maxTroubleLen is how many characters of a trouble's text are kept.
const maxTroubleLen = 300

// ReportTrouble implements [coordv1.DRPCIncidentServiceServer].
func (s *Service) ReportTrouble(ctx context.Context, req *coordv1.ReportTroubleRequest) (*coordv1.ReportTroubleResponse, error) {
	trouble := req.GetTrouble()
	kinds := []string{troublekind.Waiting, troublekind.Held, troublekind.Budget, troublekind.Stopped, troublekind.Exited, troublekind.Failed}
	if trouble != nil && !slices.Contains(kinds, trouble.GetKind()) {
		return nil, errcode.Invalid.Errorf("the trouble %.40q is not one of %s", trouble.GetKind(), strings.Join(kinds, ", "))
	}
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.ReportTroubleResponse, error) {
		// A daemon that starts reports on each of its agents, also those that it has not registered itself.
		if err := me.MarkInFleet(tx); err != nil {
			return nil, err
		}
		if trouble == nil {
			return &coordv1.ReportTroubleResponse{}, clearTrouble(tx, me.ID)
		}
		return &coordv1.ReportTroubleResponse{}, setTrouble(tx, me.Agent, trouble)
	})
}

// setTrouble stores a trouble, which keeps its start if only its text has changed.
func setTrouble(tx *store.Tx, a *identity.Agent, trouble *coordv1.Trouble) error {
	if trouble.GetKind() == troublekind.Waiting {
		// An editor at its first dialog has no session, so nothing else shows that it is there.
		if err := identity.Heartbeat(tx, a); err != nil {
			return err
		}
	}
	changed, err := tx.Update(`INSERT INTO troubles (ws, agent_id, kind, text, since, fleet_name)
		VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (ws, agent_id) DO UPDATE SET kind = excluded.kind, text = excluded.text,
			since = CASE WHEN troubles.kind = excluded.kind THEN troubles.since ELSE excluded.since END
		WHERE troubles.kind <> excluded.kind OR troubles.text <> excluded.text`,
		a.ID, trouble.GetKind(), messaging.Excerpt(trouble.GetText(), maxTroubleLen), tx.Now(), trouble.GetFleetName())
	if changed > 0 {
		tx.Notify(identity.Topic)
	}
	return err
}

func clearTrouble(tx *store.Tx, agentID string) error {
	deleted, err := tx.Update(`DELETE FROM troubles WHERE ws = $1 AND agent_id = $2`, agentID)
	if deleted > 0 {
		tx.Notify(identity.Topic)
	}
	return err
}

// TroubleOf returns an agent's trouble, which may be nil, and its true state. Reported is the
// state that its hooks and its presence give it.
func TroubleOf(q store.Querier, a *identity.Agent, reported string) (_ *coordv1.Trouble, state string, _ error) {
	var t coordv1.Trouble
	row := q.Row(`SELECT kind, text, since, fleet_name FROM troubles WHERE ws = $1 AND agent_id = $2`, a.ID)
	err := row.Scan(&t.Kind, &t.Text, &t.Since, &t.FleetName)
	if errors.Is(err, store.ErrNoRows) {
		return nil, reported, nil
	}
	if err != nil {
		return nil, "", err
	}

	hasEnded := slices.Contains([]string{troublekind.Stopped, troublekind.Exited, troublekind.Failed}, t.GetKind())
	switch {
	case hasEnded && a.Attached:
		return nil, reported, nil // An editor that was started by hand has taken its name.
	case hasEnded:
		return &t, identity.Gone, nil
	case t.GetKind() == troublekind.Waiting && reported == identity.Gone:
		return nil, reported, nil // Its machine has fallen silent.
	case t.GetKind() == troublekind.Waiting && (reported == identity.Idle || reported == identity.Working):
		return &t, identity.Waiting, nil
	}
	return &t, reported, nil
}
