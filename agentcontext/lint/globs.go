package lint

// This file finds the globs that match no file.

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
)

// maxAlternatives bounds the commas and braces of a glob that is matched, as the time grows with their product.
const maxAlternatives = 64

func (l *linter) checkGlobs() {
	for _, r := range l.judged {
		if r.OnDemand && len(r.Globs) > 0 && placeOf(r).Has(editors.Rule) && !isSample(r) {
			l.checkGlobsOf(r)
		}
	}
}

// checkListedFiles reports the instructions that a config at the root lists, and that the repository lacks.
func (l *linter) checkListedFiles() {
	for _, ed := range l.clients {
		for _, p := range l.scanned.ExtraPlaces(loadrules.Start{Editor: ed, Dir: "."}) {
			if p.IsExpected && filepath.IsLocal(p.Pattern) && !l.matcher.matches(".", "**/"+cleanGlob(p.Pattern)) {
				l.reportListedFile(ed, p.Pattern)
			}
		}
	}
}

func (l *linter) reportListedFile(ed *editors.Editor, glob string) {
	for _, config := range l.byFolder["."] {
		if config.Kind != snapshot.MCPConfig || !config.Portable || placeOf(config).owner != ed {
			continue
		}
		if line := lineOf(l.textOf(config), glob); line > 0 && l.isMissing(cleanGlob(glob)) {
			l.log.add(finding{
				rule:          unmatchedGlob,
				editor:        ed,
				source:        config.Source,
				line:          line,
				message:       "the config lists the instructions " + quote(glob) + ", which match no file",
				fix:           "correct the path, or remove it",
				unlessIgnored: l.realPath(cleanGlob(glob)),
			})
		}
	}
}

// checkGlobsOf reports the globs of a rule that matches nothing. In one that does match, a spare glob
// such as *.jsx is harmless, so there it reports only one whose folder is gone.
func (l *linter) checkGlobsOf(r *row) {
	text := l.textOf(r)
	source := l.realPath(r.Source)
	var globs []string
	for _, glob := range r.Globs {
		switch {
		case !doublestar.ValidatePattern(glob):
			l.log.add(finding{
				rule:    invalidRule,
				source:  source,
				line:    lineOf(text, glob),
				message: source + " has the malformed glob " + quote(glob),
				fix:     "close its brackets and braces",
			})
		case !strings.HasPrefix(glob, "!"):
			globs = append(globs, glob)
		}
	}

	matches := func(glob string) bool { return l.matcher.matches(r.Folder, glob) || l.matcher.matches(".", glob) }
	ruleApplies := slices.ContainsFunc(globs, matches)
	for _, glob := range globs {
		base, _ := doublestar.SplitPattern(cleanGlob(glob))
		folder := path.Join(r.Folder, base)
		if ruleApplies && (!l.isMissing(folder) || matches(glob)) {
			continue
		}
		f := finding{
			rule:    unmatchedGlob,
			source:  source,
			line:    lineOf(text, glob),
			message: "the glob " + quote(glob) + " matches no file",
			fix:     "correct the glob, or remove it",
		}
		if example := l.realPath(path.Join(folder, path.Base(glob))); l.isMissing(example) {
			f.unlessIgnored = example
		}
		l.log.add(f)
	}
}

func cleanGlob(glob string) string { return strings.TrimPrefix(path.Clean(glob), "/") }

// globMatcher says whether a glob matches any file of the checkout.
type globMatcher struct {
	files func() []string
	known map[string]bool
}

// newGlobMatcher takes paths that each end in a NUL. Most checkouts have no glob, so it splits them at the first.
func newGlobMatcher(files []byte) *globMatcher {
	return &globMatcher{
		files: sync.OnceValue(func() []string { return strings.Split(string(files), "\x00") }),
		known: map[string]bool{},
	}
}

// matches takes a glob in the widest sense that an editor gives it: one without a slash
// matches at any depth, and one that matches a folder matches all in it.
func (m *globMatcher) matches(folder, glob string) bool {
	glob = cleanGlob(glob)
	isBeyondUs := strings.Count(glob, ",")*strings.Count(glob, "{") > maxAlternatives || strings.Contains(glob, "(")
	if isBeyondUs {
		return true
	}
	if !strings.Contains(glob, "/") {
		glob = "**/" + glob
	}
	if folder != "." {
		glob = "**/" + glob // The folder's own name could read as a glob, and is checked as a prefix.
	}

	key := folder + "\x00" + glob
	if _, known := m.known[key]; !known {
		m.known[key] = m.search(strings.TrimPrefix(folder+"/", "./"), glob)
	}
	return m.known[key]
}

func (m *globMatcher) search(prefix, glob string) bool {
	literal := longestLiteral(glob)
	inFolder := glob + "/**"
	return slices.ContainsFunc(m.files(), func(file string) bool {
		if file == "" || !strings.HasPrefix(file, prefix) || !strings.Contains(file, literal) { // This only saves time.
			return false
		}
		return doublestar.MatchUnvalidated(glob, file) || doublestar.MatchUnvalidated(inFolder, file)
	})
}

// longestLiteral returns a text that every match of a glob holds.
func longestLiteral(glob string) string {
	if i := strings.IndexAny(glob, `[{\`); i >= 0 {
		glob = glob[:i]
	}
	longest := ""
	for part := range strings.FieldsFuncSeq(glob, func(r rune) bool { return r == '*' || r == '?' || r == '/' }) {
		if len(part) > len(longest) {
			longest = part
		}
	}
	return longest
}
