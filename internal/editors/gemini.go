package editors

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/editors/toolrules"
)

const (
	// geminiSubagentTool is the tool with which Gemini CLI runs a subagent.
	geminiSubagentTool = "invoke_agent"
	// geminiEnablementFile is what `gemini mcp disable` writes.
	geminiEnablementFile = "mcp-server-enablement.json"
)

var gemini = Editor{
	Name:        "gemini",
	Title:       "Gemini CLI",
	Programs:    []string{"gemini"},
	ClientNames: []string{"gemini-cli"},
	Dir:         UserPath{Var: "GEMINI_CLI_HOME", Rest: ".gemini"},
	TrustHint:   "restart it and trust the folder; in an untrusted one it runs neither servers nor hooks",

	ShellVariable: "GEMINI_CLI",
	RunsInFleet:   true,

	Servers: geminiSettings,
	Entry:   EntryShape{Command: "command", Args: "args", Env: "env", HidesSecrets: true},
	Config: ConfigFormat{
		Files: FilePatterns{".gemini/settings.json", "gemini-cli/*", geminiManifest},
		Strict: StrictJSON{
			Files:          FilePatterns{"*"},
			AllowsComments: true,
			Warning:        "Gemini CLI refuses this file: it takes no trailing commas",
		},
		Table:         "mcpServers",
		RuleKeys:      []string{"hooks", "mcp", "tools", "excludeTools"},
		Placeholders:  ShellBraces | BareDollar,
		Timeout:       TimeoutSetting{Key: "timeout", Unit: time.Millisecond, Default: 10 * time.Minute, BoundsStartup: true},
		LoginRedirect: "http://localhost/oauth/callback",
	},
	Rules: Location{
		User: []UserPath{
			{Var: "GEMINI_CLI_HOME", Rest: ".gemini/policies/*.toml"},
			{Var: "GEMINI_CLI_HOME", Rest: ".gemini/" + geminiEnablementFile},
		},
		Project: []string{".gemini/policies/*.toml"},
	},
	ManagedRules: []string{
		"/etc/gemini-cli/policies/*.toml",
		"/Library/Application Support/GeminiCli/policies/*.toml",
	},
	RuleFormat: toolrules.Format{
		Read: readGeminiRules,
		ToolNames: func(server, tool string) []string {
			return []string{"mcp_" + server + "_" + tool, server + "__" + tool}
		},
	},

	HookFile: geminiSettings,
	Hooks: []Hook{
		{Event: "SessionStart", Kind: Start, Channel: AsContext},
		{Event: "BeforeAgent", Kind: Prompt, Channel: AsContext},
		{Event: "BeforeTool", Kind: BeforeTool, Matcher: "write_file|replace|mcp_coord_.*|" + geminiSubagentTool},
		{Event: "AfterTool", Kind: AfterTool, Channel: AsContext},
		{Event: "Notification", Kind: Waiting},
		{Event: "AfterAgent", Kind: Stop, Channel: AsUser},
		{Event: "SessionEnd", Kind: End},
	},
	tools: toolNames{
		edit:        []string{"write_file", "replace"},
		lookup:      []string{"read_file", "glob", "grep_search", "search_file_content", "list_directory"},
		coordPrefix: "mcp_coord_",
		subagent:    geminiSubagentTool,
	},
	replies: replyFormat{
		deny: func(_, reason string) hookOutput { return hookOutput{Decision: "deny", Reason: reason} },
	},

	Resume: ResumeFormat{
		Argument: "--resume",
		Folder:   UserPath{Var: "GEMINI_CLI_HOME", Rest: ".gemini"},
		choosers: []string{"--resume", "-r", "--session-id", "--session-file"},
	},
	Failures: geminiFailures,
	Usage:    geminiUsage,

	Context: geminiContext,
}

var geminiSettings = Location{
	User:    []UserPath{{Var: "GEMINI_CLI_HOME", Rest: ".gemini/settings.json"}},
	Project: []string{".gemini/settings.json"},
}

// readGeminiRules reads its settings, a file of policies, or its enablement file.
func readGeminiRules(r *toolrules.Reader) {
	if strings.EqualFold(filepath.Base(r.Path), geminiEnablementFile) {
		for _, server := range r.Keys() {
			if r.Get(server, "enabled") == false {
				r.DisableServers(server+".enabled", []string{server})
			}
		}
		return
	}

	r.AddHookMatchers("BeforeTool")
	r.DisableServers("mcp.excluded", r.Strings("mcp", "excluded"))
	if names := r.Strings("mcp", "allowed"); len(names) > 0 {
		r.EnableOnlyServers("mcp.allowed", names)
	}
	r.AddList(toolrules.Deny, "tools", "exclude")
	r.AddList(toolrules.Deny, "excludeTools")
	for _, server := range r.Keys("mcpServers") {
		if r.Get("mcpServers", server, "trust") == true {
			r.Add(toolrules.Allow, server+"__*", "mcpServers."+server+".trust")
		}
	}
	for _, rule := range r.List("rule") {
		readGeminiPolicy(r, rule)
	}
}

// readGeminiPolicy reads one [[rule]]. Its conditions and its priority are left
// aside, so that a restriction holds wherever it might.
func readGeminiPolicy(r *toolrules.Reader, rule any) {
	verdict := toolrules.Allow
	switch toolrules.Lookup(rule, "decision") {
	case "deny":
		verdict = toolrules.Deny
	case "ask_user":
		verdict = toolrules.Ask
	}
	server, _ := toolrules.Lookup(rule, "mcpName").(string)
	tools := toolrules.Strings(rule, "toolName")
	if len(tools) == 0 {
		tools = []string{"*"}
	}
	for _, pattern := range tools {
		if server != "" {
			pattern = server + "__" + pattern
		}
		r.Add(verdict, pattern, fmt.Sprintf("the rule for %q", pattern))
	}
}
