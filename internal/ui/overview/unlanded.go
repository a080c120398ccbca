package overview

// This file adds the work that is completed and has not landed.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/agentlist"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const sentBack = "sent_back"

// chainEnd is where some work stands, after any follow-ups that have mended it.
type chainEnd struct {
	// task is the last that has completed.
	task *coordv1.Task
	// followUp is the one after that, which is open, has failed or was canceled. It is nil if there is none.
	followUp *coordv1.Task
}

func (s Source) addUnlanded(ctx context.Context, o *coordv1.Overview) error {
	req := &coordv1.ListTasksRequest{Unlanded: true, Limit: MaxTasks}
	resp, err := coordv1.NewDRPCTaskServiceClient(s.Conn).ListTasks(ctx, req)
	if err != nil {
		return err
	}

	added := map[string]bool{}
	var ready []*coordv1.Task
	for _, task := range slices.Backward(resp.GetTasks()) {
		if task.GetWork() == nil {
			continue // A hub of an older release ignores the filter.
		}
		end, err := s.findChainEnd(ctx, task)
		if err != nil {
			return err
		}
		if added[end.task.GetId()] {
			continue
		}
		added[end.task.GetId()] = true
		o.Unlanded = append(o.Unlanded, end.row())
		if end.state() == Ready {
			ready = append(ready, end.task)
		}
		if why := end.needOfPerson(o); why != "" {
			o.Concerns = append(o.Concerns, taskConcern(end.task, landing, why))
		}
	}
	o.Concerns = append(o.Concerns, s.readyConcerns(ready)...)
	return nil
}

func (s Source) findChainEnd(ctx context.Context, task *coordv1.Task) (chainEnd, error) {
	for task.GetFollowUp() != "" {
		req := &coordv1.GetTaskRequest{Id: task.GetFollowUp()}
		resp, err := coordv1.NewDRPCTaskServiceClient(s.Conn).GetTask(ctx, req)
		if errcode.Of(err) == errcode.NotFound {
			break // It has failed, and a hub has deleted it as old.
		}
		if err != nil {
			return chainEnd{}, err
		}
		if resp.GetTask().GetStatus() != "completed" {
			return chainEnd{task: task, followUp: resp.GetTask()}, nil
		}
		task = resp.GetTask()
	}
	return chainEnd{task: task}, nil
}

func (e chainEnd) isBeingMended() bool { return e.followUp != nil && e.followUp.GetCompletedAt() == 0 }

func (e chainEnd) state() string {
	if e.isBeingMended() {
		return sentBack
	}
	return cmp.Or(e.task.GetLanding().GetState(), Ready)
}

func (e chainEnd) row() *coordv1.UnlandedWork {
	return &coordv1.UnlandedWork{
		TaskId:   e.task.GetId(),
		Title:    e.task.GetTitle(),
		Agent:    e.task.GetAssignedAgent(),
		State:    e.state(),
		Reason:   e.task.GetLanding().GetReason(),
		FollowUp: e.followUp.GetId(),
		Since:    e.task.GetUpdatedAt(),
	}
}

// needOfPerson says why the work will not go on without the person, or nothing if it will.
func (e chainEnd) needOfPerson(o *coordv1.Overview) string {
	switch {
	case e.state() == waiting:
		return cmp.Or(e.task.GetLanding().GetReason(), "it cannot land yet")
	case e.state() != sentBack:
		return ""
	case !e.isBeingMended():
		return "its follow-up has ended without mending it; land it again for a new one"
	case e.followUp.GetUnclaimable() == "":
		return ""
	case !isPresent(o, e.followUp.GetTarget()):
		return fmt.Sprintf("its author is gone, and nobody has taken its follow-up %.8s: %s",
			e.followUp.GetId(), e.followUp.GetUnclaimable())
	default:
		return fmt.Sprintf("nobody can take its follow-up %.8s: %s", e.followUp.GetId(), e.followUp.GetUnclaimable())
	}
}

func isPresent(o *coordv1.Overview, name string) bool {
	w := workOf(o, name)
	return w != nil && !agentlist.IsGone(w.GetAgent())
}

// readyConcerns returns one concern for all the work that is ready to land, or none.
func (s Source) readyConcerns(ready []*coordv1.Task) []*coordv1.Concern {
	if len(ready) == 0 {
		return nil
	}
	oldest := ready[0]
	concern := &coordv1.Concern{Kind: Ready, TaskId: oldest.GetId(), Since: oldest.GetUpdatedAt(), Command: "coord land"}
	if len(ready) == 1 {
		concern.Agent = oldest.GetAssignedAgent()
		concern.Text = oldest.GetTitle() + ": ready to land"
	} else {
		concern.Text = fmt.Sprintf("%d tasks are ready to land", len(ready))
	}
	concern.Text += s.whereToLand(ready)
	return []*coordv1.Concern{concern}
}

// whereToLand names the machines that have the tasks' commits, unless the viewer's has them all.
func (s Source) whereToLand(tasks []*coordv1.Task) string {
	var hosts []string
	for _, task := range tasks {
		hosts = append(hosts, task.GetWork().GetHost())
	}
	slices.Sort(hosts)
	hosts = slices.Compact(hosts)
	if s.Host == "" || slices.Equal(hosts, []string{s.Host}) {
		return ""
	}
	return " on " + strings.Join(hosts, " and ")
}
