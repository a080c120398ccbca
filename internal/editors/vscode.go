package editors

var vscode = Editor{
	Name:        "vscode",
	Title:       "VS Code",
	Programs:    []string{"code"},
	ClientNames: []string{"visual studio code"},
	Dir:         UserPath{Var: xdgConfigHome, Base: ".config", MacBase: "Library/Application Support", Rest: "Code/User"},
	TrustHint:   `trust the workspace, then the server "coord" when it first starts`,

	Servers: Location{
		User: []UserPath{
			{Var: xdgConfigHome, Base: ".config", MacBase: "Library/Application Support", Rest: "Code/User/mcp.json"},
		},
		Project: []string{".vscode/mcp.json"},
	},
	Entry: EntryShape{Type: "stdio", Command: "command", Args: "args", Env: "env", StartsInHome: true},
	Config: ConfigFormat{
		Files:              FilePatterns{".vscode/mcp.json", "user/mcp.json"},
		Table:              "servers",
		MistakenTable:      "mcpServers",
		Placeholders:       WorkspaceVariables,
		PrivatePlaceholder: "$${", // It has many more variables than coord knows.
		LoginRedirect:      "http://127.0.0.1:33418/",
	},

	HookFile: Location{
		User:    []UserPath{{Base: ".copilot", Rest: "hooks/coord.json"}},
		Project: []string{".github/hooks/coord.json"},
	},
	HookLayout: Flat,
	Hooks: []Hook{
		{Event: "SessionStart", Kind: Start, Channel: AsContext},
		{Event: "UserPromptSubmit", Kind: Prompt},
		{Event: "PreToolUse", Kind: BeforeTool, Channel: AsContext},
		{Event: "PostToolUse", Kind: AfterTool, Channel: AsContext},
		{Event: "Stop", Kind: Stop, Channel: AsContext},
	},
	borrowsHooks: borrowedHooks{
		from:       &claude,
		isOwnInput: func(in *hookInput) bool { return in.CamelEvent != "" || in.Timestamp != nil },
	},
	tools: toolNames{
		edit: []string{
			"editfiles", "create_file", "replace_string_in_file", "multi_replace_string_in_file",
			"insert_edit_into_file", "edit_notebook_file",
		},
		lookup: []string{"read_file", "file_search", "grep_search"},
		patch:  []string{"apply_patch"},
	},
	replies: replyFormat{
		continueTurn: func(event, reason string) hookOutput {
			return hookOutput{Specific: eventOutput{Event: event, Decision: "block", Reason: reason}}
		},
	},

	Context: vscodeContext,
}
