package editors

// This file has what the editors' Configure functions share.

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/text/glob"
)

// anySkillDepth is the [ContextRules.SkillDepth] of an editor that has no limit of its own.
const anySkillDepth = 6

// bySetting is the reason for a resource that a setting switches off.
func bySetting(key string) string { return "skips it because of the setting " + key }

// manifestPaths returns the patterns of the paths in a field of a plugin's manifest, or the usual
// ones if it is unset. A path that leads out of the plugin is left out.
func manifestPaths(field Value, usual ...string) []string {
	if !field.IsSet() {
		return usual
	}
	var patterns []string
	for _, file := range field.Strings() {
		if filepath.IsLocal(file) {
			patterns = append(patterns, glob.Escape(path.Clean(file)))
		}
	}
	return patterns
}

// skipOtherCase is the reason for a file such as claude.md, where the editor would not find it by its usual name.
func skipOtherCase(s Settings, r Candidate) string {
	dir, name := path.Split(r.Path)
	usual := path.Base(r.Place)
	if name != usual && strings.EqualFold(name, usual) && !s.Exists(dir+usual) {
		return "looks for " + usual + ", and the file system tells the two names apart"
	}
	return ""
}

// filePlace returns the place of one file.
func filePlace(kind, file, label string) ExtraPlace {
	return ExtraPlace{Kind: kind, Dir: filepath.Dir(file), Pattern: glob.Escape(filepath.Base(file)), Label: label}
}

// skipWithout returns the answer of [Setup.Skip] for a resource whose front matter must have some fields.
func skipWithout(c Candidate, fields ...string) string {
	for _, field := range fields {
		if c.Header[field] == "" {
			return "skips a " + c.Kind + " whose front matter has no " + field
		}
	}
	return ""
}

// isFromRootOrHome reports whether a path in a setting means the same in every folder.
func isFromRootOrHome(file string) bool { return filepath.IsAbs(file) || strings.HasPrefix(file, "~/") }

// matchesWildcard reports whether a text fits a pattern in which "*" and "?" also stand for slashes.
func matchesWildcard(pattern, text string) bool {
	pattern = strings.NewReplacer("/", "\x00", `\`, `\\`, "[", `\[`).Replace(pattern)
	matched, _ := path.Match(pattern, strings.ReplaceAll(text, "/", "\x00")) // The escapes make it well formed.
	return matched
}
