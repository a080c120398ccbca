package landing

import (
	"cmp"
	"context"
	"slices"

	"github.com/agentcoord/coord/internal/fleet"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A chain is a task and then its follow-ups. Each of those carries the work of the one before,
// so a chain lands as one commit.
type chain []*coordv1.Task

func (s *Service) getTask(ctx context.Context, id string) (*coordv1.Task, error) {
	resp, err := s.tasks.GetTask(ctx, &coordv1.GetTaskRequest{Id: id})
	return resp.GetTask(), err
}

// chainOf returns the chain that a task is in, less any tasks at its ends that were pruned.
func (s *Service) chainOf(ctx context.Context, id string) (chain, error) {
	task, err := s.getTask(ctx, id)
	if err != nil {
		return nil, err
	}

	// It is read from its start, since a follow-up that failed has been replaced by another.
	for task.GetFollows() != "" {
		earlier, err := s.getTask(ctx, task.GetFollows())
		if errcode.Of(err) == errcode.NotFound {
			break
		}
		if err != nil {
			return nil, err
		}
		task = earlier
	}

	c := chain{task}
	for c.last().GetFollowUp() != "" {
		later, err := s.getTask(ctx, c.last().GetFollowUp())
		if errcode.Of(err) == errcode.NotFound {
			break
		}
		if err != nil {
			return nil, err
		}
		c = append(c, later)
	}
	return c, nil
}

func (c chain) first() *coordv1.Task { return c[0] }
func (c chain) last() *coordv1.Task  { return c[len(c)-1] }

// carried returns the chain up to its carrier.
func (c chain) carried() chain {
	for i, task := range slices.Backward(c) {
		if task.GetStatus() == "completed" && task.GetWork().GetCommit() != "" {
			return c[:i+1]
		}
	}
	return c[:1]
}

// carrier returns the task whose work is to land: the last one that has completed with some.
func (c chain) carrier() *coordv1.Task { return c.carried().last() }

// beingMended reports whether the chain's last follow-up is still open.
func (c chain) beingMended() bool {
	return len(c) > 1 && !slices.Contains([]string{"completed", "failed", "canceled"}, c.last().GetStatus())
}

// changesCode reports whether the chain has anything to land.
func (c chain) changesCode() bool { return len(c) > 1 || len(c.first().GetWork().GetFiles()) > 0 }

// prerequisites returns the ids of the tasks that have to land before the chain.
func (c chain) prerequisites() []string {
	return slices.Concat(c.first().GetWork().GetBuildsOn(), c.first().GetDependsOn())
}

// unlandedTasks returns the completed tasks whose work has not landed, oldest first.
func (s *Service) unlandedTasks(ctx context.Context) ([]*coordv1.Task, error) {
	tasks, err := fleet.AllTasks(ctx, s.tasks, &coordv1.ListTasksRequest{Unlanded: true})
	// A hub of an older release ignores the filter.
	tasks = slices.DeleteFunc(tasks, func(task *coordv1.Task) bool { return task.GetWork() == nil })
	slices.Reverse(tasks)
	slices.SortStableFunc(tasks, func(a, b *coordv1.Task) int {
		return cmp.Compare(a.GetCompletedAt(), b.GetCompletedAt())
	})
	return tasks, err
}
