package access

import (
	"sync"

	"github.com/agentcoord/coord/proto/errcode"
)

// command is the permission of what a command does by itself, to files and
// processes. The RPCs that it makes have their own.
type command struct {
	Action

	// flags lists the flags that change what the command does. The action of the
	// first one that is given replaces the command's own.
	flags []flag
}

type flag struct {
	name   string
	action Action
}

// LookupCommand returns the action that a command, such as "workspaces forget", amounts
// to. IsGiven reports whether one of its flags is on.
func LookupCommand(path string, isGiven func(flag string) bool) (Action, error) {
	row, ok := commands()[path]
	if !ok {
		return Action{}, errcode.Unsupported.Errorf("the command %q has no permission, so it is refused to everyone", path)
	}
	for _, f := range row.flags {
		if isGiven(f.name) {
			return f.action, nil
		}
	}
	return row.Action, nil
}

// commands has a row for every command that runs.
var commands = sync.OnceValue(func() map[string]command {
	harmless := Action{Level: WhilePaused}
	rows := map[string]command{
		"alerts default":     {Action: Action{PersonOnly, "choose the alert command"}},
		"alerts off":         {Action: Action{PersonOnly, "choose the alert command"}},
		"alerts set":         {Action: Action{PersonOnly, "choose the alert command"}},
		"alerts test":        {Action: Action{AnyAgent, "raise an alert"}},
		"context lint":       {harmless, []flag{{"dry-run", harmless}, {"fix", Action{AnyAgent, "mend the context"}}}},
		"context pin":        {Action: Action{AnyAgent, "pin the context"}},
		"doctor":             {harmless, []flag{{"fix", Action{AnyAgent, "rebuild the store"}}}},
		"fleet attach":       {Action: Action{AnyAgent, "open an agent's pane"}},
		"hub serve":          {Action: Action{AnyAgent, "run a hub"}},
		"hub token create":   {Action: Action{PersonOnly, "create a hub's tokens"}},
		"hub token revoke":   {Action: Action{PersonOnly, "revoke a hub's tokens"}},
		"import agent-coord": {Action: Action{AnyAgent, "import agents and messages"}},
		"init": {Action{AnyAgent, "wire editors"}, []flag{
			{"dry-run", harmless},
			{"undo", Action{PersonOnly, "take coord out of the editors"}},
		}},
		"reservations hook": {Action{AnyAgent, "change git's hooks"}, []flag{
			{"undo", Action{PersonOnly, "take the check of reservations out of git's hook"}},
		}},
		"workspaces forget": {Action: Action{PersonOnly, "delete a workspace"}},
		"workspaces join":   {Action: Action{PersonOnly, "move a repository to another workspace"}},
	}
	for _, path := range actsOnlyByRPC() {
		rows[path] = command{Action: harmless}
	}
	return rows
})

// actsOnlyByRPC lists the commands that change a workspace only through RPCs, if at all.
func actsOnlyByRPC() []string {
	return []string{
		"activity",
		"alerts",
		"approvals", "approvals request", "approvals show", "approvals wait",
		"approve",
		"attach",
		"audit",
		"conflicts",
		"context", "context add", "context cat", "context catch-up", "context check", "context diff", "context log", "context remove",
		"context resync", "context share", "context show", "context sources", "context unshare", "context watch",
		"daemon logs", "daemon run", "daemon status", "daemon stop",
		"demo", "demo editor",
		"detach",
		"export",
		"fleet", "fleet cancel", "fleet create", "fleet delete", "fleet diff", "fleet handover", "fleet history", "fleet list",
		"fleet log", "fleet projects", "fleet restart", "fleet roles", "fleet show", "fleet stop", "fleet supervise", "fleet sync",
		"fleet task", "fleet trust", "fleet untrust",
		"heartbeat",
		"hook",
		"hub diff", "hub link", "hub log", "hub login", "hub logout", "hub status", "hub token list", "hub unlink", "hub workspaces",
		"import",
		"join",
		"land",
		"leave",
		"masking",
		"mcp", // but see AdoptBus
		"message", "message erase",
		"notify",
		"pause",
		"prune",
		"read",
		"reject",
		"release",
		"rename",
		"report",
		"reservations", "reservations check", "reservations strict",
		"reserve",
		"resume",
		"rooms", "rooms join", "rooms leave", "rooms list", "rooms motd", "rooms topic",
		"search",
		"send",
		"servers", "servers call", "servers calls", "servers login", "servers logout", "servers tools",
		"servers trust", "servers untrust",
		"status",
		"tail",
		"task", "task cancel", "task claim", "task diff", "task done", "task fail", "task list", "task reassign",
		"task release", "task retry", "task send", "task send-back", "task show", "task update", "task wait",
		"transport",
		"ui",
		"usage",
		"version",
		"wait",
		"who",
		"whoami",
		"workspaces",
	}
}
