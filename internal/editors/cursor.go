package editors

import (
	"strings"

	"github.com/agentcoord/coord/internal/editors/toolrules"
)

var cursor = Editor{
	Name:        "cursor",
	Title:       "Cursor",
	Programs:    []string{"cursor-agent", "cursor"},
	ClientNames: []string{"cursor"},
	Dir:         UserPath{Base: ".cursor"},
	TrustHint:   "enable \"coord\" in its MCP settings, or run `agent mcp enable coord`",

	ShellVariable: "CURSOR_AGENT",

	Servers: Location{
		User:    []UserPath{{Base: ".cursor", Rest: "mcp.json"}},
		Project: []string{".cursor/mcp.json"},
	},
	Entry: EntryShape{Command: "command", Args: "args", Env: "env", StartsInHome: true, Folder: "${workspaceFolder}"},
	Config: ConfigFormat{
		Files:              FilePatterns{".cursor/mcp.json"},
		Table:              "mcpServers",
		MistakenTable:      "servers",
		TableIsOptional:    true,
		RuleKeys:           []string{"permissions"},
		Placeholders:       WorkspaceVariables,
		PrivatePlaceholder: "${/}",
		LoginRedirect:      "http://localhost:8787/callback",
	},
	Rules: Location{
		User:    []UserPath{{Base: ".cursor", Rest: "cli-config.json"}},
		Project: []string{".cursor/cli.json"},
	},
	RuleFormat: toolrules.Format{
		Read: func(r *toolrules.Reader) { r.AddPermissions(cursorToolPattern) },
	},

	HookFile: Location{
		User:    []UserPath{{Base: ".cursor", Rest: "hooks.json"}},
		Project: []string{".cursor/hooks.json"},
	},
	HookLayout: Flat,
	Hooks: []Hook{
		{Event: "sessionStart", Kind: Start, Channel: AsContext},
		{Event: "beforeSubmitPrompt", Kind: Prompt},
		{Event: "preToolUse", Kind: BeforeTool, Matcher: "Write|Delete"},
		{Event: "postToolUse", Kind: AfterTool, Channel: AsContext},
		{Event: "stop", Kind: Stop, Channel: AsUser},
		{Event: "sessionEnd", Kind: End},
	},
	borrowsHooks: borrowedHooks{
		from:       &claude,
		isOwnInput: func(in *hookInput) bool { return in.Conversation != "" },
	},
	tools: toolNames{edit: []string{"write", "delete"}},
	replies: replyFormat{
		addContext:   func(_, text string) hookOutput { return hookOutput{Context: text} },
		deny:         func(_, reason string) hookOutput { return hookOutput{Permission: "deny", AgentMessage: reason} },
		continueTurn: func(_, reason string) hookOutput { return hookOutput{Followup: reason} },
		omitsNotice:  true,
	},

	Context: cursorContext,
}

// cursorToolPattern reads the permissions Mcp(SERVER) and Mcp(SERVER:TOOL).
func cursorToolPattern(permission string) string {
	rest, isMCP := strings.CutPrefix(permission, "Mcp(")
	parts := strings.FieldsFunc(rest, func(c rune) bool { return strings.ContainsRune(":, )", c) })
	switch {
	case !isMCP || len(parts) == 0:
		return ""
	case len(parts) == 1:
		return parts[0] + "__*"
	}
	return parts[0] + "__" + parts[1]
}
