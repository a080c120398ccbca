package landing

// This file queues completed tasks by itself, where [land] auto is set.

import (
	"context"
	"slices"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/retry"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A completion is a task that has completed, and the environment that its check had.
type completion struct {
	task *coordv1.Task
	env  proc.Env
}

// Completed tells the service that a task with work has completed on this machine. It does not block.
func (s *Service) Completed(task *coordv1.Task, env proc.Env) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.completions = append(s.completions, completion{task, env})
	select {
	case s.completed <- struct{}{}:
	default:
	}
}

// landCompletions looks at each completion, beginning with those that the last daemon missed.
func (s *Service) landCompletions(ctx context.Context) {
	s.forgetOldCompletions()
	// These fail only if ctx ends.
	_ = retry.Until(ctx, maxBusPause, func() error { return s.landMissed(ctx) })
	for {
		select {
		case <-s.completed:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		completions := s.completions
		s.completions = nil
		s.mu.Unlock()

		for _, c := range completions {
			_ = retry.Until(ctx, maxBusPause, func() error { return s.landCompletion(ctx, c) })
		}
	}
}

// landMissed looks at the tasks that completed just before a kill.
func (s *Service) landMissed(ctx context.Context) error {
	repositories, _ := s.opts.Workspace.Repositories()
	if !slices.ContainsFunc(repositories, func(repository string) bool { return s.isAuto(ctx, repository) }) {
		return nil
	}
	tasks, err := s.unlandedTasks(ctx)
	if err != nil {
		return err
	}

	for _, task := range tasks {
		if s.wasMissed(task) && task.GetLanding() == nil && s.isHere(task.GetWork(), repositories) {
			if err := s.landCompletion(ctx, completion{task: task}); err != nil {
				return err
			}
		}
	}
	return nil
}

// landCompletion queues a task if auto covers it. It fails only while the bus is away.
func (s *Service) landCompletion(ctx context.Context, c completion) error {
	defer s.opts.Hold()()

	task := c.task
	if task.GetCheck().GetState() == "passed" && s.isAuto(ctx, task.GetWork().GetRepository()) {
		err := s.landUnasked(ctx, c)
		if errcode.Of(err) == errcode.Unavailable || ctx.Err() != nil {
			return err
		}
		if err != nil {
			s.reportRefusal(ctx, task, err)
		}
	}
	if task.GetFollows() != "" {
		s.wake(stateSentBack)
	}
	s.noteCompletion(ctx, task)
	return nil
}

func (s *Service) landUnasked(ctx context.Context, c completion) error {
	tasks, err := s.chainOf(ctx, c.task.GetId())
	if err != nil {
		return err
	}
	p := s.newPlanner(c.env, "", false)
	if _, err := p.addNamedChain(ctx, tasks); err != nil {
		return err
	}
	s.membership.Lock()
	defer s.membership.Unlock()
	_, err = s.enqueue(ctx, p.items, c.env)
	return err
}

// reportRefusal tells the person why auto could not queue a task.
func (s *Service) reportRefusal(ctx context.Context, task *coordv1.Task, refusal error) {
	outcome := waiting("it was not queued, and needs `coord land %s`: %v", short(task.GetId()), refusal)
	outcome.reportOn = task.GetId()
	if _, err := s.reportOnTask(ctx, record{Onto: task.GetWork().GetTarget()}, outcome); err != nil {
		s.opts.Log.Warn(ctx, "cannot land a task", slog.F("task", task.GetId()), slog.Error(refusal))
	}
}

// isAuto reports whether the person has set and trusted auto for a repository.
func (s *Service) isAuto(ctx context.Context, repository string) bool {
	land, err := settings.ReadLand(ctx, s.opts.Trust, repository)
	return err == nil && land.Auto
}
