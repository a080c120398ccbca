package editors

import (
	_ "embed" // for the plugin
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/editors/toolrules"
)

var opencode = Editor{
	Name:        "opencode",
	Title:       "opencode",
	Programs:    []string{"opencode"},
	ClientNames: []string{"opencode"},
	Dir:         UserPath{Var: xdgConfigHome, Base: ".config", Rest: "opencode"},
	TrustHint:   "restart it; it asks nothing",

	ShellVariable:   "OPENCODE",
	ProcessVariable: "OPENCODE_PID",
	RunsInFleet:     true,

	Servers: Location{
		User: []UserPath{
			{Var: xdgConfigHome, Base: ".config", Rest: "opencode/opencode.jsonc"},
			{Var: xdgConfigHome, Base: ".config", Rest: "opencode/opencode.json"},
		},
		Project: []string{"opencode.json", "opencode.jsonc"},
	},
	Entry: EntryShape{Type: "local", Command: "command", Env: "environment"},
	Config: ConfigFormat{
		Files:              FilePatterns{"opencode.json", "opencode.jsonc", "opencode/*"},
		AnyName:            true, // OPENCODE_CONFIG can name any file.
		Table:              "mcp",
		InnerTable:         "servers",
		MistakenTable:      "mcpServers",
		RuleKeys:           []string{"tools", "permission", "agent"},
		HasSwitches:        true,
		Placeholders:       EnvBraces | FileBraces,
		PrivatePlaceholder: "{file:",
		Timeout:            TimeoutSetting{Key: "timeout", Unit: time.Millisecond, Default: time.Minute, BoundsStartup: true, ResetByProgress: true},
		LoginRedirect:      "http://127.0.0.1:19876/mcp/oauth/callback",
	},
	RuleFormat: toolrules.Format{
		Read:            readOpencodeRules,
		ToolNames:       func(server, tool string) []string { return []string{server + "_" + tool} },
		AllowsByDefault: true,
	},

	HookFile: Location{
		User:    []UserPath{{Var: xdgConfigHome, Base: ".config", Rest: "opencode/plugins/coord.js"}},
		Project: []string{".opencode/plugins/coord.js"},
	},
	HookLayout: Script,
	HookScript: opencodePlugin,
	// opencode has no hooks of its own. These are the events that coord's plugin sends.
	Hooks: []Hook{
		{Event: "SessionStart", Kind: Start, Channel: AsContext},
		{Event: "UserPromptSubmit", Kind: Prompt, Channel: AsContext},
		{Event: "PreToolUse", Kind: BeforeTool},
		{Event: "PostToolUse", Kind: AfterTool, Channel: AsContext},
		{Event: "PermissionRequest", Kind: Waiting},
		{Event: "Stop", Kind: Stop, Channel: AsUser, Waits: true},
		{Event: "Interrupt", Kind: Idle},
		{Event: "StopFailure", Kind: Idle, Fails: true},
		{Event: "RetryWait", Kind: Retrying, Fails: true},
		{Event: "Retry", Kind: Retrying},
		{Event: "SessionEnd", Kind: End},
	},
	StartsLate: true,
	tools: toolNames{
		edit:        []string{"write", "edit", "multiedit"},
		patch:       []string{"apply_patch", "patch"},
		lookup:      []string{"read", "glob", "grep", "list", "task"},
		coordPrefix: "coord_",
	},

	WakeRoute: WaitingHook,

	Resume: ResumeFormat{
		Argument:      "--session",
		Folder:        UserPath{Var: "XDG_DATA_HOME", Base: ".local/share", Rest: "opencode"},
		choosers:      []string{"--session", "-s"},
		switches:      []string{"--continue", "-c", "--fork"},
		otherCommands: []string{"run", "attach", "pr", "serve", "web"},
		nameFlags:     []string{"--agent", "--model", "-m", "--prompt"},
	},
	Failures: opencodeFailures,
	Usage:    opencodeUsage,

	Context: opencodeContext,
}

//go:embed opencode/plugin.js
var opencodePluginSource string

// opencodePlugin returns the module that makes opencode run argv as its hook.
func opencodePlugin(argv []string) string {
	list, _ := json.Marshal(argv) //nolint:errchkjson // Strings always encode.
	return strings.Replace(opencodePluginSource, `["coord", "hook", "opencode"]`, string(list), 1)
}

// readOpencodeRules reads the rules for all agents, and then each agent's on top of those.
func readOpencodeRules(r *toolrules.Reader) {
	common := slices.Concat(opencodeRulesAt(r, "tools"), opencodeRulesAt(r, "permission"))
	for _, agent := range r.Keys("agent") {
		tools := opencodeRulesAt(r, "agent", agent, "tools")
		permissions := opencodeRulesAt(r, "agent", agent, "permission")
		if len(tools)+len(permissions) > 0 {
			r.AddPolicy(slices.Concat(common, tools, permissions))
		}
		if r.OverLimit() {
			return
		}
	}
	r.AddPolicy(common)
}

// opencodeRulesAt reads a table from patterns to verdicts, in the order in which it is written.
func opencodeRulesAt(r *toolrules.Reader, keys ...string) []toolrules.Rule {
	table, _ := r.Get(keys...).(map[string]any)
	if len(table) == 0 {
		return nil
	}
	var rules []toolrules.Rule
	for _, pattern := range r.KeysInOrder(keys) {
		rules = append(rules, toolrules.Rule{
			Setting: toolrules.DescribeItem(pattern, keys...),
			Pattern: pattern,
			Verdict: opencodeVerdict(table[pattern]),
		})
	}
	return rules
}

// opencodeVerdict reads the value of a rule. Of a table that goes by a call's
// input, it takes the strictest.
func opencodeVerdict(value any) toolrules.Verdict {
	if byInput, ok := value.(map[string]any); ok {
		strictest := toolrules.Allow
		for _, value := range byInput {
			strictest = max(strictest, opencodeVerdict(value))
		}
		return strictest
	}
	switch value {
	case true, "allow":
		return toolrules.Allow
	case "ask":
		return toolrules.Ask
	}
	return toolrules.Deny
}
