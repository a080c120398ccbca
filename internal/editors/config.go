package editors

import (
	"path"
	"path/filepath"
	"strings"
	"time"
)

// FolderVariable tells a bridge that was started in the home folder which folder its editor has open.
const FolderVariable = "COORD_EDITOR_FOLDER"

// EntryShape is how an editor spells an MCP server that it starts.
type EntryShape struct {
	// Type is the value of "type", if the editor wants one.
	Type string
	// Command, Args and Env are keys. With no Args, Command holds the whole argv.
	Command, Args, Env string
	// Labelled says that an entry repeats its name and must say that it is enabled.
	Labelled bool
	// Forward is set if a server gets few of the editor's variables. It is the key that names more.
	Forward string
	// HidesSecrets says that a server gets no variable that is named like a secret, unless Env has it.
	HidesSecrets bool
	// StartsInHome says that a server of the user's settings can be started in the home folder.
	// The bridge then asks the editor for its roots.
	StartsInHome bool
	// Folder, if set, is a placeholder for the open folder that the editor always fills in. An
	// entry in the user's settings passes it to the bridge in [FolderVariable].
	Folder string
}

// ConfigFormat describes the files in which an editor lists MCP servers, for
// package mcpconfig. The settings inside an entry are not here: people copy
// entries between editors, so mcpconfig reads every editor's spelling in all files.
type ConfigFormat struct {
	// Syntax is the language of the files.
	Syntax Syntax
	// Files tells them from the files of other editors with that syntax. A file
	// that no editor claims goes to the first editor that has its syntax.
	Files FilePatterns
	// AnyName says that such a file is its own after all if that has its Table, and not the other's.
	AnyName bool
	// Strict names the JSON files in which the editor takes less than JSONC.
	Strict StrictJSON
	// StateFiles are those to which the editor also writes its own state, so that
	// their bytes change while their servers do not.
	StateFiles FilePatterns
	// Signature is a text that shows a file of any name to be such a config.
	Signature string

	// Table is the top-level key that holds the servers by name.
	Table string
	// InnerTable is a key in Table that may hold servers too. With it, Table may also have
	// settings for all servers.
	InnerTable string
	// MistakenTable is a key that people write in its place. Its servers are read
	// too, with a warning.
	MistakenTable string
	// TableIsOptional says that a file with neither key has its servers at the top level.
	TableIsOptional bool
	// PerCheckoutFiles also have a section for each checkout, under "projects".
	PerCheckoutFiles FilePatterns
	// PerCheckoutKeys are the keys beside Table that matter in such a section.
	PerCheckoutKeys []string
	// RuleKeys are the top-level keys that the editor's RuleFormat reads. Of a very
	// large JSON file, coord keeps only the keys that this struct names.
	RuleKeys []string

	// HasSwitches says that an entry with nothing but "enabled" switches a server of another config.
	HasSwitches bool
	// BuiltinTypes are the values of "type" for entries that are part of the editor.
	BuiltinTypes []string
	// Placeholders are the forms of variables that the editor expands in an entry.
	Placeholders Placeholders
	// PrivatePlaceholder begins a placeholder that only the editor can fill in. It
	// is looked for after mcpconfig has escaped each unknown "${" as "$${".
	PrivatePlaceholder string
	// Timeout is how an entry says how long the editor waits for a call.
	Timeout TimeoutSetting
	// LoginRedirect is where the editor has a browser return after a login to a server.
	// Without a port, any will do.
	LoginRedirect string
}

// Syntax is the language of a config file.
type Syntax int

// The syntaxes. JSON may have comments and trailing commas.
const (
	JSON Syntax = iota
	TOML
	YAML
)

// SyntaxOf tells the syntax of a file by its extension, in any letter case.
func SyntaxOf(file string) Syntax {
	switch strings.ToLower(filepath.Ext(file)) {
	case ".toml":
		return TOML
	case ".yaml", ".yml":
		return YAML
	}
	return JSON
}

// FilePatterns pick files by their name, as in "mcp.json", or by their folder and
// name, as in ".cursor/mcp.json". They are in lower case, and a name may be "*".
type FilePatterns []string

// Match reports whether one of the patterns matches a file, in any letter case.
func (patterns FilePatterns) Match(file string) bool {
	name := filepath.Base(file)
	folder := filepath.Base(filepath.Dir(file))
	for _, pattern := range patterns {
		wantFolder, wantName := path.Split(pattern)
		inFolder := wantFolder == "" || strings.EqualFold(folder, strings.TrimSuffix(wantFolder, "/"))
		if inFolder && (wantName == "*" || strings.EqualFold(name, wantName)) {
			return true
		}
	}
	return false
}

// StrictJSON describes files in which an editor rejects trailing commas.
type StrictJSON struct {
	Files FilePatterns
	// AllowsComments is false if it rejects comments too.
	AllowsComments bool
	// Warning is what the user is told about a file that the editor rejects.
	Warning string
}

// Placeholders is a set of the forms below.
type Placeholders uint8

const (
	// ShellBraces are ${NAME} and ${NAME:-default}.
	ShellBraces Placeholders = 1 << iota
	// BareDollar is $NAME.
	BareDollar
	// EnvBraces is {env:NAME}.
	EnvBraces
	// WorkspaceVariables are ${env:NAME}, ${workspaceFolder}, ${input:ID} and their kin.
	WorkspaceVariables
	// FileBraces is {file:PATH}, which stands for the text of that file.
	FileBraces
)

// Has reports whether the set holds a form.
func (p Placeholders) Has(form Placeholders) bool { return p&form != 0 }

// TimeoutSetting is how an entry says how long its editor waits for a call.
type TimeoutSetting struct {
	// Key is "" if the editor has no such setting.
	Key  string
	Unit time.Duration
	// Default is the editor's wait if the key is not set, or 0 if it has no limit.
	Default time.Duration
	// Minimum is the shortest timeout that is honoured.
	Minimum time.Duration
	// BoundsStartup says that the timeout also applies to the server's start.
	BoundsStartup bool
	// ResetByProgress says that each report of progress starts the timeout anew.
	ResetByProgress bool
}
