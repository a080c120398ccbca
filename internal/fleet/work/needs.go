package work

// This file finds the code that a task builds on.

import (
	"cmp"
	"context"
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxNeeds bounds the search through a task's dependencies, which takes the nearest first.
const maxNeeds = 500

// needs is the code that a task builds on.
type needs struct {
	// tasks are its completed dependencies that have work, direct or not.
	tasks []*coordv1.Task
	// completedIDs are those of its direct dependencies that have completed.
	completedIDs []string
	// carried is the task whose work it goes on with, if any. That is the task itself if an
	// earlier holder has left some.
	carried *coordv1.Task
}

func (n needs) isEmpty() bool { return len(n.tasks) == 0 && n.carried == nil }

// commits returns the ids of all the commits that it names.
func (n needs) commits() []string {
	ids := []string{n.carried.GetWork().GetBase(), n.carried.GetWork().GetCommit()}
	for _, task := range n.tasks {
		ids = append(ids, task.GetLanded(), task.GetWork().GetCommit())
	}
	return ids
}

// findNeeds returns what a task, in full, builds on. If the task has begun, it has a record, and only
// the dependencies count that have completed since.
func (h *holder) findNeeds(ctx context.Context, task *coordv1.Task, rec *record) (n needs, err error) {
	ids := task.GetDependsOn()
	if rec != nil {
		ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return slices.Contains(rec.DependsOn, id) })
	} else {
		n.carried, err = h.findCarried(ctx, task)
		if err != nil {
			return n, err
		}
		ids = slices.Concat(ids, n.carried.GetWork().GetBuildsOn())
	}
	if len(ids) == 0 {
		return n, nil
	}

	// Outside the fleet a long chain of tasks is often without any code, and a claim has to stay quick.
	indirect := h.isMember()
	if !indirect {
		resp, err := h.tasks.ListTasks(ctx, &coordv1.ListTasksRequest{Unlanded: true, Limit: 1})
		if err != nil {
			return n, err
		}
		indirect = len(resp.GetTasks()) > 0
	}
	err = h.searchDependencies(ctx, &n, ids, indirect)
	return n, err
}

func (s *Service) findCarried(ctx context.Context, task *coordv1.Task) (*coordv1.Task, error) {
	if !rangeOf(task.GetWork()).isEmpty() {
		return task, nil
	}
	if task.GetFollows() == "" {
		return nil, nil
	}
	followed, err := s.findTask(ctx, task.GetFollows())
	if rangeOf(followed.GetWork()).isEmpty() {
		return nil, err
	}
	return followed, err
}

// searchDependencies adds the tasks with those ids to n and, if indirect is set, what they depend
// on. It does not go beyond a task that has landed, since its dependencies have landed first.
func (s *Service) searchDependencies(ctx context.Context, n *needs, direct []string, indirect bool) error {
	queue := slices.Clone(direct)
	for i := 0; i < len(queue) && i < maxNeeds; i++ {
		task, err := s.findTask(ctx, queue[i])
		if err != nil {
			return err
		}
		if task.GetStatus() != completed {
			continue
		}
		if i < len(direct) {
			n.completedIDs = append(n.completedIDs, task.GetId())
		}

		latest, err := s.lastFollowUp(ctx, task)
		if err != nil {
			return err
		}
		if latest.GetWork() != nil {
			n.tasks = append(n.tasks, latest)
		}
		for _, id := range task.GetDependsOn() {
			if indirect && task.GetLanded() == "" && !slices.Contains(queue, id) {
				queue = append(queue, id)
			}
		}
	}
	return nil
}

// lastFollowUp returns the task that has the latest completed form of a task's work.
func (s *Service) lastFollowUp(ctx context.Context, task *coordv1.Task) (*coordv1.Task, error) {
	for range maxNeeds {
		if task.GetFollowUp() == "" {
			break
		}
		next, err := s.findTask(ctx, task.GetFollowUp())
		if err != nil || next.GetStatus() != completed || next.GetWork() == nil {
			return task, err
		}
		task = next
	}
	return task, nil
}

// carriedTarget returns the branch that the carried work was to land on, or "".
func (n needs) carriedTarget() string {
	return cmp.Or(n.carried.GetLanding().GetOnto(), n.carried.GetWork().GetTarget())
}
