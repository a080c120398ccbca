package lint

import "slices"

// The severities of a finding. An error fails the lint, and a warning does not.
const (
	Error   = "error"
	Warning = "warning"
)

// The names of the rules. Users' settings and code scanning hold them, so they never change.
const (
	unseenInstructions = "unseen-instructions"
	unseenSkills       = "unseen-skills"
	shadowed           = "shadowed"
	cutOff             = "cut-off"
	drift              = "drift"
	brokenImport       = "broken-import"
	brokenLink         = "broken-link"
	invalidSkill       = "invalid-skill"
	invalidRule        = "invalid-rule"
	invalidConfig      = "invalid-config"
	invalidFile        = "invalid-file"
	unmatchedGlob      = "unmatched-glob"
	hiddenCharacters   = "hidden-characters"
	credential         = "credential"
	missingCommand     = "missing-command"
	tokenCost          = "token-cost"
)

// rule describes one kind of finding.
type rule struct {
	name string
	// severity is the usual one. A milder case of an error can be a warning.
	severity string
	summary  string
}

var rules = [...]rule{
	{unseenInstructions, Warning, "An editor never sees these instructions."},
	{unseenSkills, Warning, "An editor never sees these skills."},
	{shadowed, Warning, "An editor takes another file in the place of this one."},
	{cutOff, Error, "An editor stops reading before the end of the instructions."},
	{drift, Warning, "Copies for different editors have drifted apart."},
	{brokenImport, Error, "An import names no file."},
	{brokenLink, Error, "A link leads nowhere."},
	{invalidSkill, Error, "Editors cannot use this skill."},
	{invalidRule, Error, "Editors cannot use this rule."},
	{invalidConfig, Error, "An MCP config or one of its entries cannot be used."},
	{invalidFile, Error, "Editors cannot use these instructions, this subagent or this command."},
	{unmatchedGlob, Warning, "A rule's glob matches no file."},
	{hiddenCharacters, Error, "The text has characters that a model reads and a reviewer does not see."},
	{credential, Error, "A credential is written into the file."},
	{missingCommand, Error, "A server's command does not exist."},
	{tokenCost, Warning, "The file costs an unusual number of tokens at each start."},
}

// RuleNames returns the name of every rule.
func RuleNames() []string {
	var names []string
	for _, r := range rules {
		names = append(names, r.name)
	}
	return names
}

// ruleIndex returns the place of a rule in the table, or -1.
func ruleIndex(name string) int {
	return slices.IndexFunc(rules[:], func(r rule) bool { return r.name == name })
}
