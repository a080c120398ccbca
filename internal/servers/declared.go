package servers

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/agentcoord/coord/internal/mcpconfig"
	"github.com/agentcoord/coord/internal/snapshot"
	"github.com/agentcoord/coord/internal/trust"
)

// trustKind is what servers are called among the things that a user trusts.
const trustKind = "server"

// declared makes one server of each distinct entry. Entries that share a name
// and differ are told apart as NAME@CONFIG.
func declared(root string, configs []snapshot.Config) []*server {
	var all []*server
	byName := map[string][]*server{}
	for _, config := range configs {
		for _, e := range config.Entries {
			id := fmt.Sprint(e.Digest(), e.Err)
			i := slices.IndexFunc(byName[e.Name], func(s *server) bool { return s.id == id })
			if i < 0 {
				s := &server{root: root, id: id, entry: e, variables: e.Variables(), listing: listing{name: e.Name, scope: config.Scope}}
				i, byName[e.Name], all = len(byName[e.Name]), append(byName[e.Name], s), append(all, s)
			}
			s := byName[e.Name][i]
			s.entry.Disabled = s.entry.Disabled && e.Disabled
			s.configs, s.sources = append(s.configs, config.ID), append(s.sources, config.Source)
		}
	}
	for _, s := range all {
		if len(byName[s.entry.Name]) > 1 {
			s.name += "@" + s.sources[0]
		}
		s.name = snapshot.Clip(s.name)
		s.barred, s.reason = unusable(s.entry, s.sources[0])
	}
	slices.SortFunc(all, func(a, b *server) int { return cmp.Compare(a.name, b.name) })
	return all
}

// unusable returns the status of an entry that may not run, trusted or not.
func unusable(e mcpconfig.Entry, source string) (status, reason string) {
	switch {
	case e.Disabled:
		return snapshot.Disabled, "it is disabled in " + source
	case e.Err != nil:
		return snapshot.Invalid, source + ": " + e.Err.Error()
	case e.IsCoord():
		return snapshot.Excluded, "it is coord's own bridge, which the daemon never starts"
	}
	return "", ""
}

// subject describes an entry for trust. It is the same for every caller, so the
// scripts are found with no variable set but the home folder.
func subject(root string, e mcpconfig.Entry) trust.Subject {
	home, _ := os.UserHomeDir()                             // Without one, ${HOME} leads to no script.
	x, _ := e.Expand(root, map[string]string{"HOME": home}) // What is unset stays empty.
	argv := slices.Concat([]string{x.Command}, x.Args, []string{x.EnvFile})
	for _, name := range slices.Sorted(maps.Keys(x.Env)) {
		if slices.Contains([]string{"NODE_OPTIONS", "BASH_ENV", "ENV", "LD_PRELOAD", "DYLD_INSERT_LIBRARIES"}, name) {
			argv = append(argv, x.Env[name]) // These name code that runs first.
		}
	}
	return trust.Subject{Kind: trustKind, Name: e.Name, Checkout: root, Entry: e.Digest(), Argv: argv, Dir: x.Cwd}
}
