// Package importer takes another bus's roster and messages into the store, as
// often as it is offered them, and undoes nothing that has happened here since.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/internal/messaging"
	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Service imports into one workspace.
type Service struct {
	ws     *store.Workspace
	agents *identity.Registry
}

var _ coordv1.DRPCImportServiceServer = (*Service)(nil)

// New returns the importer of ws.
func New(ws *store.Workspace, agents *identity.Registry) *Service {
	return &Service{ws: ws, agents: agents}
}

// run is one call's transaction.
type run struct {
	*store.Tx

	registry *identity.Registry
	agents   map[string]*identity.Agent // by the name that the source uses
}

func (s *Service) write(ctx context.Context, op func(*run) error) error {
	return s.ws.Write(ctx, func(tx *store.Tx) error {
		return op(&run{Tx: tx, registry: s.agents, agents: map[string]*identity.Agent{}})
	})
}

// agent follows a rename made here, and creates a name that is new.
func (r *run) agent(name string) (*identity.Agent, error) {
	if a := r.agents[name]; a != nil {
		return a, nil
	}
	a, err := identity.Find(r, name)
	if a == nil && err == nil {
		a, err = r.registry.Ensure(r.Tx, name)
	}
	r.agents[name] = a
	return a, err
}

// changed reports whether value is not what the source last had under key, and records it.
func (r *run) changed(key, value string) (bool, error) {
	n, err := r.Update(`INSERT INTO imported (ws, key, value) VALUES ($1, $2, $3)
		ON CONFLICT (ws, key) DO UPDATE SET value = excluded.value WHERE imported.value <> excluded.value`, key, value)
	return n > 0, err
}

// ImportRoster implements [coordv1.DRPCImportServiceServer].
func (s *Service) ImportRoster(ctx context.Context, req *coordv1.ImportRosterRequest) (*coordv1.ImportRosterResponse, error) {
	resp := &coordv1.ImportRosterResponse{}
	return resp, s.write(ctx, func(r *run) error {
		for _, a := range req.GetAgents() {
			changed, err := r.importAgent(a)
			if err != nil {
				return err
			}
			if changed {
				resp.Agents++
			}
		}
		for _, room := range req.GetRooms() {
			changed, err := r.importRoom(room)
			if err != nil {
				return err
			}
			if changed {
				resp.Rooms++
			}
		}
		return nil
	})
}

func (r *run) importAgent(in *coordv1.Agent) (bool, error) {
	a, err := r.agent(in.GetName())
	if err != nil {
		return false, err
	}
	changed, err := r.changed("agent "+in.GetName(), fmt.Sprintf("%d %q %q", in.GetRegisteredAt(), in.GetRole(), in.GetProject()))
	if changed {
		a.Role, a.Project = cmp.Or(in.GetRole(), a.Role), cmp.Or(in.GetProject(), a.Project)
		a.RegisteredAt = cmp.Or(a.RegisteredAt, in.GetRegisteredAt())
		err = identity.Enrol(r.Tx, a)
	}
	return changed, errors.Join(err,
		r.Exec(`UPDATE agents SET seen_at = $3 WHERE ws = $1 AND id = $2 AND seen_at < $3`, a.ID, min(in.GetSeenAt(), r.Now())))
}

func (r *run) importRoom(in *coordv1.Room) (bool, error) {
	name, err := names.Room(in.GetName())
	if err != nil {
		return false, err
	}
	touched, err := r.createRoom(name, in.GetCreatedAt(), in.GetCreatedBy())
	apply := func(what, value string, change func() error) {
		changed, e := r.changed("room "+name+" "+what, value)
		if changed {
			touched, e = true, change()
		}
		err = errors.Join(err, e)
	}
	for column, value := range map[string]string{"topic": in.GetTopic(), "motd": in.GetMotd()} {
		if value != "" {
			apply(column, value, func() error {
				return r.Exec(`UPDATE rooms SET `+column+` = $3 WHERE ws = $1 AND name = $2`, name, value)
			})
		}
	}
	for _, member := range in.GetMembers() {
		apply("member "+member, "", func() error {
			a, err := r.agent(member)
			if err != nil {
				return err
			}
			return messaging.Seat(r.Tx, a.ID, name)
		})
	}
	return touched, err
}

func (r *run) createRoom(name string, at int64, by string) (bool, error) {
	n, err := r.Update(`INSERT INTO rooms (ws, name, created_at, created_by) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, name, at, by)
	return n > 0, err
}
