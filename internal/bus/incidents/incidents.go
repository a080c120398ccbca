// Package incidents records what only an agent's own machine can see, such as a crash of its
// editor, and tells the person of those that need them.
//
// An incident is an event in the audit trail. A trouble is a state that lasts, such as a dialog
// in the agent's pane, and the roster shows it until the machine reports that it is over.
package incidents

import (
	"context"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Service implements IncidentService.
type Service struct {
	agents *identity.Registry
}

var _ coordv1.DRPCIncidentServiceServer = (*Service)(nil)

// New returns the service for the agents of one workspace.
func New(agents *identity.Registry) *Service {
	agents.Observe(identity.Observer{
		Left:   clearTrouble,
		Merged: func(tx *store.Tx, fromID, _ string) error { return clearTrouble(tx, fromID) },
	})
	return &Service{agents: agents}
}

// ReportIncident implements [coordv1.DRPCIncidentServiceServer].
func (s *Service) ReportIncident(ctx context.Context, req *coordv1.ReportIncidentRequest) (*coordv1.ReportIncidentResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.ReportIncidentResponse, error) {
		event := audit.Event{Actor: audit.System, Action: req.GetAction(), Subject: me.Name, Detail: req.GetDetail()}
		if err := audit.Record(tx, event); err != nil {
			return nil, err
		}
		if req.GetAlert() == "" {
			return &coordv1.ReportIncidentResponse{}, nil
		}
		return &coordv1.ReportIncidentResponse{}, TellPeople(tx, s.agents, req.GetLogin(), req.GetAlert())
	})
}

// TellPeople sends each person a message from coord, which raises an alert. Login names the
// person to tell if the bus has none yet.
func TellPeople(tx *store.Tx, agents *identity.Registry, login, text string) error {
	people, err := agents.People(tx, login)
	if err != nil {
		return err
	}
	for _, person := range people {
		if _, err := messaging.SendSystemNotice(tx, person.ID, person.Name, text); err != nil {
			return err
		}
	}
	return nil
}
