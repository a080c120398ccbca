package backup

import (
	"path"
	"slices"
)

// Scope is which tables a dump or load covers.
type Scope int

const (
	// Everything is a machine's backup.
	Everything Scope = iota
	// Coordination is the tables that a hub keeps in a daemon's place.
	Coordination
)

// class says how far a table's rows may travel.
type class int

const (
	shared  class = iota // coordination, and any table not listed below
	live                 // coordination that holds only while its owner runs: it follows a link, but is not restored
	local                // a machine's own record
	bound                // lets something run on one machine: it is exported, and never imported
	private              // derived, or secret: it is not exported
)

func classOf(table string) class {
	for _, rule := range []struct {
		class    class
		patterns []string
	}{
		{private, []string{"search_*", "hub_*", "link*", "local_seats", "local_notes", "local_activity"}},
		{bound, []string{"trust", "server_tools", "server_accepted", "panes", "fleet*"}},
		{local, []string{"context_*", "server_*", "local_*"}},
		{live, []string{"transports", "baselines"}},
	} {
		if slices.ContainsFunc(rule.patterns, func(p string) bool { ok, _ := path.Match(p, table); return ok }) {
			return rule.class
		}
	}
	return shared
}

func (s Scope) dumps(table string) bool {
	c := classOf(table)
	return c == shared || c == live || s == Everything && c != private
}

func (s Scope) loads(table string) bool {
	c := classOf(table)
	return c == shared || s == Coordination && c == live || s == Everything && c == local
}

// rank puts first the tables on whose rows the merging of the others depends.
func rank(table string) int {
	first := []string{"agents", "messages", "archived_messages", "tasks"}
	if i := slices.Index(first, table); i >= 0 {
		return i
	}
	return len(first)
}
