package store

import (
	"iter"
	"maps"
	"slices"
	"sync"
)

// TablePolicy says where the rows of a table may be copied to, and how. The zero value
// keeps them in their store, and is what [PolicyOf] returns for a table that it does not know.
type TablePolicy struct {
	// Exported says that the rows are in a backup.
	Exported bool
	// OnHub says that a hub keeps the rows while the workspace is linked. A link
	// uploads them, and an unlink downloads them.
	OnHub bool
	// Merge says how the rows of an import or a link join those that are here.
	Merge MergeRule
	// Ephemeral says that a row means something only while its agent runs. A link
	// takes such rows along, and an import leaves them out.
	Ephemeral bool
	// Masked names the columns that hold what people and agents wrote. While
	// masking is on, they are stored with pseudonyms, wherever the row comes from.
	Masked []string
	// Secret names the columns of bytes that a backup leaves empty.
	Secret []string
	// WipedFromCopy says that the rows are wiped from the copy of a store that is made
	// before an upgrade.
	WipedFromCopy bool
}

// MergeRule is a way to join the rows of two stores.
type MergeRule int

const (
	// LeaveOut leaves out all rows that arrive. It is the default.
	LeaveOut MergeRule = iota
	// AddMissing takes a row whose key is free.
	AddMissing
	// FollowAgent takes a row from the side that saw the row's agent last.
	FollowAgent
	// ThreeWay takes a record that changed on one side only, and refuses one that
	// changed on both.
	ThreeWay
	// AddHistory takes the history of a checkout's context, if the checkout has none here.
	AddHistory
	// Append puts what is new after the history that is here.
	Append
	// Recompute works the rows out from other tables.
	Recompute
)

// Table holds the rules for one table of the store.
type Table struct {
	// Owner is the folder of the one package that runs SQL on the table. Others call
	// its functions, or join to a subquery that it exports as a constant whose name
	// ends in SQL. A test in internal/testenv/deptest checks that.
	Owner  string
	Policy TablePolicy
}

// Tables yields every table with its name.
func Tables() iter.Seq2[string, Table] { return maps.All(tables()) }

// PolicyOf returns a table's policy, and whether the table has been given one.
func PolicyOf(name string) (TablePolicy, bool) {
	table, classified := tables()[name]
	return table.Policy, classified
}

// TablesWhere returns the sorted names of the tables whose policy matches.
func TablesWhere(matches func(TablePolicy) bool) []string {
	var names []string
	for name, table := range tables() {
		if matches(table.Policy) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// tables has a row for every table, and a test fails on a table that has none.
var tables = sync.OnceValue(func() map[string]Table {
	// The tables of the bus are in backups, and on a hub.
	bus := func(merge MergeRule, masked ...string) TablePolicy {
		return TablePolicy{Exported: true, OnHub: true, Merge: merge, Masked: masked}
	}
	live := func(masked ...string) TablePolicy {
		return TablePolicy{Exported: true, OnHub: true, Merge: FollowAgent, Ephemeral: true, Masked: masked}
	}
	masking := TablePolicy{Exported: true, OnHub: true, Merge: ThreeWay, Secret: []string{"secret"}}

	// These are in a machine's backups, and never on a hub.
	machine := TablePolicy{Exported: true, Merge: AddMissing}
	history := TablePolicy{Exported: true, Merge: AddHistory}
	// A grant lets something run on one machine, so no import may bring one.
	grant := TablePolicy{Exported: true}

	// These never leave their store.
	private := TablePolicy{}
	// An old activity log can hold credentials.
	shredded := TablePolicy{WipedFromCopy: true}

	return map[string]Table{
		"agents":           {"internal/bus/identity", bus(ThreeWay)},
		"aliases":          {"internal/bus/identity", bus(FollowAgent)},
		"sessions":         {"internal/bus/identity", bus(FollowAgent)},
		"archived_members": {"internal/bus/messaging", bus(FollowAgent)},
		"wakes":            {"internal/bus/wakelimit", bus(FollowAgent)},
		"transports":       {"internal/bus/roster", live()},
		"baselines":        {"internal/bus/roster", live()},
		"limits":           {"internal/bus/limits", live("detail")},
		"troubles":         {"internal/bus/incidents", live()},
		"replies":          {"internal/bus/identity", bus(AddMissing)},
		"imported":         {"internal/bus/messaging", bus(AddMissing)},

		"events":            {"internal/bus/audit", bus(Append, "detail")},
		"messages":          {"internal/bus/messaging", bus(Append, "text", "detail")},
		"archived_messages": {"internal/bus/messaging", bus(Append, "text", "detail")},
		"erased_messages":   {"internal/bus/messaging", bus(Append)},
		"cursors":           {"internal/bus/messaging", bus(Append)},
		"spans":             {"internal/bus/messaging", bus(Append)},
		"pushes":            {"internal/bus/messaging", bus(Append)},
		"archived_unread":   {"internal/bus/messaging", bus(Append)},
		"archived_handouts": {"internal/bus/messaging", bus(Append)},
		"streams":           {"internal/bus/messaging", bus(Recompute)},

		"rooms":               {"internal/bus/messaging", bus(ThreeWay, "topic", "motd")},
		"tasks":               {"internal/bus/tasks", bus(ThreeWay, "title", "note")},
		"task_bodies":         {"internal/bus/tasks", bus(ThreeWay, "description", "payload", "context", "result")},
		"task_work":           {"internal/bus/tasks", bus(ThreeWay, "check_reason", "check_output", "landing_reason")},
		"task_dependencies":   {"internal/bus/tasks", bus(ThreeWay)},
		"approvals":           {"internal/bus/approvals", bus(ThreeWay, "reason", "comments", "decision_comments")},
		"notes":               {"internal/bus/notes", bus(ThreeWay, "text")},
		"reservations":        {"internal/bus/reservations", bus(ThreeWay, "reason")},
		"strict_reservations": {"internal/bus/reservations", bus(ThreeWay)},
		"pauses":              {"internal/bus/identity", bus(ThreeWay)},
		"wake_budgets":        {"internal/bus/wakelimit", bus(ThreeWay)},
		"masking":             {"internal/bus/mask", masking},

		"task_holds":      {"internal/bus/tasks", bus(AddMissing)},
		"usage_accounts":  {"internal/bus/usage", bus(AddMissing)},
		"usage_readers":   {"internal/bus/usage", bus(AddMissing)},
		"usage_responses": {"internal/bus/usage", bus(Append)},
		"usage_gaps":      {"internal/bus/usage", bus(Append, "reason")},
		"usage_hours":     {"internal/bus/usage", bus(Recompute)},

		"context_sources":   {"agentcontext", machine},
		"context_snapshots": {"internal/context/history", history},
		"context_rows":      {"internal/context/history", history},
		"context_blobs":     {"internal/context/history", history},
		"context_refs":      {"internal/context/history", history},
		"server_calls":      {"mcpbridge/servers", machine},

		"trust":           {"internal/host/trust", grant},
		"server_tools":    {"mcpbridge/servers", grant},
		"server_accepted": {"mcpbridge/servers", grant},
		"panes":           {"internal/delivery/tmuxpush", grant},
		"fleet_agents":    {"internal/fleet/local", grant},

		"context_sources_removed": {"agentcontext", private},
		"open_work":               {"internal/fleet/work", private},
		"instructions_seen":       {"internal/fleet/instructions", private},
		"landings":                {"internal/fleet/landing", private},
		"conflicts":               {"internal/fleet/conflicts", private},
		"local_activity":          {"internal/bus/activity", shredded},
		"local_notes":             {"internal/bus/notes", private},
		"local_seats":             {"internal/delivery/hooks", private},
		"local_transcripts":       {"internal/fleet/meter", private},
		"link":                    {"internal/hub/link", private},
		"horizon":                 {"internal/bus/audit", private},
		"link_marks":              {"internal/hub/link", private},
		"jobs":                    {"internal/store/jobs", private},
		"job_steps":               {"internal/store/jobs", private},
		"wipes":                   {"internal/bus/erase", private},
		"import_runs":             {"internal/bus/messaging", private},
		"search_index":            {"internal/bus/messaging", private},
		"search_marks":            {"internal/bus/messaging", private},
		"hub_checkouts":           {"internal/hub/checkouts", private},
		"hub_identity":            {"internal/hub", private},
		"hub_people":              {"internal/hub/auth", private},
		"hub_replicas":            {"internal/hub/replicas", private},
		"hub_tokens":              {"internal/hub/auth", private},
		"workspaces":              {"internal/store", private},
		"migrations":              {"internal/store", private},
	}
})
