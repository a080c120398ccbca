package scan

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/rulefiles"
)

// readRules adds a config without entries for each file in which an editor keeps
// rules about servers. Such a file is no row.
func (s *scanner) readRules() {
	// The daemon does not know the variables with which an editor was started.
	onlyHome := func(name string) string {
		if name == "HOME" {
			return s.Home
		}
		return ""
	}
	for _, e := range editors.All() {
		places := rulefiles.Places(e, s.Checkout, onlyHome)
		for _, place := range s.localFilesOfMainCheckout(e.Rules.Project) {
			if !slices.Contains(places, place) {
				places = append(places, place)
			}
		}
		for _, place := range places {
			s.watchFile(place)
		}
		for _, f := range rulefiles.Read(e, places) {
			config := snapshot.RulesConfig(f)
			config.Source = s.relative(config.Source)
			s.Configs = append(s.Configs, config)
		}
	}
}

// localFilesOfMainCheckout returns where the main checkout has those of paths that are
// the user's own. They are not committed, so a worktree has no copy of them.
func (s *scanner) localFilesOfMainCheckout(paths []string) []string {
	var places []string
	for _, path := range paths {
		if strings.Contains(path, ".local.") {
			places = append(places, filepath.Join(s.search.mainCheckout, path))
		}
	}
	return places
}

// watchFile watches a file and what it links to, or the first folder on its way that is missing.
func (s *scanner) watchFile(place string) {
	if target, err := filepath.EvalSymlinks(place); err == nil && target != place {
		s.Watch.Add(filepath.Dir(target), filepath.Base(target))
	}
	for !exists(filepath.Dir(place)) {
		place = filepath.Dir(place)
	}
	dir, err := filepath.EvalSymlinks(filepath.Dir(place))
	if err != nil {
		return
	}
	if name := filepath.Base(place); strings.HasPrefix(name, "*") {
		s.Watch.AddAll(dir)
	} else {
		s.Watch.Add(dir, name)
	}
}
