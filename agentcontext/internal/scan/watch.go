package scan

import (
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/host/workspace"
)

// watchGit watches what changes git's list of the checkout's files: the ignore
// rules, and each move of HEAD. [NeedsSearch] knows these paths.
func (s *scanner) watchGit() {
	s.Watch.Add(s.Checkout, ".gitignore")
	gitDir := s.search.gitDir
	if gitDir == "" {
		return
	}

	s.Watch.Add(filepath.Join(workspace.CommonDir(gitDir), "info"), "exclude")
	if s.Home != "" {
		s.Watch.Add(filepath.Join(s.Home, ".config", "git"), "ignore")
	}

	switch {
	case exists(gitDir + "/reftable"):
		s.Watch.Add(gitDir+"/reftable", "tables.list")
	case s.search.hadLogs:
		s.Watch.Add(gitDir+"/logs", "HEAD")
	default:
		s.Watch.Add(gitDir, "logs") // The first commit makes that folder.
	}
}

// NeedsSearch reports whether a change to a watched path is beyond a quick scan,
// because the ignore rules changed or git moved to another commit.
func NeedsSearch(path string) bool {
	name := filepath.Base(path)
	isIgnoreFile := name == ".gitignore" || strings.HasSuffix(path, "/info/exclude") || strings.HasSuffix(path, "/git/ignore")
	recordsHead := name == "logs" || name == "tables.list" || strings.HasSuffix(path, "/logs/HEAD")
	return isIgnoreFile || recordsHead
}
