package editors

import (
	"cmp"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// These variables name the settings of an administrator.
const (
	geminiSystemSettingsVar = "GEMINI_CLI_SYSTEM_SETTINGS_PATH"
	geminiSystemDefaultsVar = "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"
)

// These are the labels of the places that depend on Gemini CLI's settings.
const (
	geminiSystemSettings = "Gemini CLI's system settings"
	geminiSystemDefaults = "Gemini CLI's system defaults"
	geminiNamedFiles     = "Gemini CLI's context.fileName"
	geminiIncluded       = "Gemini CLI's context.includeDirectories"
	geminiMemory         = "Gemini CLI's project memory"
	geminiExtension      = "an extension of Gemini CLI"
)

// geminiStart is one start of Gemini CLI. Of a project's settings, it reads only the launch folder's.
type geminiStart struct {
	Settings

	layers     Layers
	extensions []string // the absolute folders of those that are on, in the order of their entries
	setup      Setup
}

func configureGemini(s Settings) Setup {
	system, defaults := geminiSystemFiles(s)
	project := filepath.Join(s.LaunchDir(), ".gemini/settings.json")
	g := &geminiStart{Settings: s, layers: ReadLayers(s, defaults, "~/.gemini/settings.json", project, system)}

	g.add(filePlace(KindMCPConfig, system, geminiSystemSettings))
	g.add(filePlace(KindMCPConfig, defaults, geminiSystemDefaults))
	g.addInstructions()
	g.addMemory()
	g.addExtensions()
	g.setup.Skip = g.skip
	return g.setup
}

// geminiSystemFiles returns an administrator's two files, of which the first overrides a user's settings.
func geminiSystemFiles(s Settings) (settings, defaults string) {
	usual := "/etc/gemini-cli/settings.json"
	if runtime.GOOS == "darwin" {
		usual = "/Library/Application Support/GeminiCli/settings.json"
	}
	settings = cmp.Or(s.Getenv(geminiSystemSettingsVar), usual)
	defaults = cmp.Or(s.Getenv(geminiSystemDefaultsVar), filepath.Join(filepath.Dir(settings), "system-defaults.json"))
	return settings, defaults
}

func (g *geminiStart) add(place ExtraPlace) { g.setup.Places = append(g.setup.Places, place) }

func (g *geminiStart) skip(c Candidate) string {
	switch c.Kind {
	case KindInstructions:
		return cmp.Or(skipOtherCase(g, c), g.skipInstructions(c))
	case KindSkill:
		return cmp.Or(skipOtherCase(g, c), g.skipSkill(c))
	case KindSubagent:
		return g.skipSubagent(c)
	case KindMCPServer:
		return g.skipServer(c.Name)
	}
	return ""
}

func (g *geminiStart) skipSkill(c Candidate) string {
	isNamed := func(name string) bool { return strings.EqualFold(name, c.Name) }
	switch {
	case g.layers.Last("skills", "enabled").IsFalse():
		return bySetting("skills.enabled")
	case slices.ContainsFunc(g.layers.Joined("skills", "disabled"), isNamed):
		return bySetting("skills.disabled")
	case g.isInLaterExtension(c):
		return "takes the skill of that name from a later extension"
	}
	return skipWithout(c, "name", "description")
}

func (g *geminiStart) skipSubagent(c Candidate) string {
	switch {
	case g.layers.Last("experimental", "enableAgents").IsFalse():
		return bySetting("experimental.enableAgents")
	case g.layers.Last("agents", "overrides", c.Name, "enabled").IsFalse():
		return bySetting("agents.overrides")
	case strings.HasPrefix(filepath.Base(c.Path), "_"):
		return "skips a subagent whose file starts with _"
	case c.Target != filepath.Join(g.Target(filepath.Dir(c.Path)), filepath.Base(c.Path)):
		return "skips a subagent whose file is a link"
	case c.Header["agent_card_url"] != "", c.Header["agent_card_json"] != "":
		return "" // The card describes a remote subagent.
	case c.IsLenient:
		return "skips a subagent whose front matter is not strict YAML"
	case strings.Trim(c.Header["name"], "abcdefghijklmnopqrstuvwxyz0123456789-_") != "":
		return "takes only small letters, digits, - and _ in the name of a subagent"
	case slices.ContainsFunc(slices.Collect(maps.Keys(c.Header)), isForeignToGeminiSubagent):
		return "refuses a subagent with a field that it does not know"
	}
	return skipWithout(c, "name", "description")
}

func isForeignToGeminiSubagent(field string) bool {
	switch field {
	case "kind", "name", "description", "display_name", "tools", "mcp_servers",
		"model", "temperature", "max_turns", "timeout_mins":
		return false
	}
	return true
}

func (g *geminiStart) skipServer(name string) string {
	allowed := g.allowedServers()
	id := strings.ToLower(strings.TrimSpace(name))
	switch {
	case slices.Contains(g.layers.Joined("mcp", "excluded"), name):
		return bySetting("mcp.excluded")
	case len(allowed) > 0 && !slices.Contains(allowed, name):
		return bySetting("mcp.allowed")
	case g.Read("~/.gemini/"+geminiEnablementFile, id, "enabled").IsFalse():
		return "skips it until `gemini mcp enable`"
	}
	return ""
}

// allowedServers returns the names that are in every list mcp.allowed. With none, all servers run.
func (g *geminiStart) allowedServers() []string {
	allowed := g.layers.Joined("mcp", "allowed")
	for _, layer := range g.layers {
		if list := layer.Get("mcp", "allowed"); list.IsSet() {
			allowed = slices.DeleteFunc(allowed, func(name string) bool { return !slices.Contains(list.Strings(), name) })
		}
	}
	return allowed
}
