package agentcontext

// This file remembers the variables with which editors are started, such as one that moves an editor's
// home. They are those of agents and callers: the daemon's own are of whoever happened to start it.

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"cdr.dev/slog/v3"
	"github.com/google/renameio/v2"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	// maxEnvironments bounds the distinct ones, since each adds to the work of every scan.
	maxEnvironments = 16
	// maxEnvironmentUsers bounds the agents and callers that are remembered.
	maxEnvironmentUsers = 1024
	maxEnvironmentBytes = 16 << 10
	// environmentLifetime is how long one is remembered after its last use.
	environmentLifetime = 30 * 24 * time.Hour
	// renewalInterval is how often a use is written down.
	renewalInterval = time.Hour
)

// environments has the environment of each user, which is an agent's id or, for a caller that is
// none, the environment's key. It is a file, as it holds for this machine alone.
type environments struct {
	path string // empty if it is kept only in memory

	mu     sync.Mutex
	byUser map[string]usedEnvironment
}

type usedEnvironment struct {
	Variables editors.Environment `json:"variables"`
	UsedAt    time.Time           `json:"used_at"`
}

// loadEnvironments starts afresh if the file is missing or damaged. Each user's next call makes up for that.
func loadEnvironments(stateDir string) *environments {
	e := &environments{byUser: map[string]usedEnvironment{}}
	if stateDir == "" {
		return e
	}
	e.path = filepath.Join(stateDir, "environments.json")
	var stored map[string]usedEnvironment
	if data, err := os.ReadFile(e.path); err == nil && json.Unmarshal(data, &stored) == nil {
		maps.Copy(e.byUser, stored)
	}
	e.forgetOldest()
	return e
}

func (e *environments) get(user string) (editors.Environment, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	used, ok := e.byUser[user]
	return used.Variables, ok
}

// all returns the distinct environments that have variables, sorted.
func (e *environments) all() []editors.Environment {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.distinct()
}

func (e *environments) distinct() []editors.Environment {
	var all []editors.Environment
	for _, used := range e.byUser {
		if len(used.Variables) > 0 {
			all = append(all, used.Variables)
		}
	}
	slices.SortFunc(all, slices.Compare)
	return slices.CompactFunc(all, slices.Equal)
}

// set records a use, and reports whether the distinct environments have changed.
func (e *environments) set(user string, env editors.Environment) (changed bool, _ error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	earlier, isKnown := e.byUser[user]
	if isKnown && slices.Equal(earlier.Variables, env) && time.Since(earlier.UsedAt) < renewalInterval {
		return false, nil
	}

	before := e.distinct()
	e.byUser[user] = usedEnvironment{Variables: env, UsedAt: time.Now()}
	e.forgetOldest()
	changed = !slices.EqualFunc(before, e.distinct(), slices.Equal)
	if len(env)+len(earlier.Variables) == 0 {
		return changed, nil // To have none is not worth a write.
	}
	return changed, e.save()
}

// forgetOldest keeps to the limits.
func (e *environments) forgetOldest() {
	users := slices.SortedFunc(maps.Keys(e.byUser), func(a, b string) int {
		return e.byUser[b].UsedAt.Compare(e.byUser[a].UsedAt)
	})
	kept := map[string]bool{"": true} // by key
	for i, user := range users {
		used := e.byUser[user]
		key := used.Variables.Key()
		hasRoom := i < maxEnvironmentUsers && (kept[key] || len(kept) <= maxEnvironments)
		if hasRoom && time.Since(used.UsedAt) < environmentLifetime {
			kept[key] = true
		} else {
			delete(e.byUser, user)
		}
	}
}

func (e *environments) save() error {
	if e.path == "" {
		return nil
	}
	data, err := json.Marshal(e.byUser)
	if err != nil {
		return err
	}
	return renameio.WriteFile(e.path, data, 0o600)
}

// keysOf returns the sorted keys of the parts of some environments that each editor reads.
func keysOf(all []editors.Environment) []string {
	var keys []string
	for _, env := range all {
		for _, e := range editors.All() {
			if key := env.For(e).Key(); key != "" {
				keys = append(keys, key)
			}
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// SetEnvironment makes later snapshots, and comparisons for an agent, follow its editor's variables.
func (s *Service) SetEnvironment(ctx context.Context, agentID string, env editors.Environment) {
	changed, err := s.environments.set(agentID, env)
	if err != nil {
		s.opts.Log.Warn(ctx, "cannot keep an editor's variables for the next daemon", slog.Error(err))
	}
	if changed {
		s.schedule("", quickScan)
	}
}

// HasEnvironment reports whether [Service.SetEnvironment] has been called for an agent, and
// keeps that from expiring.
func (s *Service) HasEnvironment(ctx context.Context, agentID string) bool {
	env, ok := s.environments.get(agentID)
	if ok {
		s.SetEnvironment(ctx, agentID, env)
	}
	return ok
}

// useCallersVariables has the scans follow the variables in a request, and returns them.
func (s *Service) useCallersVariables(ctx context.Context, pairs []string) (editors.Environment, error) {
	env := editors.EnvironmentOf(editors.Environment(pairs).Get)
	if len(strings.Join(env, "")) > maxEnvironmentBytes {
		return nil, errcode.TooLarge.Errorf("the variables that tell editors where to look are over the limit of 16 KiB; unset some")
	}
	if len(env) > 0 {
		s.SetEnvironment(ctx, env.Key(), env)
	}
	return env, nil
}
