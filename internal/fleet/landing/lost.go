package landing

// This file finds work that had landed, and that a reset of its target has taken off again.

import (
	"context"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/settings"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxRecentTasks is how many of the latest completed tasks are compared with their targets.
const maxRecentTasks = 50

// describeLost returns the recent tasks that are no longer on their target as users see them.
// It leaves out those that git cannot tell of.
func (s *Service) describeLost(ctx context.Context, repositories []string) ([]*coordv1.LandItem, error) {
	resp, err := s.tasks.ListTasks(ctx, &coordv1.ListTasksRequest{Status: "completed", Limit: maxRecentTasks})
	if err != nil {
		return nil, err
	}

	var items []*coordv1.LandItem
	targets := map[change.Branch]targetHistory{}
	for _, task := range slices.Backward(resp.GetTasks()) {
		work := task.GetWork()
		if task.GetLanded() == "" || task.GetFollows() != "" || !s.isHere(work, repositories) {
			continue
		}
		began := change.Branch{Repository: work.GetRepository(), Name: work.GetTarget()}
		if _, isRead := targets[began]; !isRead {
			targets[began] = s.readHistory(ctx, began)
		}
		if history := targets[began]; history.hasLost(ctx, task) {
			items = append(items, &coordv1.LandItem{
				TaskId: task.GetId(),
				Title:  task.GetTitle(),
				Agent:  task.GetAssignedAgent(),
				Onto:   history.target.Branch,
				State:  stateReady,
				Reason: fmt.Sprintf("it had landed as %.12s, which is no longer on %s", task.GetLanded(), history.target.Branch),
			})
		}
	}
	return items, nil
}

// A targetHistory is a target, with the commits that are in its record of landings and not on it.
type targetHistory struct {
	repo    change.Repo
	target  change.Target
	missing []string
}

// readHistory takes the branch that work began with. If git fails, nothing is missing.
func (s *Service) readHistory(ctx context.Context, began change.Branch) targetHistory {
	repo, err := s.open(ctx, nil, began.Repository)
	if err != nil {
		return targetHistory{}
	}
	target, err := repo.Target(ctx, settings.TargetOf(ctx, s.opts.Trust, began.Repository, began.Name))
	if err != nil || target.Landed == "" {
		return targetHistory{}
	}
	missing, _ := repo.Git.RevList(ctx, []string{target.Landed}, []string{target.Tip})
	return targetHistory{repo: repo, target: target, missing: missing}
}

func (h targetHistory) hasLost(ctx context.Context, task *coordv1.Task) bool {
	if !slices.Contains(h.missing, task.GetLanded()) {
		return false
	}
	rebased, err := h.repo.FindLanded(ctx, h.target, task.GetId(), task.GetLanded())
	return err == nil && rebased == ""
}
