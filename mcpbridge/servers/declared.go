package servers

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

// declaredServers makes one server of each distinct entry in the configs, sorted by
// name. Entries that share a name and differ are told apart as NAME@CONFIG. One from a
// config that is aside renames no other, since the name is part of those of its shared tools.
func declaredServers(root string, configs []snapshot.Config) []*server {
	var all []*server
	byName := map[string][]*server{}
	usual := map[string][]*server{} // those of byName that have a config which is not aside
	filters := map[string][]sourcedFilter{}
	for at, config := range configs {
		for _, e := range config.Entries {
			s := newServer(root, config, e)
			s.disabledIn = whereDisabled(configs, at, e)
			enabled := s.disabledIn == ""

			if i := slices.IndexFunc(byName[e.Name], func(other *server) bool { return other.id == s.id }); i >= 0 {
				s = byName[e.Name][i]
			} else {
				byName[e.Name] = append(byName[e.Name], s)
				all = append(all, s)
				if !config.Aside {
					usual[e.Name] = append(usual[e.Name], s)
				}
			}
			s.addConfig(config, e, enabled)
			if !e.Filter.IsZero() {
				filters[e.Name] = append(filters[e.Name], sourcedFilter{Filter: e.Filter, source: config.Source})
			}
		}
	}

	for _, s := range all {
		if len(byName[s.entry.Name]) > 1 && !slices.Equal(usual[s.entry.Name], []*server{s}) {
			s.name += "@" + s.sources[0]
		}
		s.name = snapshot.Clip(s.name)
		s.policy.serverName = s.entry.Name
		s.policy.filters = filters[s.entry.Name]
		s.policy.configs = configs
		s.blockIfUnusable()
	}
	slices.SortFunc(all, func(a, b *server) int { return cmp.Compare(a.name, b.name) })
	return all
}

func newServer(root string, config snapshot.Config, e mcpconfig.Entry) *server {
	return &server{
		root:      root,
		id:        entryID(e),
		entry:     e,
		variables: e.Variables(),
		lists:     map[string][]json.RawMessage{},
		cuts:      cuts{},
		settings:  settings{name: e.Name, scope: config.Scope},
	}
}

// entryID is equal for entries that are one server. Each editor's entry for coord's own
// bridge has its own settings, which do not matter here, since that never runs.
func entryID(e mcpconfig.Entry) string {
	if e.Err == nil && e.IsCoord() {
		return "bridge"
	}
	return fmt.Sprint(e.Digest(), e.Err)
}

// addConfig merges in one more config that has the server's entry.
func (s *server) addConfig(config snapshot.Config, e mcpconfig.Entry, enabled bool) {
	if enabled {
		s.disabledIn = ""
	}
	s.configs = append(s.configs, config.ID)
	s.sources = append(s.sources, config.Source)
	s.entry.Filter = s.entry.Filter.And(e.Filter)
	s.entry.OAuth = cmp.Or(s.entry.OAuth, e.OAuth)
	s.policy.dialects = append(s.policy.dialects, config.Dialect)
	s.policy.timeouts = s.policy.timeouts.Shortest(e.Timeouts)
	for _, warning := range e.Warnings {
		if !slices.Contains(s.warnings, warning) {
			s.warnings = append(s.warnings, warning)
		}
	}
}

// blockIfUnusable blocks a server that may not run, whether it is trusted or not.
func (s *server) blockIfUnusable() {
	switch {
	case s.disabledIn != "":
		s.block(snapshot.Disabled, "it is disabled in "+s.disabledIn)
	case s.entry.Err != nil:
		s.block(snapshot.Invalid, s.sources[0]+": "+s.entry.Err.Error())
	case s.entry.IsCoord():
		s.block(snapshot.Excluded, "it is coord's own bridge, which the daemon never starts")
	}
}

// whereDisabled returns where an editor's settings turn off an entry of configs[at], or "".
func whereDisabled(configs []snapshot.Config, at int, e mcpconfig.Entry) string {
	if e.Disabled {
		return configs[at].Source
	}
	disablesIt := func(other mcpconfig.Entry) bool { return other.Name == e.Name && other.Disabled }
	for i, config := range configs {
		if config.Dialect != configs[at].Dialect || config.Aside && i != at {
			continue
		}
		if setting := config.Rules.DisabledBy(e.Name); setting != "" {
			return "its editor's settings, by " + setting
		}
		overrides := i < at && config.Scope == snapshot.Workspace
		if overrides && slices.ContainsFunc(config.Entries, disablesIt) {
			return config.Source
		}
	}
	return ""
}
