package mcpconfig

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// coordKeys are the settings that .coord.toml documents.
const coordKeys = "type, command, args, env, env_file, cwd, url, headers, oauth, per_agent, disabled, " +
	"enabled_tools, disabled_tools, startup_timeout_sec, tool_timeout_sec, progress_resets_timeout"

// unhonouredKeys returns the settings that nothing has read and that may have an effect.
// A setting that an editor adds tomorrow is thereby among them.
func (r *entryReader) unhonouredKeys() []string {
	var keys []string
	for _, key := range slices.Sorted(maps.Keys(r.fields)) {
		if !r.used[key] && !hasNoEffect(key, r.fields[key]) {
			keys = append(keys, key)
		}
	}
	return append(keys, r.unreadInside...)
}

// hasNoEffect reports whether a setting is only a label, or is off because it is empty.
func hasNoEffect(key string, value any) bool {
	switch key {
	case "name", "title", "display_name", "description", "version", "gallery", "bundled",
		"comment", "_comment", "$comment", "//":
		return true
	case "args", "env", "envs", "env_keys", "headers", "tools", "autoApprove", "alwaysAllow":
		list, isList := value.([]any)
		table, isTable := value.(map[string]any)
		return value == nil || (isList && len(list) == 0) || (isTable && len(table) == 0)
	case "oauth", "trust", "required", "alwaysLoad", "sandboxEnabled":
		return value == nil || value == false
	}
	return value == nil
}

// restrictsServer reports whether a server could do more without the setting than with it.
func restrictsServer(key string, value any) bool {
	switch key {
	case "sandboxEnabled", "sandbox":
		return true
	case "headersHelper", "http_headers_helper": // A header may be what makes it read-only.
		return true
	case "experimental_environment", "environment_id":
		return value != "local"
	}
	return false
}

// reportUnhonoured tells the user of the settings that coord does not honour.
func (r *entryReader) reportUnhonoured(unhonoured []string) {
	for _, key := range unhonoured {
		switch {
		case restrictsServer(key, r.fields[key]):
			r.fail(fmt.Sprintf("coord does not honour %q, and leaves the server to its editor", key))
		case r.owner == &coordOwner && strings.Contains(strings.ToLower(key), "tools"):
			// A misspelt filter must not offer what it was to hide.
			r.fail(fmt.Sprintf("%q is not one of a server's settings (%s)", key, coordKeys))
		case r.owner == &coordOwner:
			r.warn(fmt.Sprintf("%q is not one of a server's settings (%s), or has a wrong value", key, coordKeys))
		default:
			r.warn(fmt.Sprintf("coord does not honour %q", key))
		}
	}
}
