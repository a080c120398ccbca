package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/rpc/seen"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Service implements FleetService over the back end that a caller's environment picks.
type Service struct {
	// Local and Coder return each back end for one caller.
	Local func(*coordv1.Caller, proc.Env) LocalBackend
	Coder func(proc.Env) (Backend, error)
}

var _ coordv1.DRPCFleetServiceServer = (*Service)(nil)

// request is what all requests of the service have in common.
type request interface {
	GetCaller() *coordv1.Caller
	GetEnviron() []byte
}

// backend returns Coder if the caller has CODER_URL set, unless COORD_FLEET says which to use.
func (s *Service) backend(req request) (Backend, error) {
	env := proc.UnpackEnv(req.GetEnviron())
	switch choice := strings.ToLower(env.Get("COORD_FLEET")); {
	case choice == "coder", choice == "" && env.Get("CODER_URL") != "":
		return s.Coder(env)
	case choice == "local", choice == "":
		return s.Local(req.GetCaller(), env), nil
	default:
		return nil, errcode.Invalid.Errorf("COORD_FLEET is %.40q; set it to local or coder, or unset it", choice)
	}
}

// backendForAgent is backend for a request that names an agent.
func (s *Service) backendForAgent(ctx context.Context, req request, name string) (Backend, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	b, err := s.backend(req)
	if err != nil {
		return nil, err
	}
	return b, checkSeen(ctx, b, req, name)
}

// checkSeen refuses a caller that saw an agent on Coder otherwise than it is now. Coder has no lock
// under which to do that. The local back end has, and so checks for itself.
func checkSeen(ctx context.Context, b Backend, req request, name string) error {
	if _, isLocal := b.(LocalBackend); isLocal || !seen.IsStated(req.GetCaller()) {
		return nil
	}
	a, err := b.Get(ctx, name)
	if err != nil {
		return err
	}
	return seen.Check(req.GetCaller(), a.GetName(), a)
}

// localBackend is backend for a command that Coder does not have.
func (s *Service) localBackend(req request, command string) (LocalBackend, error) {
	b, err := s.backend(req)
	if err != nil {
		return nil, err
	}
	local, ok := b.(LocalBackend)
	if !ok {
		return nil, errcode.Unsupported.Errorf(
			"%s is for local agents, and this fleet is on Coder; set COORD_FLEET=local", command)
	}
	return local, nil
}

// CreateFleetAgent implements [coordv1.DRPCFleetServiceServer].
func (s *Service) CreateFleetAgent(ctx context.Context, req *coordv1.CreateFleetAgentRequest) (*coordv1.CreateFleetAgentResponse, error) {
	b, err := s.backendForAgent(ctx, req, req.GetName())
	if err != nil {
		return nil, err
	}
	if err := checkSpec(req); err != nil {
		return nil, err
	}

	a, err := b.Create(ctx, req)
	if err != nil {
		return nil, err
	}
	addMetadata(a)
	message := fmt.Sprintf("Created %s, which is %s.", a.GetName(), statusWithReason(a))
	if req.GetSpec() == "" {
		message += " It waits for a task."
	}
	return &coordv1.CreateFleetAgentResponse{Agent: a, Message: message}, nil
}

// addMetadata repeats some of an agent's fields under the keys that clients of the fleet tools read.
func addMetadata(a *coordv1.FleetAgent) {
	a.Metadata = map[string]string{
		"fleet_mcp_agent_name": a.GetName(),
		"fleet_mcp_role":       a.GetRole(),
		"fleet_mcp_project":    a.GetProject(),
		"fleet_mcp_agent_spec": a.GetSpec(),
	}
}

// ListFleetAgents implements [coordv1.DRPCFleetServiceServer].
func (s *Service) ListFleetAgents(ctx context.Context, req *coordv1.ListFleetAgentsRequest) (*coordv1.ListFleetAgentsResponse, error) {
	b, err := s.backend(req)
	if err != nil {
		return nil, err
	}
	agents, err := b.List(ctx)
	slices.SortFunc(agents, func(x, y *coordv1.FleetAgent) int {
		return cmp.Compare(strings.ToLower(x.GetName()), strings.ToLower(y.GetName()))
	})
	return &coordv1.ListFleetAgentsResponse{Agents: agents, TotalCount: int32(len(agents))}, err
}

// GetFleetAgent implements [coordv1.DRPCFleetServiceServer].
func (s *Service) GetFleetAgent(ctx context.Context, req *coordv1.GetFleetAgentRequest) (*coordv1.GetFleetAgentResponse, error) {
	b, err := s.backendForAgent(ctx, req, req.GetName())
	if err != nil {
		return nil, err
	}
	a, err := b.Get(ctx, req.GetName())
	if err != nil {
		return nil, err
	}
	addMetadata(a)
	return &coordv1.GetFleetAgentResponse{Agent: a}, nil
}

// StartFleetTask implements [coordv1.DRPCFleetServiceServer].
func (s *Service) StartFleetTask(ctx context.Context, req *coordv1.StartFleetTaskRequest) (*coordv1.StartFleetTaskResponse, error) {
	b, err := s.backendForAgent(ctx, req, req.GetName())
	if err != nil {
		return nil, err
	}
	if err := checkText("task description", req.GetDescription(), ""); err != nil {
		return nil, err
	}

	a, id, err := b.Start(ctx, req)
	if err != nil {
		return nil, err
	}
	if len(req.GetDependsOn()) > 0 && a.GetStatus() != Busy {
		message := fmt.Sprintf("Gave %s the task, which starts once those before it have completed.", a.GetName())
		return &coordv1.StartFleetTaskResponse{Agent: a, TaskId: id, Message: message}, nil
	}
	a.Status = Busy
	message := fmt.Sprintf("Gave %s the task; it is %s.", a.GetName(), statusWithReason(a))
	return &coordv1.StartFleetTaskResponse{Agent: a, TaskId: id, Message: message}, nil
}

// CancelFleetTask implements [coordv1.DRPCFleetServiceServer].
func (s *Service) CancelFleetTask(ctx context.Context, req *coordv1.CancelFleetTaskRequest) (*coordv1.CancelFleetTaskResponse, error) {
	b, err := s.backendForAgent(ctx, req, req.GetName())
	if err != nil {
		return nil, err
	}
	a, err := b.Cancel(ctx, req.GetName())
	if err != nil {
		return nil, err
	}
	a.Status = Canceling
	a.Reason = ""
	message := a.GetName() + " is canceling its task, and will then be idle."
	return &coordv1.CancelFleetTaskResponse{Agent: a, Message: message}, nil
}

// DeleteFleetAgent implements [coordv1.DRPCFleetServiceServer].
func (s *Service) DeleteFleetAgent(ctx context.Context, req *coordv1.DeleteFleetAgentRequest) (*coordv1.DeleteFleetAgentResponse, error) {
	if req.GetLanded() {
		return s.deleteIfLanded(ctx, req)
	}
	b, err := s.backendForAgent(ctx, req, req.GetName())
	if err != nil {
		return nil, err
	}
	return b.Delete(ctx, req.GetName())
}

// ListFleetHistory implements [coordv1.DRPCFleetServiceServer].
func (s *Service) ListFleetHistory(ctx context.Context, req *coordv1.ListFleetHistoryRequest) (*coordv1.ListFleetHistoryResponse, error) {
	page, err := newPage(req.GetPage(), req.GetPageSize(), defaultHistoryPageSize)
	if err != nil {
		return nil, err
	}
	b, err := s.backendForAgent(ctx, req, req.GetName())
	if err != nil {
		return nil, err
	}

	tasks, total, err := b.History(ctx, req.GetName(), page)
	for _, t := range tasks {
		t.Message = page.clip(t.GetMessage())
	}
	return &coordv1.ListFleetHistoryResponse{
		Tasks:      tasks,
		TotalCount: int32(total),
		Page:       page.Number,
		PageSize:   page.Size,
		TotalPages: page.pageCount(total),
	}, err
}

// ListFleetLog implements [coordv1.DRPCFleetServiceServer].
func (s *Service) ListFleetLog(ctx context.Context, req *coordv1.ListFleetLogRequest) (*coordv1.ListFleetLogResponse, error) {
	page, err := newPage(req.GetPage(), req.GetPageSize(), defaultLogPageSize)
	if err != nil {
		return nil, err
	}
	b, err := s.backendForAgent(ctx, req, req.GetName())
	if err != nil {
		return nil, err
	}

	logs, total, err := b.Log(ctx, req.GetName(), page)
	for _, entry := range logs {
		entry.Content = page.clip(entry.GetContent())
	}
	return &coordv1.ListFleetLogResponse{
		Logs:       logs,
		TotalCount: int32(total),
		Page:       page.Number,
		PageSize:   page.Size,
		TotalPages: page.pageCount(total),
	}, err
}
