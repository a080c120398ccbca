package contextscan

import (
	"path/filepath"
	"strings"
)

// watchHead watches the file in which git notes each move of HEAD.
func (s *scanner) watchHead() {
	switch dir := s.survey.gitDir; {
	case dir == "":
	case exists(dir + "/reftable"):
		s.Watch.Add(dir+"/reftable", "tables.list")
	case exists(dir + "/logs"):
		s.Watch.Add(dir+"/logs", "HEAD")
	default: // The first commit makes it.
		s.Watch.Add(dir, "logs")
	}
}

// NeedsSearch reports whether a change to a watched path is beyond a quick scan,
// because the ignore rules changed or git moved to another commit.
func NeedsSearch(path string) bool {
	name := filepath.Base(path)
	return name == ".gitignore" || name == "logs" || name == "tables.list" || strings.HasSuffix(path, "/logs/HEAD")
}
