package editors

// This file says which of the resources in its places Claude Code leaves out.

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const claudeNoFilesVariable = "CLAUDE_CODE_DISABLE_CLAUDE_MDS"

func (c *claudeStart) skip(r Candidate) string {
	switch r.Kind {
	case KindInstructions:
		return c.skipInstructions(r)
	case KindSkill, KindCommand:
		return cmp.Or(c.skipIfLocked(r, "skills"), c.skipSkill(r), skipOtherCase(c, r))
	case KindSubagent:
		return cmp.Or(c.skipIfLocked(r, "agents"), c.skipSubagent(r))
	case KindMCPServer:
		return cmp.Or(c.skipIfLocked(r, "mcp"), c.skipServer(r))
	}
	return ""
}

func (c *claudeStart) skipInstructions(r Candidate) string {
	isAgentsFile := r.Importer == "" && path.Base(r.Path) == "AGENTS.md"
	switch {
	case r.Place == claudeStyle:
		return c.skipStyle(r)
	case isClaudeYes(c.variable(claudeNoFilesVariable)):
		return "skips it because " + claudeNoFilesVariable + " is set"
	case r.Place == claudeMemory:
		return c.whyNoMemory()
	case r.Place == claudeManaged || strings.HasPrefix(r.FirstImporter, claudeManagedDir()+"/"):
		return ""
	case c.instructionFiles() == "managed-only", c.instructionFiles() == "claude-md" && isAgentsFile:
		return bySetting("instructionFiles")
	case c.isExcluded(r.Path), strings.HasSuffix(r.Place, claudeRules) && c.isExcluded(r.Target):
		return bySetting("claudeMdExcludes")
	case c.isLinkedRuleAbove(r) && !c.allowsImports():
		return "skips a linked rule until you allow imports from outside the launch folder"
	case c.isMainCheckoutsCopy(r):
		return "reads the worktree's files in place of the main checkout's"
	}
	return skipOtherCase(c, r)
}

func (c *claudeStart) skipStyle(r Candidate) string {
	name := cmp.Or(r.Header["name"], strings.TrimSuffix(path.Base(r.Path), ".md"))
	if name != c.layers.Last("outputStyle").Text() {
		return "uses another output style"
	}
	return ""
}

func (c *claudeStart) isExcluded(file string) bool {
	return slices.ContainsFunc(c.layers.Joined("claudeMdExcludes"), func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, file)
	})
}

// isLinkedRuleAbove reports whether a rule above the checkout is behind a link. For those
// inside it, there is [ContextRules.ConfinesImports].
func (c *claudeStart) isLinkedRuleAbove(r Candidate) bool {
	return strings.HasPrefix(r.Folder, "..") && r.Place == claudeRules && r.Target != r.Path
}

// isMainCheckoutsCopy reports whether a file above a worktree is one that the worktree gets from git.
func (c *claudeStart) isMainCheckoutsCopy(r Candidate) bool {
	isAbove := strings.HasPrefix(r.Folder, "..")
	return isAbove && strings.HasPrefix(r.Path, c.MainCheckout()+"/") && path.Base(r.Path) != "CLAUDE.local.md"
}

// skipIfLocked applies an administrator's rule that a sort of resource may come only from plugins.
func (c *claudeStart) skipIfLocked(r Candidate, sort string) string {
	const key = "strictPluginOnlyCustomization"
	isLocked := c.managed.Last(key).IsTrue() || slices.Contains(c.managed.Joined(key), sort)
	isExempt := r.Place == claudePlugin || r.Place == claudeManaged && r.Kind != KindCommand
	if isLocked && !isExempt {
		return bySetting(key)
	}
	return ""
}

// skillOverride returns what the settings say of a skill or a command. They have no say in a plugin's.
func (c *claudeStart) skillOverride(r Candidate) string {
	if r.Place == claudePlugin {
		return ""
	}
	return c.layers.Last("skillOverrides", r.Name).Text()
}

func (c *claudeStart) skipSkill(r Candidate) string {
	switch {
	case c.skillOverride(r) == "off":
		return bySetting("skillOverrides")
	case c.leavesPlugin(r):
		return "follows no link out of a plugin"
	case c.losesToPluginCommand(r):
		return "takes the plugin's command of that name"
	}
	return ""
}

// isUnlisted reports whether the model is not told of a skill or a command at the start.
func (c *claudeStart) isUnlisted(r Candidate) bool {
	switch {
	case r.Kind != KindSkill && r.Kind != KindCommand:
		return false
	case r.Header["disable-model-invocation"] == "true", c.skillOverride(r) == "user-invocable-only":
		return true
	case r.Place == claudePlugin:
		return r.Header["description"] == ""
	}
	return r.Kind == KindSkill && r.Header["paths"] != ""
}

func (c *claudeStart) skipSubagent(r Candidate) string {
	denied := c.layers.Joined("permissions", "deny")
	switch {
	case r.Place != claudePlugin && (r.Header["name"] == "" || r.Header["description"] == ""):
		return "takes no subagent that lacks a name or a description"
	case slices.Contains(denied, "Agent("+r.Name+")"), slices.Contains(denied, "Task("+r.Name+")"):
		return bySetting("permissions.deny")
	}
	return ""
}

func (c *claudeStart) skipServer(r Candidate) string {
	const fromProject = "disabledMcpjsonServers"
	rejected := slices.Concat(c.layers.Joined(fromProject), c.remembered(fromProject).Strings())
	name := r.Name
	if r.Place == claudePlugin {
		name = "plugin:" + name
	}
	switch {
	case r.Place != claudeManaged && c.Exists(path.Join(claudeManagedDir(), claudeManagedServers)):
		return "starts only the servers in an administrator's " + claudeManagedServers
	case r.Place == ".mcp.json" && slices.Contains(rejected, name):
		return bySetting(fromProject)
	case r.Place == ".mcp.json" && c.remembered("mcpServers").Get(name).IsSet():
		return "takes the server of that name from your own settings for this project"
	case slices.Contains(c.remembered("disabledMcpServers").Strings(), name):
		return bySetting("disabledMcpServers")
	case slices.Contains(claudeServerNames(c.layers, "deniedMcpServers"), name):
		return bySetting("deniedMcpServers")
	case r.Place != claudeManaged && !c.mayBeAllowed(name):
		return bySetting("allowedMcpServers")
	}
	return ""
}

// mayBeAllowed reports whether a server can pass the list of those that are allowed. A candidate has no
// command line or address, so any server may match an entry that gives one.
func (c *claudeStart) mayBeAllowed(name string) bool {
	const key = "allowedMcpServers"
	layers := c.layers
	if c.managed.Last("allowManagedMcpServersOnly").IsTrue() {
		layers = c.managed
	}
	names := claudeServerNames(layers, key)
	return !layers.Last(key).IsSet() || slices.Contains(names, name) || slices.Contains(names, "")
}

// claudeServerNames returns the names in a list of servers, with "" for an entry that has none.
func claudeServerNames(layers Layers, key string) []string {
	var names []string
	for _, layer := range layers {
		for _, entry := range layer.Get(key).Items() {
			names = append(names, entry.Get("serverName").Text())
		}
	}
	return names
}
