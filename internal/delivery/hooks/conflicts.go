package hooks

import (
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Conflicts learns from hooks what agents have changed, and tells them through hooks whose work
// would not merge with theirs. Only Confirm may block.
type Conflicts interface {
	// ObserveHook is called for each hook, whether or not the bus has answered.
	ObserveHook(hook *coordv1.HookRequest)
	// OfferNotice returns what an agent has yet to be told, if anything. The notice comes again
	// unless its receipt is confirmed before the client of ctx hangs up.
	OfferNotice(ctx context.Context, agentID string) (text, receipt string)
	Confirm(ctx context.Context, receipt string) error
	// SetSubagentActive says whether the calls in an agent's name are at present a subagent's.
	SetSubagentActive(agentID string, active bool)
}

// UseConflicts connects the service to the forecast of conflicts, which starts later.
func (s *Service) UseConflicts(c Conflicts) { s.forecast.Store(&c) }

func (s *Service) conflicts() Conflicts {
	if c := s.forecast.Load(); c != nil {
		return *c
	}
	return noConflicts{}
}

// noConflicts stands in until [Service.UseConflicts] is called.
type noConflicts struct{}

func (noConflicts) ObserveHook(*coordv1.HookRequest)                     {}
func (noConflicts) OfferNotice(context.Context, string) (string, string) { return "", "" }
func (noConflicts) Confirm(context.Context, string) error                { return nil }
func (noConflicts) SetSubagentActive(string, bool)                       {}
