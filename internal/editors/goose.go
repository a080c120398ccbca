package editors

import (
	"time"

	"github.com/agentcoord/coord/internal/editors/toolrules"
)

var goose = Editor{
	Name:        "goose",
	Title:       "goose",
	Programs:    []string{"goose"},
	ClientNames: []string{"goose"},
	Dir:         UserPath{Var: xdgConfigHome, Base: ".config", Rest: "goose"},
	TrustHint:   "start a new session; it asks nothing",

	Servers: Location{
		User: []UserPath{{Var: xdgConfigHome, Base: ".config", Rest: "goose/config.yaml"}},
	},
	Entry: EntryShape{Type: "stdio", Command: "cmd", Args: "args", Env: "envs", Labelled: true},
	Config: ConfigFormat{
		Syntax:             YAML,
		StateFiles:         FilePatterns{"*"},
		Table:              "extensions",
		BuiltinTypes:       []string{"builtin", "platform", "frontend", "inline_python"},
		PrivatePlaceholder: "$${",
		Timeout:            TimeoutSetting{Key: "timeout", Unit: time.Second, Default: 5 * time.Minute, BoundsStartup: true},
	},
	Rules: Location{
		User: []UserPath{{Var: xdgConfigHome, Base: ".config", Rest: "goose/permission.yaml"}},
	},
	RuleFormat: toolrules.Format{Read: readGooseRules},

	HookFile: Location{
		User:    []UserPath{{Base: ".agents", Rest: "plugins/coord/hooks/hooks.json"}},
		Project: []string{".agents/plugins/coord/hooks/hooks.json"},
	},
	HookLayout: GroupedPlugin,
	Hooks: []Hook{
		{Event: "SessionStart", Kind: Start},
		{Event: "UserPromptSubmit", Kind: Prompt},
		{Event: "PreToolUse", Kind: BeforeTool, Matcher: "write|edit"},
		{Event: "PostToolUse", Kind: AfterTool},
		{Event: "Stop", Kind: Stop, Channel: AsUser},
		{Event: "SessionEnd", Kind: End},
	},
	tools: toolNames{
		edit:          []string{"write", "edit"},
		builtinPrefix: "developer__",
		coordPrefix:   "coord__",
	},
	replies: replyFormat{
		deny:        func(_, reason string) hookOutput { return hookOutput{Decision: "block", Reason: reason} },
		omitsNotice: true,
	},

	Context: gooseContext,
}

func readGooseRules(r *toolrules.Reader) {
	r.AddList(toolrules.Deny, "user", "never_allow")
	r.AddList(toolrules.Ask, "user", "ask_before")
}
