package work

// This file has the calls on tasks that the service takes in place of the bus, but for UpdateTask.

import (
	"context"
	"fmt"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Methods returns the RPCs of TaskService that a [Service] answers. The bus answers the others.
func Methods() []string {
	const prefix = "/coord.v1.TaskService/"
	return []string{prefix + "SendTask", prefix + "GetTask", prefix + "ClaimTask", prefix + "UpdateTask"}
}

// SendTask implements [coordv1.DRPCTaskServiceServer]. It adds the sender's repository, and the hash of its context.
func (s *Service) SendTask(ctx context.Context, req *coordv1.SendTaskRequest) (*coordv1.SendTaskResponse, error) {
	checkout := req.GetCaller().GetOrigin().GetCheckout()
	if name := workspace.RepositoryName(checkout); names.Check("repository", name) == nil {
		req.Repository = name
	}
	if req.GetContextHash() == "" {
		req.ContextHash = s.contextHash(ctx, checkout)
	}
	return s.tasks.SendTask(ctx, req)
}

// contextHash is empty for a caller without a readable checkout, whose task still goes through.
func (s *Service) contextHash(ctx context.Context, checkout string) string {
	if checkout == "" {
		return ""
	}
	return s.opts.ContextHash(ctx, checkout)
}

// GetTask implements [coordv1.DRPCTaskServiceServer]. It adds the code note of a task that is held here.
func (s *Service) GetTask(ctx context.Context, req *coordv1.GetTaskRequest) (*coordv1.GetTaskResponse, error) {
	resp, err := s.tasks.GetTask(ctx, req)
	task := resp.GetTask()
	if err != nil || holderOf(task) == "" {
		return resp, err
	}
	rec, err := s.findRecord(ctx, holderOf(task), task.GetId())
	if rec != nil {
		task.CodeNote = rec.Note
	}
	return resp, err
}

// ClaimTask implements [coordv1.DRPCTaskServiceServer]. The task's code begins with the claim.
func (s *Service) ClaimTask(ctx context.Context, req *coordv1.ClaimTaskRequest) (*coordv1.ClaimTaskResponse, error) {
	env := takeEnv(&req.Environ)
	s.locate(ctx, req.GetCaller())
	resp, err := s.tasks.ClaimTask(ctx, req)
	if err == nil {
		s.beginClaimed(ctx, resp.GetTask(), req.GetCaller(), env)
	}
	return resp, err
}

// beginClaimed begins a task that has been claimed or is to go on, and sets its code note. The
// claim stands whatever happens here.
func (s *Service) beginClaimed(ctx context.Context, task *coordv1.Task, caller *coordv1.Caller, env proc.Env) {
	if holderOf(task) == "" {
		return
	}
	h, err := s.lockHolder(ctx, holderOf(task), env)
	if err == nil {
		defer h.unlock()
		if h.isMember() {
			task.CodeNote, err = h.beginInWorktree(ctx, task)
		} else {
			task.CodeNote, err = h.beginInCheckout(ctx, task, caller.GetOrigin().GetCheckout())
		}
	}
	if err != nil {
		task.CodeNote = fmt.Sprintf("The code that this task builds on could not be looked up (%v). "+
			"Set the task to in_progress to try again.", err)
	}
}
