package lint

// This file finds the imports and the Markdown links that name no file.

import (
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
)

// maxLinks bounds the look-ups that one file can cause.
const maxLinks = 1000

func (l *linter) checkReferences(doc document) {
	r := doc.row
	if isSample(r) || !isMarkdown(doc.file) && !isGuide(r) {
		return
	}
	if r.Kind == snapshot.Instructions {
		l.checkImports(doc)
	}
	// A skill's other pages are often templates, or copies of a manual with the links of its site.
	if doc.file == fileOf(r) && (r.Kind == snapshot.Skill || r.Kind == snapshot.Instructions && r.Place != "") {
		l.checkLinks(doc)
	}
}

func (l *linter) checkImports(doc document) {
	dir := path.Dir(doc.file)
	isBroken := func(written string) bool {
		target := path.Join(dir, written)
		return l.looksLikeImport(dir, written) && l.isMissing(target) && !l.isResolved(doc.row, target)
	}
	// Telling prose from code takes longer than a first look at all words with an @.
	if !slices.ContainsFunc(scan.FindImports(wordsWithAt(doc.text)), isBroken) {
		return
	}
	for _, written := range scan.FindImports(doc.text) {
		if !isBroken(written) {
			continue
		}
		f := finding{
			rule:          brokenImport,
			source:        doc.file,
			line:          lineOfImport(doc.text, written),
			message:       "the import " + quote("@"+written) + " names no file",
			fix:           "correct the path, or put it in backticks if it is no import",
			unlessIgnored: l.realPath(path.Join(dir, written)),
		}
		if fromRoot := l.findAbove(dir, written); fromRoot != "" {
			if !l.isImportedRelatively(doc.row) {
				continue
			}
			f.fix = "write " + quote("@"+relativeTo(dir, fromRoot)) + ", since a path starts at the file that has it"
		}
		l.log.add(f)
	}
}

// lineOfImport returns the first line with an import whose path ends in a name, or 0.
func lineOfImport(text, name string) int {
	endsInName := func(written string) bool { return strings.HasSuffix(written, name) }
	number := 0
	for line := range strings.Lines(text) {
		number++
		if slices.ContainsFunc(scan.FindImports(strings.TrimSpace(line)), endsInName) {
			return number
		}
	}
	return 0
}

// wordsWithAt returns what follows each @ of a text in its line, as lines that hold no code or comment.
func wordsWithAt(text string) string {
	var words strings.Builder
	for _, rest := range strings.Split(text, "@")[1:] {
		if end := strings.IndexAny(rest, "\n`<"); end >= 0 {
			rest = rest[:end]
		}
		words.WriteString("@" + rest + "\n")
	}
	return words.String()
}

// looksLikeImport tells a path from a person's handle, a package such as @types/node or a decorator.
func (l *linter) looksLikeImport(dir, written string) bool {
	first, _, hasFolder := strings.Cut(written, "/")
	switch {
	case first == "" || first == "~" || isPlaceholderPath(written):
		return false
	case first == "." || first == "..":
		return hasFolder
	}
	return isMarkdown(written) || hasFolder && path.Ext(written) != "" && l.exists(path.Join(dir, first))
}

// isResolved reports whether the scan has found an import, which it does in any letter case.
func (l *linter) isResolved(importer *row, target string) bool {
	return slices.ContainsFunc(importer.Imports, func(id string) bool { return strings.EqualFold(l.byID[id].Source, target) })
}

// isImportedRelatively reports whether an editor expands the imports of a row. In any other, as in a rule
// that is attached on request, an @path is a mention that the model looks up from the root.
func (l *linter) isImportedRelatively(r *row) bool {
	if r.Place == "" || placeOf(r).Has(editors.OptIn|editors.NoImports) {
		return false
	}
	return slices.ContainsFunc(l.clients, func(ed *editors.Editor) bool {
		return ed == placeOf(r).owner && ed.Context.ImportDepth > 0
	})
}

// checkLinks is lenient, as a model is: it takes a path from the file, its real place or any folder above.
func (l *linter) checkLinks(doc document) {
	dir := path.Dir(l.realPath(doc.file))
	isBroken := func(written string) bool {
		file, isFile := fileOfLink(written)
		return isFile && l.isMissing(path.Join(dir, file)) && l.findAbove(path.Dir(doc.file), file) == ""
	}
	if !slices.ContainsFunc(linkTargets(doc.text), isBroken) { // This only saves time.
		return
	}
	for _, written := range linkTargets(scan.Prose(doc.text)) {
		if !isBroken(written) {
			continue
		}
		file, _ := fileOfLink(written)
		l.log.add(finding{
			rule:          brokenLink,
			severity:      Warning,
			source:        doc.file,
			line:          lineOf(doc.text, "]("+written),
			message:       "the link to " + quote(file) + " names no file",
			fix:           "correct the path, or remove the link",
			unlessIgnored: l.realPath(path.Join(dir, file)),
		})
	}
}

// linkTargets returns the distinct destinations of a text's inline links.
func linkTargets(text string) []string {
	var targets []string
	_, rest, found := strings.Cut(text, "](")
	for found && len(targets) < maxLinks {
		end := strings.IndexAny(rest, "()] \n")
		isWhole := end > 0 && (rest[end] == ')' || strings.HasPrefix(rest[end:], ` "`))
		if isWhole && !slices.Contains(targets, rest[:end]) {
			targets = append(targets, rest[:end])
		}
		_, rest, found = strings.Cut(rest, "](")
	}
	return targets
}

// fileOfLink returns the relative path of the file that a link names. An address, an anchor,
// a page of a site and a word such as "url" name none.
func fileOfLink(written string) (file string, isFile bool) {
	u, err := url.Parse(written)
	if err != nil || u.Scheme != "" || u.Host != "" || isPlaceholderPath(u.Path) {
		return "", false
	}
	isRelative := !path.IsAbs(u.Path) && !strings.HasPrefix(u.Path, "~") && !strings.HasPrefix(u.Path, "www.")
	hasExtension := len(path.Ext(u.Path)) > 1
	return u.Path, isRelative && hasExtension && (isMarkdown(u.Path) || strings.Contains(u.Path, "/"))
}

// isPlaceholderPath reports whether a path only shows the form of one.
func isPlaceholderPath(file string) bool {
	return strings.ContainsAny(file, "<>{}[]*$…") || containsAny(strings.ToLower(file), "...", "path/to/", "xxx")
}
