package servers

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/upstream"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A server is one entry in one checkout. A change to the entry, its scripts or its
// trust makes a new server, so the first group of fields never changes once the
// checkout has it.
type server struct {
	root string
	// id is equal for entries that say the same.
	id    string
	entry mcpconfig.Entry
	// variables are the names of those that the entry refers to.
	variables []string
	seal      trust.Fingerprint
	// disabledIn says where it is switched off, unless some config has it enabled.
	disabledIn string
	// blockedAs is the status of a server that may not run, and otherwise empty.
	blockedAs string

	settings
	// retired says that the checkout no longer has it.
	retired   bool
	instances map[string]*instance // by instanceKey
	// primary is the latest instance under the checkout's own environment. Its
	// tools and its error are the server's, and stay so after it has stopped.
	primary *instance
	tools   *snapshot.ToolSet
	// info is from the primary's handshake. Before that it has only the stored instructions.
	info upstream.Info
	// lists are the primary's last prompts, resources and templates, by the method that lists them.
	lists   map[string][]json.RawMessage
	changes listChanges
	cuts    cuts
	// owners maps each session and agent to the owner of its instance, if the server is per agent.
	owners map[string]string
}

// settings is what can change about a server without its being restarted.
type settings struct {
	name  string
	scope string
	// configs and sources are the resource ids and the paths of the configs that have its entry.
	configs     []string
	sources     []string
	blockReason string
	warnings    []string
	policy      policy
}

// isSameAs reports whether s can go on running in place of other.
func (s *server) isSameAs(other *server) bool {
	return s.entry.Name == other.entry.Name &&
		s.id == other.id &&
		s.seal.ID == other.seal.ID &&
		s.blockedAs == other.blockedAs
}

// retire stops the server for good.
func (s *server) retire() {
	s.retired = true
	for _, in := range s.instances {
		in.stop()
	}
}

func (s *server) block(status, reason string) {
	s.blockedAs = status
	s.blockReason = reason
}

func (s *server) isBlocked() bool { return s.blockedAs != "" }

// blockedError says why a blocked server cannot be used.
func (s *server) blockedError() error {
	return errcode.Refused.Errorf("server %q is %s: %s", s.name, s.blockedAs, s.blockReason)
}

// checkSharing fails unless agents may use the server's instructions, prompts and resources.
// Settings that withhold every tool of a server are meant to keep agents from all of it.
func (s *server) checkSharing() error {
	if s.isBlocked() {
		return s.blockedError()
	}
	if setting := s.policy.allWithheldBy(s.tools); setting != "" {
		return errcode.Refused.Errorf("server %q is withheld by %s", s.name, setting)
	}
	return nil
}

// runningInstance returns an owner's instance if that is up, or else the primary, or nil.
func (s *server) runningInstance(env proc.Env, owner string) *instance {
	for _, in := range []*instance{s.instances[s.instanceKey(env, owner)], s.primary} {
		if in != nil && in.conn != nil {
			return in
		}
	}
	return nil
}

// status returns the status of the server's row, and its error or warning.
func (s *server) status() (status, detail string) {
	switch {
	case s.isBlocked():
		return s.blockedAs, s.blockReason
	case s.primary == nil && s.tools == nil:
		return snapshot.OK, "not started yet; `coord servers` starts it"
	case s.primary == nil || s.primary.reportedErr == nil:
		return snapshot.OK, strings.Join(s.warnings, "; ")
	case errors.Is(s.primary.reportedErr, errMisconfigured):
		return snapshot.Invalid, s.primary.reportedErr.Error()
	default:
		return snapshot.Unreadable, s.primary.reportedErr.Error()
	}
}

// isStarting reports whether the primary instance is starting.
func (s *server) isStarting() bool { return s.primary != nil && s.primary.isStarting() }

// state says what the server's processes are doing.
func (s *server) state() string {
	switch {
	case s.isStarting():
		return "starting"
	case s.countConnected() > 0:
		return "running"
	case s.needsLogin():
		return "needs_login"
	case s.primary != nil && s.primary.reportedErr != nil:
		return "failed"
	default:
		return "stopped"
	}
}

func (s *server) countConnected() (n int32) {
	for _, in := range s.instances {
		if in.conn != nil {
			n++
		}
	}
	return n
}

// row returns the server as a resource of the context.
func (s *server) row() snapshot.Row {
	r := &coordv1.Resource{Name: s.name, Scope: s.scope, Configs: s.configs}
	r.Status, r.Error = s.status()
	return snapshot.ServerRow(r, s.tools)
}

// describe returns a server as users see it. The caller holds m.mu.
func (m *Manager) describe(s *server) *coordv1.Server {
	status, detail := s.status()
	if status == snapshot.OK {
		// What is withheld is said here and not in the row, which may leave the machine.
		sentences := s.policy.explain(s.tools)
		if s.primary != nil && len(s.primary.leftOut) > 0 {
			leftOut := strings.Join(s.primary.leftOut, ", ")
			sentences = append(sentences, fmt.Sprintf("left out since %v: %s", upstream.ErrInvalidMarks, leftOut))
		}
		sentences = append(sentences, s.explainCuts()...)
		if detail != "" {
			sentences = slices.Insert(sentences, 0, detail)
		}
		detail = strings.Join(sentences, "; ")
	}

	out := &coordv1.Server{
		Name:      s.name,
		Status:    status,
		Error:     snapshot.Clip(detail),
		State:     s.state(),
		Transport: string(s.entry.Transport),
		Configs:   s.sources,
		Scripts:   s.seal.Scripts(),
		PerAgent:  s.entry.PerAgent,
		Processes: s.countConnected(),
		Tools:     int32(len(m.allowedTools(s, s.tools))), // A tool list is limited to 1 MiB.
		Held:      m.describeHeldTools(s),
	}
	if s.entry.Err == nil {
		out.Runs = snapshot.Clip(s.entry.String())
	}
	return out
}
