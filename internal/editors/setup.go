package editors

// Settings is all that [ContextRules.Configure] may know about one start of an editor. Whatever
// it is asked for is watched. A path is absolute or starts with "~/", and the editor's
// [Move] list applies to the latter.
type Settings interface {
	// Checkout returns the root of the checkout.
	Checkout() string
	// MainCheckout returns that of the repository's main checkout, which differs in a worktree.
	MainCheckout() string
	// Folders returns the root, the launch folder and those between, the root first. The last
	// may be made up, to stand for any folder that has no settings.
	Folders() []string
	// LaunchDir returns the last of the Folders.
	LaunchDir() string
	// Getenv returns one of the editor's Variables, or that of one of its Moves.
	Getenv(name string) string
	// Abs returns the absolute form of a path.
	Abs(path string) string
	// Target is Abs with the links resolved, if the path exists.
	Target(path string) string

	// Read returns the value at a path of keys in a file of JSON, TOML or YAML. It is unset if the
	// file is missing or malformed. Give keys for a file that can be large.
	Read(path string, keys ...string) Value
	// KeysInOrder returns the keys of a table in a file of JSON, as they were written.
	KeysInOrder(path string, keys ...string) []string
	// Text returns the content of a small file, or "".
	Text(path string) string
	// List returns the sorted names in a folder.
	List(dir string) []string
	// Exists reports whether there is a file or folder.
	Exists(path string) bool
	// FoldersWith returns the folders of the checkout that hold a file of that name.
	FoldersWith(name string) []string
}

// MaxPlaces is how many of [Setup.Places] a scan takes. A Configure function may stop once it has more.
const MaxPlaces = 2000

// Setup is what an editor's settings change in its [ContextRules]. The zero value changes nothing.
// A snapshot holds only its effect on each resource.
type Setup struct {
	// Places are read beside the usual ones. For a file in both, the one here holds.
	Places []ExtraPlace
	// Skip, if set, is asked about each resource in the editor's places, each file that those
	// import, and each server in its configs. It returns "" for one that is loaded. Otherwise it
	// returns the rest of a sentence that starts with the editor's title, such as "skips it because
	// of the setting excludes". That may reach a hub, so it quotes no path or value.
	Skip func(Candidate) string
	// Unlisted, if set, reports whether the model is not told of a skill, subagent or command at the start.
	Unlisted func(Candidate) bool
	// NoShadows says that the user has lifted [ContextRules.Shadows].
	NoShadows bool
	// Unconfined says that the user has lifted [ContextRules.ConfinesImports].
	Unconfined bool
	// DeepImports says that the user has lifted the limit of [ContextRules.ImportDepth].
	DeepImports bool
	// SwitchedOn are the servers that it starts even where their entry says that they are disabled.
	SwitchedOn []string
	// InstructionBudget, if it is not 0, replaces that of the rules. A negative one keeps nothing.
	InstructionBudget int64
	// OtherFolders are absolute launch folders that have settings of their own, though they hold none
	// of the SettingsFiles. It counts only for a start in the root.
	OtherFolders []string
}

// ExtraPlace is a place that depends on settings.
type ExtraPlace struct {
	Kind string
	// Dir is where Pattern starts. If it is empty, that is the checkout's root or, with the trait
	// [Nested], any of its folders. It must not come from a project's settings.
	Dir string
	// Pattern is a glob with "*", "?", "[a-z]", "{a,b}" and "**", in exact letter case. That of a skill
	// ends in SKILL.md. It may be absolute, start with "~/" or hold "..", but where a repository's
	// settings name it, it leads neither out of Dir nor out of the checkout.
	Pattern string
	Traits  Traits
	// Label stands for the place in a row, a [NameRule] and a [Shadow]. The default is Pattern.
	Label string
	// Prefix goes before the names of its resources, such as that of their plugin.
	Prefix string
	// IsExpected says that the settings list files that should exist, and no names to look out for.
	IsExpected bool
	// HiddenBy are the places whose file hides this one's in the same folder.
	HiddenBy []string
	// MaxLines and MaxBytes, unless they are 0, are where the editor cuts a file off.
	MaxLines, MaxBytes int64
}

// Candidate is a resource that an editor would load, unless its settings say otherwise.
type Candidate struct {
	Kind string
	// Path is the absolute path of the file: SKILL.md for a skill, and the config for a server.
	Path string
	// Target is Path with its links resolved.
	Target string
	// Place is the pattern or label of its place.
	Place string
	// Importer is set in place of Place if the question is about an import. It is the absolute path
	// of the file that has the import.
	Importer string
	// FirstImporter is that of the file in a place from which the chain of imports starts.
	FirstImporter string
	// Folder is where that place starts, relative to the checkout. It is empty in the home folder
	// and for a place with a Dir.
	Folder string
	// Name is that of a skill, subagent, command or server, with its place's Prefix.
	Name string
	// Header has the fields of its front matter, by their keys in lower case. A list is joined by spaces.
	Header map[string]string
	// IsLenient says that the front matter is not strict YAML.
	IsLenient bool
	// Size is in bytes.
	Size int64
}
