package editors

import (
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/editors/toolrules"
)

var claude = Editor{
	Name:        "claude",
	Title:       "Claude Code",
	Programs:    []string{"claude"},
	ClientNames: []string{"claude-code"},
	Dir:         UserPath{Var: "CLAUDE_CONFIG_DIR", Base: ".claude"},
	TrustHint:   `restart it and trust the folder; accept the server "coord" if it asks`,

	ShellVariable:      "CLAUDECODE",
	ProcessVariable:    "CLAUDE_PID",
	ProjectDirVariable: "CLAUDE_PROJECT_DIR",
	OtherVariables:     []string{"CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID"},
	RunsInFleet:        true,

	Servers: Location{
		User:    []UserPath{{Var: "CLAUDE_CONFIG_DIR", Rest: ".claude.json"}},
		Project: []string{".mcp.json"},
	},
	Entry: EntryShape{Type: "stdio", Command: "command", Args: "args", Env: "env"},
	// As the first editor with JSON, it also gets every JSON file of unknown origin.
	Config: ConfigFormat{
		Strict: StrictJSON{
			Files:   FilePatterns{".mcp.json", ".claude.json"},
			Warning: "Claude Code ignores this file: it takes no comments or trailing commas",
		},
		StateFiles:       FilePatterns{".claude.json"},
		Signature:        `"mcpServers"`,
		Table:            "mcpServers",
		MistakenTable:    "servers",
		LoginRedirect:    "http://localhost/callback",
		TableIsOptional:  true, // Plugins leave it out.
		PerCheckoutFiles: FilePatterns{".claude.json"},
		PerCheckoutKeys:  claudeDisabledKeys,
		RuleKeys:         []string{"permissions", "hooks", "deniedMcpServers"},
		Placeholders:     ShellBraces,
		// A timeout under a second was written for an editor that counts seconds,
		// and would fail every call.
		Timeout: TimeoutSetting{Key: "timeout", Unit: time.Millisecond, Minimum: time.Second},
	},
	Rules: Location{
		User:    []UserPath{{Var: "CLAUDE_CONFIG_DIR", Base: ".claude", Rest: "settings.json"}},
		Project: []string{".claude/settings.json", ".claude/settings.local.json"},
	},
	ManagedRules: []string{
		"/etc/claude-code/managed-settings.json",
		"/Library/Application Support/ClaudeCode/managed-settings.json",
	},
	RuleFormat: toolrules.Format{
		Read:      readClaudeRules,
		ToolNames: func(server, tool string) []string { return []string{"mcp__" + server + "__" + tool} },
	},

	HookFile: Location{
		User:    []UserPath{{Var: "CLAUDE_CONFIG_DIR", Base: ".claude", Rest: "settings.json"}},
		Project: []string{".claude/settings.json"},
	},
	Hooks: []Hook{
		{Event: "SessionStart", Kind: Start, Channel: AsContext, Waits: true},
		{Event: "UserPromptSubmit", Kind: Prompt, Channel: AsContext},
		{Event: "PreToolUse", Kind: BeforeTool, Channel: AsContext, Matcher: "Bash|Edit|Write|MultiEdit|NotebookEdit|mcp__coord__.*"},
		{Event: "PostToolUse", Kind: AfterTool, Channel: AsContext},
		{Event: "PostToolUseFailure", Kind: AfterTool, Channel: AsContext},
		{Event: "PermissionRequest", Kind: Waiting},
		{Event: "Notification", Kind: Waiting, Matcher: "permission_prompt|elicitation_dialog|idle_prompt"},
		{Event: "Stop", Kind: Stop, Channel: AsContext, Waits: true},
		{Event: "StopFailure", Kind: Idle, Fails: true, Waits: true}, // It comes in place of Stop after an error of the API.
		{Event: "SessionEnd", Kind: End},
	},
	tools: toolNames{
		edit:        []string{"write", "edit", "multiedit", "notebookedit"},
		lookup:      []string{"read", "glob", "grep", "ls", "agent", "task"},
		coordPrefix: "mcp__coord__",
		muteBefore:  "Bash",
	},

	IsOwnPrompt: isClaudesOwnPrompt,
	WakeRoute:   WaitingHook,
	WaitingHook: WaitingHookFormat{
		BackgroundKey:    "asyncRewake",
		runsInBackground: claudeIsInteractive,
		wakeStatus:       2,
	},

	Resume: ResumeFormat{
		Argument: "--resume",
		Folder:   UserPath{Var: "CLAUDE_CONFIG_DIR", Base: ".claude"},
		choosers: []string{"--resume", "-r", "--session-id", "--from-pr", "--teleport"},
		switches: []string{"--continue", "-c", "--fork-session"},
	},
	Failures: claudeFailures,
	Usage:    claudeUsage,

	Context: claudeContext,
}

// claudeIsInteractive is false under `claude -p`, which waits for every hook.
func claudeIsInteractive(getenv func(string) string) bool {
	return getenv("CLAUDE_CODE_ENTRYPOINT") == "cli" && getenv("CLAUDE_CODE_SESSION_ATTENDED") != "0"
}

// claudeDisabledKeys list servers that are off, for all projects or for one.
var claudeDisabledKeys = []string{"disabledMcpjsonServers", "disabledMcpServers"}

func readClaudeRules(r *toolrules.Reader) {
	r.AddPermissions(claudeToolPattern)
	r.AddHookMatchers("PreToolUse")
	for _, key := range claudeDisabledKeys {
		r.DisableServers(key, slices.Concat(r.Strings(key), r.Strings("projects", r.Checkout, key)))
	}
	for _, item := range r.List("deniedMcpServers") {
		r.DisableServers("deniedMcpServers", toolrules.Strings(item, "serverName"))
	}
}

// claudeToolPattern reads the permissions mcp__SERVER and mcp__SERVER__TOOL.
func claudeToolPattern(permission string) string {
	permission, _, _ = strings.Cut(permission, "(")
	rest, isMCP := strings.CutPrefix(permission, "mcp__")
	switch {
	case !isMCP:
		return ""
	case strings.Contains(rest, "__"):
		return permission
	}
	return permission + "__*"
}

// isClaudesOwnPrompt knows the prompts with which it goes on after a usage limit, and after a
// background command such as "coord wait".
func isClaudesOwnPrompt(prompt string) bool {
	return strings.Contains(prompt, "usage limit has reset. Continue") ||
		strings.HasPrefix(strings.TrimSpace(prompt), "<task-notification>")
}
