// Package overview owns what a person sees first, in the terminal and on the
// page: what waits on them, and who is doing what. It only calls RPCs, so it
// works on a daemon and on a hub.
package overview

import (
	"context"
	"slices"

	"storj.io/drpc"

	"github.com/agentcoord/coord/internal/delivery/alert"
	"github.com/agentcoord/coord/internal/text/agentlist"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// MaxTasks is where the count of the tasks in one status stops.
const MaxTasks = 1000

const (
	pending    = "pending"
	inProgress = "in_progress"
	maxMail    = 10
	mailBytes  = 16 << 10
)

// Source is one workspace, as one viewer sees it.
type Source struct {
	Conn drpc.Conn
	// Person says that Conn acts as a person, whose mail is then included.
	Person bool
	// Host is the viewer's machine, if it is known. Work lands only where its commits are.
	Host string
	// Home is the state folder of the viewer's machine. It is empty on a hub.
	Home string
}

// Get returns the overview, after a scan that takes in a file saved this instant.
func (s Source) Get(ctx context.Context) (*coordv1.Overview, error) {
	// A hub has no files to scan. If a scan fails, the last marks stand.
	marks, _ := coordv1.NewDRPCStaleServiceClient(s.Conn).RefreshStale(ctx, &coordv1.RefreshStaleRequest{})
	o, err := s.fromBus(ctx, marks, s.listTasks)
	if err != nil {
		return nil, err
	}
	o.Worktrees = s.drift(ctx)
	return o, nil
}

// NameLocalChanges says in full what has changed for the stale agents of this
// machine. The roster names no private file, since a hub can read it.
func NameLocalChanges(agents []*coordv1.Agent, marks *coordv1.RefreshStaleResponse) {
	for _, agent := range agents {
		if full := marks.GetChanged()[agent.GetId()]; full != "" && agent.GetStale() {
			agent.Changed = full
		}
	}
}

// drift returns how the worktrees' context differs from the main checkout's. It is
// empty on a hub, and while a checkout cannot be read.
func (s Source) drift(ctx context.Context) []*coordv1.Drift {
	resp, _ := coordv1.NewDRPCStaleServiceClient(s.Conn).ListDrift(ctx, &coordv1.ListDriftRequest{})
	return resp.GetWorktrees()
}

// conflicts returns those that the daemon knows of already, which runs no git. It is empty on a hub.
func (s Source) conflicts(ctx context.Context) []*coordv1.MergeConflict {
	req := &coordv1.ListConflictsRequest{Known: true}
	resp, _ := coordv1.NewDRPCConflictServiceClient(s.Conn).ListConflicts(ctx, req)
	return resp.GetConflicts()
}

// fromBus returns the part that needs only the store, and is quick. Marks can be nil.
func (s Source) fromBus(ctx context.Context, marks *coordv1.RefreshStaleResponse, tasks taskLister) (*coordv1.Overview, error) {
	roster, err := coordv1.NewDRPCAgentServiceClient(s.Conn).ListAgents(ctx, &coordv1.ListAgentsRequest{})
	if err != nil {
		return nil, err
	}
	NameLocalChanges(roster.GetAgents(), marks)
	o := &coordv1.Overview{
		Bus:           roster.GetBus(),
		PausedBy:      roster.GetPausedBy(),
		OmittedAgents: roster.GetOmitted(),
		OpenTasks:     map[string]int64{},
	}
	for _, agent := range roster.GetAgents() {
		o.Agents = append(o.Agents, &coordv1.AgentWork{Agent: agent})
	}
	if s.Home != "" {
		o.AlertFailure = alert.LastFailure(s.Home)
	}
	o.Conflicts = s.conflicts(ctx)
	if err := s.addTasks(ctx, o, tasks); err != nil {
		return nil, err
	}
	parts := []func(context.Context, *coordv1.Overview) error{
		s.addUnlanded, s.addReservations, s.addApprovals, s.addMail,
	}
	for _, add := range parts {
		if err := add(ctx, o); err != nil {
			return nil, err
		}
	}
	s.offerRestartOfStale(ctx, o.GetConcerns())
	s.sayWhereToRun(o.GetConcerns(), roster.GetAgents())
	markUnwakeable(roster.GetAgents())
	slices.SortStableFunc(o.GetAgents(), func(a, b *coordv1.AgentWork) int {
		return agentlist.PresentFirst(a.GetAgent(), b.GetAgent())
	})
	sortConcerns(o.GetConcerns())
	return o, nil
}

// workOf returns the row of the agent with that name, or nil.
func workOf(o *coordv1.Overview, name string) *coordv1.AgentWork {
	for _, w := range o.GetAgents() {
		if w.GetAgent().GetName() == name {
			return w
		}
	}
	return nil
}

func (s Source) addReservations(ctx context.Context, o *coordv1.Overview) error {
	req := &coordv1.ListReservationsRequest{}
	for {
		resp, err := coordv1.NewDRPCReservationServiceClient(s.Conn).ListReservations(ctx, req)
		if err != nil {
			return err
		}
		for _, r := range resp.GetReservations() {
			if w := workOf(o, r.GetHolder()); w != nil {
				w.Reserved = append(w.Reserved, r.GetPath())
			}
			req.AfterSeq = r.GetSeq()
		}
		if !resp.GetMore() {
			return nil
		}
	}
}

func (s Source) addApprovals(ctx context.Context, o *coordv1.Overview) error {
	req := &coordv1.ListApprovalsRequest{Status: pending}
	for {
		resp, err := coordv1.NewDRPCApprovalServiceClient(s.Conn).ListApprovals(ctx, req)
		if err != nil {
			return err
		}
		o.Approvals = append(o.Approvals, resp.GetApprovals()...)
		req.Page = resp.GetNextPage()
		if req.GetPage() == "" {
			slices.Reverse(o.GetApprovals()) // The oldest has waited longest, and comes first.
			return nil
		}
	}
}

func (s Source) addMail(ctx context.Context, o *coordv1.Overview) error {
	if !s.Person {
		return nil
	}
	req := &coordv1.ReadRequest{Source: "inbox", Peek: true, Limit: maxMail, MaxBytes: mailBytes}
	resp, err := coordv1.NewDRPCMessageServiceClient(s.Conn).Read(ctx, req)
	if err != nil {
		return err
	}
	o.Mail = resp.GetMessages()
	o.Unread = resp.GetTotalNew()
	return nil
}
