package editors

import "strings"

// ContextRules says where an editor looks for context, and what it does with the
// files that it finds. Package loadrules joins the rules of all editors.
type ContextRules struct {
	// Instructions and the four lists after it are the editor's own places, by the
	// kind of resource. No two editors list the same pattern. The order counts:
	// where two patterns match one file, the first holds.
	Instructions []Place
	Skills       []Place // the skill is the folder of the match
	Subagents    []Place
	Commands     []Place
	MCPConfigs   []Place
	// AlsoReads are the patterns of other editors' places, and of [SharedSkills],
	// that it reads too.
	AlsoReads []string
	// OwnTraits are those of AlsoReads that it reads with other traits than their owner does.
	OwnTraits []Place

	// Moves are the variables that move its places in the home folder. The first that fits a path holds.
	Moves []Move
	// Variables are the others that Configure reads. Their values are stored, so none may hold a secret.
	Variables []string
	// SettingsFiles are the files of a project that Configure reads, relative to any of its folders.
	SettingsFiles []string
	// Configure, if set, returns what its settings change in these rules. It reads nothing but s,
	// and runs at every scan, for each folder in which a start could make a difference.
	Configure func(s Settings) Setup

	// ImportDepth is how long a chain of @path imports it follows.
	ImportDepth int
	// FindImports returns the paths that it takes a text to import. Most editors have none, and
	// take an @word outside code and comments.
	FindImports func(text string) []string
	// ConfinesImports says that a project's imports, and its rules that are links, must stay inside the
	// launch folder until the user allows more.
	ConfinesImports bool
	// ReadsAboveCheckout says that it reads the places that have the trait [Above].
	ReadsAboveCheckout bool
	// LoadsNestedInstructions says that it loads the instructions in a folder below
	// its launch folder, once it works there.
	LoadsNestedInstructions bool
	// LoadsNestedSkills says the same of skills.
	LoadsNestedSkills bool
	// StaysBelowLaunchFolder narrows those two to the folders below its launch folder.
	StaysBelowLaunchFolder bool
	// SkillDepth is how many folders may lie between a place for skills and a skill's own folder.
	SkillDepth int
	// NameRules say which it takes of several resources that have one name. Without a rule for
	// their kind, it takes all.
	NameRules []NameRule
	// NameOf, if set, returns the name under which it knows a resource. Source is as in a snapshot, and
	// name is that of the front matter, or else of the file.
	NameOf func(kind, source, name string) string
	// GlobsKey, if set, is the only key of the front matter by which it narrows a [Rule].
	GlobsKey string
	// ListsCommands says that the model gets the names of commands at the start, as it does those of skills.
	ListsCommands bool
	// InstructionBudget is how many bytes of a project's instructions it keeps, or 0 for all.
	InstructionBudget int64
	// Shadows are the files that it skips in favour of others.
	Shadows []Shadow
	// ListsToolsOnce says that it lists a server's tools only when it starts.
	ListsToolsOnce bool

	// NameSuffixes come before the extension in its files of subagents and
	// commands, and are no part of their names.
	NameSuffixes []string
	// SecretFiles hold its login or its keys, so coord never stores or shows them.
	SecretFiles FilePatterns
}

// The kinds of resource that an editor loads.
const (
	KindInstructions = "instruction_file"
	KindSkill        = "skill"
	KindSubagent     = "subagent"
	KindCommand      = "command"
	KindMCPConfig    = "mcp_config"
	KindMCPServer    = "mcp_server"
)

// SharedSkills are the places for skills that belong to no one editor.
var SharedSkills = []Place{
	{".agents/skills/*/SKILL.md", Nested},
	{"~/.agents/skills/*/SKILL.md", 0},
}

// Place is a pattern under which editors find one kind of resource.
type Place struct {
	// Pattern is relative to a project's folder or, after "~/", to the home folder.
	// It matches in any letter case. "*" starts a name, and "**" is any depth.
	Pattern string
	// Traits say more about where and how it counts.
	Traits Traits
}

// Traits is a set of the properties below. Snapshots store their bits, so a new one goes last.
type Traits uint16

const (
	// Nested places count in any folder of a checkout, not only at its root.
	Nested Traits = 1 << iota
	// Above places count in the folders above a checkout too.
	Above
	// Rule files can be narrowed to some paths by their front matter.
	Rule
	// OptIn rules apply always only if their front matter says so.
	OptIn
	// LaunchFolderOnly places are read only by an editor started in their own folder.
	LaunchFolderOnly
	// Upward places are read only by an editor started in their own folder or below it.
	Upward
	// WhenUsed places hold files that reach the model only once it asks for them.
	WhenUsed
	// NoImports places hold files whose @path lines stay plain text.
	NoImports
	// Unread places look like an editor's, and it reads nothing there. Their files are rows all the same.
	Unread
	// Incidental places have a name that other files have too. They match only in their own letter
	// case, and a file there is no sign that the editor is in use.
	Incidental
	// Memory places hold the notes that an editor writes by itself as it works. A change there makes no agent stale.
	Memory
)

// Has reports whether p has a trait.
func (p Place) Has(t Traits) bool { return p.Traits&t != 0 }

// InHome returns the pattern relative to the home folder, and whether it lies there.
func (p Place) InHome() (string, bool) { return strings.CutPrefix(p.Pattern, "~/") }

// Shadow says that a file at one place hides a file at another.
type Shadow struct {
	// Winner and Loser are the patterns of the places.
	Winner, Loser string
	// SameFolder narrows the rule from all that the editor loads to one folder.
	SameFolder bool
	// AtLaunch narrows it so for a loser below the launch folder, and for no other.
	AtLaunch bool
}

// NameRule says that an editor takes one resource of each name.
type NameRule struct {
	Kind string
	// AlsoKind, if set, is another kind that shares its names with Kind, and loses to it.
	AlsoKind string
	// Order has the patterns or labels of places, the winner first. Those that it lacks come last.
	// For servers, they are the places of the configs.
	Order []string
	// FolderFirst says that the folder in the project decides before the order of its places does.
	FolderFirst bool
	// OutermostWins says that a folder wins over those below it. Otherwise it loses.
	OutermostWins bool
}

// Move says that a variable, if it is set, puts a file or folder of the home folder elsewhere.
type Move struct {
	Var string
	// From is "~", or starts with "~/".
	From string
	// To is relative to the variable's value.
	To string
}
