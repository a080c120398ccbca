package editors

import "github.com/agentcoord/coord/internal/editors/toolrules"

// Editor holds all that coord knows of one editor. A field that does not apply
// to it stays at its zero value.
type Editor struct {
	// Name is the word in `coord hook NAME` and `--client NAME`.
	Name string
	// Title is what its maker calls it.
	Title string
	// Programs are its executables, the usual one first.
	Programs []string
	// ClientNames are how the clientInfo.name of its MCP client begins, in lower case.
	ClientNames []string
	// Dir is the folder whose presence shows that the editor is in use.
	Dir UserPath
	// TrustHint tells the user what the editor needs before it runs coord.
	TrustHint string

	// ShellVariable is a variable that it sets for the commands that its agent runs.
	ShellVariable string
	// ProcessVariable is one that gives those commands the id of its process.
	ProcessVariable string
	// ProjectDirVariable is one that gives its hooks the folder in which it started.
	// It is needed where the folder in an event follows the agent's shell.
	// Package hookrelay has to pass it on.
	ProjectDirVariable string
	// OtherVariables are the remaining ones that belong to one of its sessions.
	OtherVariables []string
	// SharedProcessArgument is set if its conversations share a background process,
	// which gives each of them the environment of the first. It is the argument
	// by which that process can be told.
	SharedProcessArgument string
	// ownProcessFlags is behind [Editor.OwnProcessFlags].
	ownProcessFlags func(coordProgram string) []string
	// RunsInFleet says that the fleet may pick it for a role that has no command.
	RunsInFleet bool

	// Servers is where `coord init` lists coord among its MCP servers.
	Servers Location
	// Entry is how `coord init` spells that entry.
	Entry EntryShape
	// Config is how its lists of servers are read.
	Config ConfigFormat
	// Rules are the other files that can restrict a server or its tools. All of
	// them count, and a file's name may be "*" and an extension.
	Rules Location
	// ManagedRules are such files of an administrator, by their absolute paths.
	ManagedRules []string
	// RuleFormat is how the rules in those files, and beside its servers, are read.
	RuleFormat toolrules.Format

	// HookFile is where it lists hooks, in the shape HookLayout.
	HookFile   Location
	HookLayout HookLayout
	// HookScript returns the text of a [Script] that runs argv as its hook.
	HookScript func(argv []string) string
	// Hooks are the events that coord listens to.
	Hooks []Hook
	// StartsLate says that its first hook comes only with the first prompt.
	StartsLate bool
	// borrowsHooks is set if it also runs the hooks that were set up for another editor.
	borrowsHooks borrowedHooks
	// tools are the names of its tools, as its hooks give them.
	tools toolNames
	// replies is how a hook answers it.
	replies replyFormat

	// WakeRoute is its published route for starting a turn while it is idle.
	WakeRoute Route
	// WaitingHook describes the route of that name.
	WaitingHook WaitingHookFormat
	// QueueArgs is for the route [Queue]. It returns the arguments with which the
	// editor's program adds a user's message to a conversation.
	QueueArgs func(conversation, line string) []string
	// IsOwnPrompt, if set, reports whether it has made a prompt up itself, which no person has typed.
	IsOwnPrompt func(prompt string) bool

	// Resume is how it goes on with an earlier conversation.
	Resume ResumeFormat
	// Failures is how it shows an error of its model's API.
	Failures FailureFormat
	// Usage is how the counts of tokens are read from its transcripts.
	Usage UsageFormat

	// Context says which instructions, skills and the like it loads.
	Context ContextRules
}

// OwnProcessVariable is set for the bridge of an editor that was started with its
// [Editor.OwnProcessFlags] flags, whose environment is therefore the session's own.
const OwnProcessVariable = "COORD_OWN_PROCESS"

// OwnProcessFlags returns the flags that give a session's bridge and hooks the
// environment that the session was started with. Most editors need none.
func (e *Editor) OwnProcessFlags(coordProgram string) []string {
	if e.ownProcessFlags == nil {
		return nil
	}
	return e.ownProcessFlags(coordProgram)
}
