package roster

import (
	"cmp"
	"context"
	"fmt"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/messaging"
	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Register implements [coordv1.DRPCAgentServiceServer].
func (s *Service) Register(ctx context.Context, req *coordv1.RegisterRequest) (*coordv1.RegisterResponse, error) {
	if err := checkOptional("role", req.GetRole()); err != nil {
		return nil, err
	}
	if err := checkOptional("project", req.GetProject()); err != nil {
		return nil, err
	}
	return identity.WriteJoining(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.RegisterResponse, error) {
		if err := register(tx, me, req); err != nil {
			return nil, err
		}
		row, _, err := describe(tx, me.Agent, tx.Now())
		if err != nil {
			return nil, err
		}
		return &coordv1.RegisterResponse{Agent: row, Bus: s.bus, Warning: keptWarning(me, req)}, nil
	})
}

func register(tx *store.Tx, me *identity.Actor, req *coordv1.RegisterRequest) error {
	if req.GetExclusive() && me.Claimed {
		if err := checkFree(tx, me); err != nil {
			return err
		}
	}
	if req.GetProvisional() && me.Claimed {
		// A provisional name must not bring another agent's inbox with it.
		if me.Registered() {
			return errcode.Exists.Errorf("agent '%s' already exists", me.Name)
		}
		if err := identity.MakeProvisional(tx, me.Agent); err != nil {
			return err
		}
	}

	role := cmp.Or(req.GetRole(), me.Role)
	project := cmp.Or(req.GetProject(), me.Project)
	if me.InFleet && !me.IsFleet() {
		// Its role says which tasks it gets, and a model is apt to make one up when it joins.
		role = me.Role
		project = me.Project
	}
	if (role != me.Role || project != me.Project) && !me.IsFleet() {
		if err := me.Authorize(tx, access.ChangeRole); err != nil {
			return err
		}
	}
	me.Role = role
	me.Project = project
	if me.IsFleet() {
		// The fleet does this as an editor starts, so what an earlier run reported is over.
		if err := identity.SetActivity(tx, me.Agent, identity.Idle); err != nil {
			return err
		}
	}
	if err := identity.Register(tx, me.Agent); err != nil {
		return err
	}
	if err := me.MarkInFleet(tx); err != nil {
		return err
	}
	return identity.Heartbeat(tx, me.Agent)
}

// keptWarning says so if an agent of the fleet has asked for a role or a project that it has not got.
func keptWarning(me *identity.Actor, req *coordv1.RegisterRequest) string {
	if cmp.Or(req.GetRole(), me.Role) == me.Role && cmp.Or(req.GetProject(), me.Project) == me.Project {
		return ""
	}
	return fmt.Sprintf("%s is in the fleet, and so keeps its project and the role %q", me.Name, me.Role)
}

func checkOptional(what, name string) error {
	if name == "" {
		return nil
	}
	return names.Check(what, name)
}

// checkFree refuses a name that another bridge is using, and suggests a free one.
func checkFree(q store.Querier, me *identity.Actor) error {
	if held, err := me.HeldElsewhere(q); err != nil || !held {
		return err
	}
	free, err := identity.FreeName(q, me.Name)
	if err != nil {
		return err
	}
	return errcode.Exists.Errorf("agent '%s' is live in another session; "+
		"join as '%s', or pass force to share the name", me.Name, free)
}

func errNotRegistered(me *identity.Actor) error {
	return errcode.NotFound.Errorf("agent '%s' not registered", me.Name)
}

// Unregister implements [coordv1.DRPCAgentServiceServer].
func (s *Service) Unregister(ctx context.Context, req *coordv1.UnregisterRequest) (*coordv1.UnregisterResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.UnregisterResponse, error) {
		rooms, err := messaging.RoomsOf(tx, me.ID)
		if err != nil {
			return nil, err
		}
		resp := &coordv1.UnregisterResponse{Name: me.Name, Removed: me.Registered(), LeftRooms: rooms}
		for _, room := range rooms {
			if err := messaging.LeaveRoom(tx, me, room); err != nil {
				return nil, err
			}
		}
		if me.Registered() {
			if err := identity.Unregister(tx, me.Agent, me.Name); err != nil {
				return nil, err
			}
		}
		if err := clearTransport(tx, me.ID); err != nil {
			return nil, err
		}
		return resp, s.agents.NotifyLeft(tx, me.ID)
	})
}

// Heartbeat implements [coordv1.DRPCAgentServiceServer].
func (s *Service) Heartbeat(ctx context.Context, req *coordv1.HeartbeatRequest) (*coordv1.HeartbeatResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.HeartbeatResponse, error) {
		if !me.Registered() {
			return nil, errNotRegistered(me)
		}
		if req.GetEnded() {
			return &coordv1.HeartbeatResponse{}, identity.MarkGone(tx, me.Agent)
		}
		return &coordv1.HeartbeatResponse{}, identity.Heartbeat(tx, me.Agent)
	})
}

// Rename implements [coordv1.DRPCAgentServiceServer].
func (s *Service) Rename(ctx context.Context, req *coordv1.RenameRequest) (*coordv1.RenameResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.RenameResponse, error) {
		old := me.Name
		if err := checkRename(tx, me, req.GetNewName()); err != nil {
			return nil, err
		}
		if err := me.Record(tx, "agent.rename", req.GetNewName(), ""); err != nil {
			return nil, err
		}
		if err := s.agents.Rename(tx, me.Agent, req.GetNewName()); err != nil {
			return nil, err
		}
		rooms, err := messaging.RoomsOf(tx, me.ID)
		if err != nil {
			return nil, err
		}
		rooms = append([]string{names.General}, rooms...)
		text := fmt.Sprintf("is now known as %s (was %s)", me.Name, old)
		for _, room := range rooms {
			if err := messaging.PostNotice(tx, me, room, text); err != nil {
				return nil, err
			}
		}
		return &coordv1.RenameResponse{From: old, To: me.Name, Rooms: rooms}, nil
	})
}

func checkRename(q store.Querier, me *identity.Actor, name string) error {
	other, err := identity.ByName(q, name)
	switch {
	case err != nil:
		return err
	case name == me.Name:
		return errcode.Refused.Errorf("new id is identical to the current id")
	case !me.Registered():
		return errNotRegistered(me)
	case me.Person:
		return errcode.Refused.Errorf("'%s' is a person's login name, which stays; act as an agent to rename it", me.Name)
	case other.HasReader() && other.ID != me.ID:
		return errcode.Exists.Errorf("agent '%s' already exists", name)
	}
	return names.Check("new name", name)
}
