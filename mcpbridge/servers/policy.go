package servers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

// defaultStartupTimeout leaves time for a launcher such as npx to download the server.
const defaultStartupTimeout = time.Minute

// A policy is what the configs allow a server to do: which tools, and for how long.
//
// Every bridge offers every server, and editors merge entries by their names. So
// each entry's filter holds for all servers of its name, whatever they run.
type policy struct {
	serverName string
	// dialects are those of the configs that have the server's entry.
	dialects []mcpconfig.Dialect
	filters  []sourcedFilter
	// configs are all of the checkout's, since any of them can have a rule for the server.
	configs  []snapshot.Config
	timeouts mcpconfig.Timeouts
}

// A sourcedFilter is an entry's filter of tools, with the path of its config.
type sourcedFilter struct {
	mcpconfig.Filter

	source string
}

// withheldBy returns the setting for which a tool may not be used, or "".
func (p policy) withheldBy(tool string) string {
	for _, f := range p.filters {
		if !f.Allows(tool) {
			return "its entry in " + f.source
		}
	}
	for _, config := range p.configs {
		if config.Err != nil && slices.Contains(p.dialects, config.Dialect) {
			return fmt.Sprintf("rules that cannot be read (%v)", config.Err)
		}
		if setting := config.Rules.Restriction(p.serverName, tool); setting != "" {
			return setting + " of " + config.Source
		}
	}
	return ""
}

// allWithheldBy returns a setting for which a tool may not be used, if none may, or else "".
func (p policy) allWithheldBy(set *snapshot.ToolSet) string {
	if len(set.All()) == 0 {
		return p.withheldBy("any") // Only a setting for the whole server can concern it.
	}
	setting := ""
	for _, t := range set.All() {
		if setting = p.withheldBy(t.GetName()); setting == "" {
			break
		}
	}
	return setting
}

// explain says which of a server's tools are withheld, in a sentence for each setting.
func (p policy) explain(set *snapshot.ToolSet) []string {
	toolsBySetting := map[string][]string{}
	for _, t := range set.All() {
		if setting := p.withheldBy(t.GetName()); setting != "" {
			toolsBySetting[setting] = append(toolsBySetting[setting], t.GetName())
		}
	}

	var sentences []string
	for _, setting := range slices.Sorted(maps.Keys(toolsBySetting)) {
		sentences = append(sentences, "withheld by "+setting+": "+strings.Join(toolsBySetting[setting], ", "))
	}
	return sentences
}

// withStartupTimeout bounds a start of the server, or a listing of its tools.
func (m *Manager) withStartupTimeout(ctx context.Context, s *server) (context.Context, context.CancelFunc) {
	return withTimeout(ctx, cmp.Or(m.timeouts(s).Startup, defaultStartupTimeout))
}

// withToolTimeout bounds a call, if the server's entry does. If progress extends that
// timeout, it also returns the function to call on each report, and otherwise nil.
func (m *Manager) withToolTimeout(ctx context.Context, s *server) (_ context.Context, extend func(), cancel func()) {
	timeouts := m.timeouts(s)
	ctx, end := context.WithCancelCause(ctx)
	if timeouts.Tool == 0 {
		return ctx, nil, func() { end(nil) }
	}

	timer := time.AfterFunc(timeouts.Tool, func() { end(timeoutError(timeouts.Tool)) })
	if timeouts.ResetByProgress {
		extend = func() { timer.Reset(timeouts.Tool) }
	}
	return ctx, extend, func() {
		timer.Stop()
		end(nil)
	}
}

func (m *Manager) timeouts(s *server) mcpconfig.Timeouts {
	m.mu.Lock()
	defer m.mu.Unlock()
	return s.policy.timeouts
}

func withTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, timeoutError(limit))
}

func timeoutError(limit time.Duration) error {
	return fmt.Errorf("it did not answer within its timeout of %s", limit)
}
