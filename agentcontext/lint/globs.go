package lint

// This file finds the rules that apply to no file.

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentcoord/coord/internal/editors"
)

// maxAlternatives bounds the commas and braces of a glob that is matched, as the time grows with their product.
const maxAlternatives = 64

func (l *linter) checkGlobs() {
	var matcher *globMatcher
	for _, r := range l.judged {
		if !r.OnDemand || len(r.Globs) == 0 || !placeOf(r).Has(editors.Rule) || isSample(r) {
			continue
		}
		if matcher == nil {
			matcher = &globMatcher{files: strings.Split(string(l.files), "\x00"), known: map[string]bool{}}
		}
		l.checkGlobsOf(r, matcher)
	}
}

// checkGlobsOf reports the globs of a rule that matches nothing. In one that does match, a spare glob
// such as *.jsx is harmless, so there it reports only one whose folder is gone.
func (l *linter) checkGlobsOf(r *row, matcher *globMatcher) {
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

	matches := func(glob string) bool { return matcher.matches(r.Folder, glob) || matcher.matches(".", glob) }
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
	files []string
	known map[string]bool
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
	return slices.ContainsFunc(m.files, func(file string) bool {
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
