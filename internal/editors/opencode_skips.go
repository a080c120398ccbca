package editors

// This file says which of the resources in opencode's places it leaves out.

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

func (o *opencodeStart) skip(c Candidate) string {
	if variable := o.variableAgainst(c); variable != "" {
		return "skips it, because " + variable + " is set"
	}
	switch c.Kind {
	case KindInstructions:
		return skipOtherCase(o, c)
	case KindSkill:
		return cmp.Or(skipOtherCase(o, c), o.skipSkill(c))
	case KindSubagent:
		return o.skipSubagent(c)
	case KindCommand:
		_, isOverridden := o.nameIn(c, "command")
		if isOverridden {
			return "takes the command of that name from another folder"
		}
	case KindMCPServer:
		return o.skipServer(c)
	}
	return ""
}

// variableAgainst returns the variable that switches a resource's place off, or "".
func (o *opencodeStart) variableAgainst(c Candidate) string {
	configDir := o.Getenv(opencodeConfigDirVar)
	var variables []string
	switch place := strings.TrimPrefix(c.Place, "~/"); {
	case c.Place == opencodeGlobalDir+"/AGENTS.md" && configDir != "":
		return opencodeConfigDirVar
	case c.Place == "~/.claude/CLAUDE.md" && configDir != "" && o.Exists(filepath.Join(configDir, "AGENTS.md")):
		return opencodeConfigDirVar
	case c.Place == opencodeInstructions, c.Place == opencodeSkillPaths:
		return ""
	case strings.HasPrefix(place, ".agents/skills/"):
		variables = []string{opencodeNoExternalSkillsVar}
	case strings.HasPrefix(place, ".claude/skills/"):
		variables = []string{opencodeNoExternalSkillsVar, opencodeNoClaudeVar, opencodeNoClaudeSkillsVar}
	case filepath.Base(place) == "CLAUDE.md":
		variables = []string{opencodeNoClaudeVar, opencodeNoClaudePromptVar}
	}
	isExternalSkill := c.Kind == KindSkill && len(variables) > 0
	if c.Folder != "" && !isExternalSkill {
		variables = append(variables, opencodeNoProjectVar)
	}
	if i := slices.IndexFunc(variables, o.isOn); i >= 0 {
		return variables[i]
	}
	return ""
}

func (o *opencodeStart) skipSkill(c Candidate) string {
	if o.denies("skill", c.Name) {
		return bySetting("permission.skill")
	}
	return skipWithout(c, "name", "description")
}

func (o *opencodeStart) skipSubagent(c Candidate) string {
	name, isOverridden := o.nameIn(c, "agent")
	switch {
	case isOverridden:
		return "takes the subagent of that name from another folder"
	case c.Header["disable"] == "true", o.layers.Last("agent", name, "disable").IsTrue():
		return "skips a subagent that is disabled"
	case o.denies("task", name):
		return bySetting("permission.task")
	}
	return ""
}

// nameIn returns the name of a subagent or command, which is its path below the folder for its
// kind. It also reports whether a later one of the dirs has a file of that name.
func (o *opencodeStart) nameIn(c Candidate, kind string) (name string, isOverridden bool) {
	for i, dir := range o.dirs {
		for _, folder := range []string{kind, kind + "s"} {
			file, isInFolder := strings.CutPrefix(c.Path, filepath.Join(dir, folder)+"/")
			if !isInFolder {
				continue
			}
			hasFile := func(later string) bool {
				return later != dir && (o.Exists(filepath.Join(later, kind, file)) || o.Exists(filepath.Join(later, kind+"s", file)))
			}
			return cmp.Or(c.Header["name"], strings.TrimSuffix(file, ".md")), slices.ContainsFunc(o.dirs[i+1:], hasFile)
		}
	}
	return c.Name, false
}

// isPrimaryAgent reports whether a file describes an agent that only the user can choose.
func (o *opencodeStart) isPrimaryAgent(c Candidate) bool {
	if c.Kind != KindSubagent {
		return false
	}
	name, _ := o.nameIn(c, "agent")
	return cmp.Or(c.Header["mode"], o.layers.Last("agent", name, "mode").Text()) == "primary"
}

// enabledServers returns those that the last config to speak of it switches on.
func (o *opencodeStart) enabledServers() []string {
	isOff := func(name string) bool { return !o.layers.Last("mcp", name, "enabled").IsTrue() }
	return slices.DeleteFunc(o.layers.Keys("mcp"), isOff)
}

// skipServer merges the entries of one name, as opencode does field by field.
func (o *opencodeStart) skipServer(c Candidate) string {
	if o.layers.Last("mcp", c.Name, "enabled").IsFalse() {
		return "does not start it, as it is disabled"
	}
	for i, layer := range slices.Backward(o.layers) {
		if o.configs[i] == c.Path {
			break
		}
		if entry := layer.Get("mcp", c.Name); entry.Get("command").IsSet() || entry.Get("url").IsSet() {
			return "takes the server of that name from another config"
		}
	}
	return ""
}
