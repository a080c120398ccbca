package scan

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/text/confedit"
	"github.com/agentcoord/coord/internal/text/textfile"
)

// settingsKey identifies a [settingsFile]. Its keys are joined by NUL.
type settingsKey struct{ path, keys string }

// settingsFile is a part of a file of settings, which holds while the file has that stamp.
type settingsFile struct {
	value     editors.Value
	stamp     stamp
	cacheable bool
}

// settingsAt is [scanner.nodeAt] for a file of which nothing is stored, so that any link is followed.
func (s *scanner) settingsAt(path string) (node, bool) {
	n, ok := s.nodeAt(path)
	if !ok || n.problem == nil {
		return n, ok && (n.path == path || exists(path)) // Its name may be in another letter case.
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return node{}, false
	}
	s.watchFile(path)
	info, err := os.Stat(target)
	return node{path: path, real: target, root: anywhere, ignored: n.ignored, isDir: err == nil && info.IsDir()}, err == nil
}

// readSettings returns the part at keys of a file, from the previous scan if that has not changed.
func (s *scanner) readSettings(n node, keys []string) *settingsFile {
	key := settingsKey{n.path, strings.Join(keys, "\x00")}
	if f := s.settings[key]; f != nil {
		return f
	}
	var f *settingsFile
	if s.Previous != nil {
		f = s.Previous.settings[key]
	}
	current, err := stampOf(n.real)
	if f == nil || !f.cacheable || f.stamp != current {
		f = &settingsFile{stamp: current, cacheable: err == nil && current.isReliable()}
		f.value = decodeSettings(n, keys)
	}
	s.settings[key] = f
	return f
}

// decodeSettings returns an unset value for a file that is unreadable or malformed.
func decodeSettings(n node, keys []string) editors.Value {
	var text string
	if len(keys) > 0 && editors.SyntaxOf(n.path) == editors.JSON {
		text = readExcerpt(n.real, keys)
	} else {
		text = readText(n.real, maxUserConfig)
	}
	return mcpconfig.DecodeSettings(n.path, text).Get(keys...)
}

// readExcerpt returns a JSON file of any size with only the member at keys, or "".
func readExcerpt(path string, keys []string) string {
	r, err := textfile.Open(path)
	if err != nil {
		return ""
	}
	defer func() { _ = r.Close() }()
	text, err := confedit.Excerpt(textfile.NewReader(r), [][]string{keys})
	if err != nil {
		return ""
	}
	return text
}

func readSmallText(path string) string { return readText(path, snapshot.MaxContent) }

// readText returns the text of a file, or "" if it is unreadable or over the limit.
func readText(path string, limit int64) string {
	data, err := textfile.ReadBytes(path, limit)
	if err != nil {
		return ""
	}
	text, _ := textfile.DecodeLossy(data) // What is not text is empty.
	return text.Content
}
