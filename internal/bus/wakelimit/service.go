// Package wakelimit keeps agents from waking each other for ever while no person
// looks on. Each agent has a budget of automatic wake-ups for chat, and a larger one
// for tasks, which a word from a person renews. Anyone can pause an agent or all of
// them. Users know the budgets and the pause as the brake.
package wakelimit

import (
	"cmp"
	"context"
	"fmt"

	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/bus/limits"
	"github.com/agentcoord/coord/internal/rpc/seen"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Service limits the wake-ups of one workspace.
type Service struct {
	ws     *store.Workspace
	agents *identity.Registry
}

var _ coordv1.DRPCBrakeServiceServer = (*Service)(nil)

// New returns the service of ws.
func New(ws *store.Workspace, agents *identity.Registry) *Service {
	agents.Observe(identity.Observer{Merged: dropMerged})
	return &Service{ws: ws, agents: agents}
}

// findTarget returns whom a caller pauses or resumes, unless the caller saw another pause than there is now.
func findTarget(q store.Querier, c *coordv1.Caller, name string) (*identity.Agent, error) {
	a, err := findAgentOrAll(q, name)
	if err != nil {
		return nil, err
	}
	pausedBy, err := identity.PausedBy(q, a.ID)
	if err != nil {
		return nil, err
	}
	return a, seen.Check(c, "the pause", &coordv1.CopiedPause{AgentId: a.ID, Name: a.Name, PausedBy: pausedBy})
}

// findAgentOrAll returns the agent of that name, or for no name one that stands for all.
func findAgentOrAll(q store.Querier, name string) (*identity.Agent, error) {
	if name == "" {
		return &identity.Agent{ID: identity.Everyone}, nil
	}
	a, err := identity.Require(q, name)
	if err != nil {
		return nil, err
	}
	if a.Person {
		return nil, errcode.Refused.Errorf("'%s' is a person; only agents are paused", a.Name)
	}
	return a, nil
}

// auditSubject is how the audit trail names what [findTarget] has returned.
func auditSubject(target *identity.Agent) string { return cmp.Or(target.Name, "*") }

// Pause implements [coordv1.DRPCBrakeServiceServer].
func (s *Service) Pause(ctx context.Context, req *coordv1.PauseRequest) (*coordv1.PauseResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.PauseResponse, error) {
		a, err := findTarget(tx, req.GetCaller(), req.GetName())
		if err != nil {
			return nil, err
		}
		changed, err := identity.Pause(tx, a.ID, me.Name)
		if err != nil {
			return nil, err
		}
		if changed {
			if err := me.Record(tx, "agent.pause", auditSubject(a), ""); err != nil {
				return nil, err
			}
		}
		return &coordv1.PauseResponse{Name: a.Name, Changed: changed}, nil
	})
}

// Resume implements [coordv1.DRPCBrakeServiceServer].
func (s *Service) Resume(ctx context.Context, req *coordv1.ResumeRequest) (*coordv1.ResumeResponse, error) {
	if n := req.GetWakes(); n < 0 || n > maxBudget {
		return nil, errcode.Invalid.Errorf("a budget of %d wake-ups is not from 0 to %d", n, maxBudget)
	}
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.ResumeResponse, error) {
		a, err := findTarget(tx, req.GetCaller(), req.GetName())
		if err != nil {
			return nil, err
		}
		changed, err := resume(tx, a)
		if err != nil {
			return nil, err
		}
		if req.Wakes != nil {
			changed = true
			if err := setBudget(tx, a.ID, req.GetWakes()); err != nil {
				return nil, err
			}
			if err := me.Record(tx, "agent.budget", auditSubject(a), fmt.Sprint(req.GetWakes())); err != nil {
				return nil, err
			}
		}
		if changed {
			if err := me.Record(tx, "agent.resume", auditSubject(a), ""); err != nil {
				return nil, err
			}
		}
		budget, err := budgetOf(tx, a.ID)
		if err != nil {
			return nil, err
		}
		return &coordv1.ResumeResponse{Name: a.Name, Changed: changed, Wakes: budget}, nil
	})
}

// resume ends an agent's pause, renews its budgets and has it try again if it is limited. It reports
// whether any of those held it.
func resume(tx *store.Tx, a *identity.Agent) (bool, error) {
	wasPaused, err := identity.Resume(tx, a.ID)
	if err != nil {
		return false, err
	}
	stillPausedBy, err := identity.PausedBy(tx, a.ID)
	if err != nil {
		return false, err
	}
	if stillPausedBy != "" {
		return false, errcode.Refused.Errorf(`all agents were paused by %s; "coord resume" with no name ends that`, stillPausedBy)
	}
	wasLimited, err := limits.RetryNow(tx, a.ID)
	if err != nil {
		return false, err
	}
	renewed, err := tx.Update(`UPDATE wakes SET spent = 0, tripped = FALSE, task_spent = 0, task_tripped = FALSE
		WHERE ws = $1 AND (agent_id = $2 OR $2 = '') AND (spent > 0 OR tripped OR task_spent > 0 OR task_tripped)`, a.ID)
	return wasPaused || wasLimited || renewed > 0, err
}

// SpendWake implements [coordv1.DRPCBrakeServiceServer].
func (s *Service) SpendWake(ctx context.Context, req *coordv1.SpendWakeRequest) (*coordv1.SpendWakeResponse, error) {
	return identity.Write(ctx, s.agents, req.GetCaller(), func(tx *store.Tx, me *identity.Actor) (*coordv1.SpendWakeResponse, error) {
		// A wake-up is charged after it was made, when the news that it brought may have been read.
		before, err := loadUsage(tx, me.ID)
		if err != nil {
			return nil, err
		}
		isCharge := !req.GetDryRun()
		forTask := req.GetForTask() || (isCharge && before.newsSeq != 0)

		held, err := s.check(tx, me.Agent, req.GetCaller().GetOrigin().GetLogin(), forTask)
		if err == nil && held == "" && isCharge {
			err = spend(tx, me.ID, forTask)
		}
		return &coordv1.SpendWakeResponse{Held: held}, err
	})
}

// WatchPauses implements [coordv1.DRPCBrakeServiceServer].
func (s *Service) WatchPauses(_ *coordv1.WatchPausesRequest, stream coordv1.DRPCBrakeService_WatchPausesStream) error {
	ctx := stream.Context()
	return s.ws.Watch(ctx, []string{identity.PauseTopic}, func() error {
		resp := &coordv1.WatchPausesResponse{}
		err := s.ws.Read(ctx, func(q store.Querier) (err error) {
			resp.AllPausedBy, err = identity.PausedBy(q, identity.Everyone)
			return err
		})
		if err != nil {
			return err
		}
		return stream.Send(resp)
	})
}

// Describe adds to an agent's row in the roster whether it is paused, and why
// its mail waits.
func Describe(q store.Querier, a *identity.Agent, row *coordv1.Agent) error {
	pausedBy, err := identity.PausedBy(q, a.ID)
	if err != nil {
		return err
	}
	row.Paused = pausedBy != "" && !a.Person
	if row.GetPaused() {
		row.PausedBy = pausedBy
	}
	if row.GetUnread() == 0 {
		return nil
	}
	u, err := loadUsage(q, a.ID)
	if err != nil {
		return err
	}
	if u, err = u.withoutReadNews(q, a.ID); err != nil {
		return err
	}
	row.Held = u.held
	if u.accountFor(false).exhausted {
		row.Held = heldSpent
	}
	return nil
}
