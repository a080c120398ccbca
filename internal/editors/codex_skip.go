package editors

// This file says which of the resources in its places Codex leaves out.

import (
	"cmp"
	"path"
	"strings"
)

func (c *codexStart) skip(r Candidate) string {
	isOfProject := r.Folder != ""
	switch {
	case isOfProject && c.isAboveRoot(r.Folder):
		return bySetting("project_root_markers")
	case isOfProject && c.isDistrusted && r.Kind != KindSkill:
		return "skips it because the project is marked as untrusted"
	case r.Kind == KindInstructions && r.Place == "~/.codex/AGENTS.override.md" && r.Size == 0:
		return "skips it because it is empty"
	case r.Kind == KindInstructions:
		return skipOtherCase(c, r)
	case r.Kind == KindSkill:
		return cmp.Or(skipOtherCase(c, r), c.skipSkill(r))
	case r.Kind == KindSubagent:
		return c.skipSubagent(r)
	case r.Kind == KindMCPServer && c.layers.Last("mcp_servers", r.Name, "enabled").IsFalse():
		return "does not start it, as it is disabled"
	}
	return ""
}

func (c *codexStart) isAboveRoot(folder string) bool {
	return strings.HasPrefix(c.root, path.Join(c.Checkout(), folder)+"/")
}

func (c *codexStart) skipSkill(r Candidate) string {
	switch {
	case r.Header["description"] == "":
		return "takes no skill that lacks a description"
	case isInHiddenFolder(r.Path):
		return "looks for skills in no hidden folder"
	case c.isSkillOff(r):
		return bySetting("skills.config")
	}
	return ""
}

// isInHiddenFolder reports whether a folder below a place for skills has a name that starts with a dot.
// The skills that come with Codex are in one, and count all the same.
func isInHiddenFolder(file string) bool {
	const place = "/skills/"
	i := strings.LastIndex(file, place)
	if i < 0 {
		return false
	}
	below := "/" + strings.TrimPrefix(file[i+len(place):], ".system/")
	return strings.Contains(below, "/.")
}

// isSkillOff reports what the last of the user's rules about a skill says. Other files have no say.
func (c *codexStart) isSkillOff(r Candidate) bool {
	isOff := false
	for _, rule := range c.user.Get("skills", "config").Items() {
		file := rule.Get("path").Text()
		isNamedByPath := file != "" && (c.Abs(file) == r.Path || c.Abs(file) == r.Target)
		if isNamedByPath || rule.Get("name").Text() == r.Name {
			isOff = rule.Get("enabled").IsFalse()
		}
	}
	return isOff
}

// isUnlisted reports whether a skill is only for the user to call.
func (c *codexStart) isUnlisted(r Candidate) bool {
	metadata := path.Join(path.Dir(r.Path), "agents/openai.yaml")
	return r.Kind == KindSkill && c.Read(metadata, "policy", "allow_implicit_invocation").IsFalse()
}

func (c *codexStart) skipSubagent(r Candidate) string {
	switch {
	case c.layers.Last("features", "multi_agent").IsFalse():
		return bySetting("features.multi_agent")
	case c.Read(r.Path, "developer_instructions").Text() == "":
		return "takes no subagent that lacks developer_instructions"
	}
	return ""
}
