package editors

import (
	"strconv"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/editors/toolrules"
)

var codex = Editor{
	Name:        "codex",
	Title:       "Codex",
	Programs:    []string{"codex"},
	ClientNames: []string{"codex"},
	Dir:         UserPath{Var: "CODEX_HOME", Base: ".codex"},
	TrustHint:   "start `codex`, trust the folder and approve coord's hooks; until then `codex exec` skips them silently",

	OtherVariables:        []string{"CODEX_THREAD_ID"},
	SharedProcessArgument: "app-server",
	ownProcessFlags:       codexOwnProcessFlags,
	RunsInFleet:           true,

	Servers: Location{
		User:    []UserPath{{Var: "CODEX_HOME", Base: ".codex", Rest: "config.toml"}},
		Project: []string{".codex/config.toml"},
	},
	Entry: EntryShape{Command: "command", Args: "args", Env: "env", Forward: "env_vars"},
	Config: ConfigFormat{
		Syntax:        TOML,
		StateFiles:    FilePatterns{"*"},
		Signature:     "[mcp_servers",
		Table:         "mcp_servers",
		MistakenTable: "mcpServers",
		Timeout:       TimeoutSetting{Key: "tool_timeout_sec", Unit: time.Second, Default: 5 * time.Minute},
	},
	Rules: codexHookFile,
	RuleFormat: toolrules.Format{
		Read:      readCodexRules,
		ToolNames: func(server, tool string) []string { return []string{"mcp__" + server + "__" + tool} },
	},

	HookFile: codexHookFile,
	// Codex approves a hook by its text and position, so a change here makes its
	// users review them again.
	Hooks: []Hook{
		{Event: "SessionStart", Kind: Start, Channel: AsContext},
		{Event: "UserPromptSubmit", Kind: Prompt, Channel: AsContext},
		{Event: "PreToolUse", Kind: BeforeTool, Channel: AsContext, Matcher: "apply_patch|Bash"},
		{Event: "PostToolUse", Kind: AfterTool, Channel: AsContext},
		{Event: "PermissionRequest", Kind: Waiting},
		{Event: "Stop", Kind: Stop, Channel: AsContext},
		{Event: "Interrupt", Kind: Idle},
		{Event: "SessionEnd", Kind: End},
	},
	StartsLate: true,
	tools: toolNames{
		patch:       []string{"apply_patch"},
		coordPrefix: "mcp__coord__",
	},

	WakeRoute: Queue,
	QueueArgs: codexQueueArgs,

	Resume: ResumeFormat{
		Argument:      "resume",
		Folder:        UserPath{Var: "CODEX_HOME", Base: ".codex"},
		choosers:      []string{"resume", "fork"},
		switches:      []string{"--last", "--all"},
		otherCommands: []string{"exec", "e", "review", "agents"},
		nameFlags:     []string{"--profile", "-p", "--model", "-m", "--cd", "-C", "--add-dir", "--enable", "--disable"},
	},
	Failures: codexFailures,
	Usage:    codexUsage,

	Context: codexContext,
}

var codexHookFile = Location{
	User:    []UserPath{{Var: "CODEX_HOME", Base: ".codex", Rest: "hooks.json"}},
	Project: []string{".codex/hooks.json"},
}

// codexQueueArgs returns the arguments with which Codex adds a user's message to a thread.
func codexQueueArgs(conversation, line string) []string {
	return []string{"queue", "--thread=" + conversation, "--message=" + line}
}

// codexOwnProcessFlags keeps a session out of the shared background process, and
// names the variables that its bridge needs, since Codex passes a server only few.
// Codex rejects an override without a command, even if the project's settings have one.
func codexOwnProcessFlags(coordProgram string) []string {
	return []string{
		"--no-daemon",
		"--config", "mcp_servers.coord.command=" + strconv.Quote(coordProgram),
		"--config", `mcp_servers.coord.env_vars=["COORD_AGENT","COORD_HOME","COORD_TOOLS","COORD_WORKSPACE","TMUX","TMUX_PANE"]`,
		"--config", "mcp_servers.coord.env." + OwnProcessVariable + `="1"`,
	}
}

// readCodexRules reads hooks and approval modes. A tool's own mode outranks its server's.
func readCodexRules(r *toolrules.Reader) {
	r.AddHookMatchers("PreToolUse")

	var rules []toolrules.Rule
	addMode := func(pattern string, keys ...string) {
		rule := toolrules.Rule{Setting: strings.Join(keys, "."), Pattern: pattern, Verdict: toolrules.Ask}
		switch r.Get(keys...) {
		case nil, "auto":
			return
		case "approve":
			rule.Verdict = toolrules.Allow
		}
		rules = append(rules, rule)
	}
	for _, server := range r.Keys("mcp_servers") {
		addMode("mcp__"+server+"__*", "mcp_servers", server, "default_tools_approval_mode")
		for _, tool := range r.Keys("mcp_servers", server, "tools") {
			addMode("mcp__"+server+"__"+tool, "mcp_servers", server, "tools", tool, "approval_mode")
		}
	}
	r.AddPolicy(rules)
}
