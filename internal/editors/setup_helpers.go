package editors

// This file has what the editors' Configure functions share.

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/text/glob"
)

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
