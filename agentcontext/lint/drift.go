package lint

// This file finds the copies for different editors that no longer say the same.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
)

// maxCopies bounds the comparisons for one name.
const maxCopies = 16

// copyKey is what files have in common that may be copies of each other.
type copyKey struct{ kind, folder, name string }

func (l *linter) checkDrift() {
	var keys []copyKey
	groups := map[copyKey][]*row{}
	for _, r := range l.judged {
		key, ok := copyKeyOf(r)
		if !ok || len(groups[key]) >= maxCopies {
			continue
		}
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], r)
	}
	for _, key := range keys {
		l.checkCopies(groups[key])
	}
}

func copyKeyOf(r *row) (key copyKey, ok bool) {
	key = copyKey{kind: r.Kind, folder: r.Folder}
	switch {
	case r.ContentHash == "" || isSample(r):
		return key, false
	case r.Kind == snapshot.Skill:
		key.name = r.Name
		return key, true
	case placeOf(r).Has(editors.Rule):
		key.name, _, _ = strings.Cut(path.Base(r.Source), ".")
		return key, key.name != ""
	}
	return key, isGuide(r)
}

// checkCopies reports each file that has drifted from one before it. The shared file comes first.
func (l *linter) checkCopies(copies []*row) {
	if i := slices.IndexFunc(copies, func(r *row) bool { return placeOf(r).isShared() }); i > 0 {
		copies = slices.Concat(copies[i:i+1], copies[:i], copies[i+1:])
	}
	for i, r := range copies {
		isRepeat := slices.ContainsFunc(copies[:i], func(earlier *row) bool { return earlier.ContentHash == r.ContentHash })
		if isRepeat {
			continue
		}
		for _, original := range copies[:i] {
			areJoined := slices.Contains(r.Imports, original.Id) || slices.Contains(original.Imports, r.Id)
			if original.Place != r.Place && !areJoined && l.reportDrift(original, r) {
				break
			}
		}
	}
}

// reportDrift reports whether r is a copy of original, and makes a finding if the two differ.
func (l *linter) reportDrift(original, r *row) (isCopy bool) {
	f := finding{
		rule:   drift,
		editor: placeOf(r).owner,
		source: fileOf(r),
		fix:    "merge the differences into one of them, and make the other an import or a link",
	}
	other := fileOf(original)
	switch compareTexts(l.textOf(original), l.textOf(r)) {
	case unrelated:
		return false
	case drifted:
		f.line = firstOwnLine(l.textOf(r), l.textOf(original))
	case alike:
		page := l.firstDriftedPage(original, r)
		if page == "" {
			return true
		}
		f.source = path.Join(r.Source, page)
		other = path.Join(original.Source, page)
	}
	f.message = fmt.Sprintf("%s and %s are copies that have drifted apart", f.source, other)
	l.log.add(f)
	return true
}

// firstDriftedPage returns the first file that two skills both have, and that differs in its words, or "".
func (l *linter) firstDriftedPage(a, b *row) string {
	hashes := map[string]string{}
	for _, f := range a.Files {
		hashes[f.Path] = f.ContentHash
	}
	for _, f := range b.Files {
		hash := hashes[f.Path]
		if hash == "" || hash == f.ContentHash {
			continue
		}
		textA := l.text(path.Join(a.Source, f.Path), hash)
		textB := l.text(path.Join(b.Source, f.Path), f.ContentHash)
		if compareTexts(textA, textB) != alike {
			return f.Path
		}
	}
	return ""
}
