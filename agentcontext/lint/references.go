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
	for _, written := range scan.FindImports(doc.text) {
		target := path.Join(dir, written)
		if !l.looksLikeImport(dir, written) || !l.isMissing(target) || l.isResolved(doc.row, target) {
			continue
		}
		f := finding{
			rule:          brokenImport,
			source:        doc.file,
			line:          lineOf(doc.text, "@"+written),
			message:       "the import " + quote("@"+written) + " names no file",
			fix:           "correct the path, or put it in backticks if it is no import",
			unlessIgnored: l.realPath(target),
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
	for _, written := range linkTargets(doc.text) {
		file, isFile := fileOfLink(written)
		target := path.Join(path.Dir(l.realPath(doc.file)), file)
		if !isFile || !l.isMissing(target) || l.findAbove(path.Dir(doc.file), file) != "" {
			continue
		}
		l.log.add(finding{
			rule:          brokenLink,
			severity:      Warning,
			source:        doc.file,
			line:          lineOf(doc.text, "]("+written),
			message:       "the link to " + quote(file) + " names no file",
			fix:           "correct the path, or remove the link",
			unlessIgnored: l.realPath(target),
		})
	}
}

// linkTargets returns the distinct destinations of a text's inline links, outside code and comments.
func linkTargets(text string) []string {
	if !strings.Contains(text, "](") {
		return nil
	}
	var targets []string
	_, rest, found := strings.Cut(scan.Prose(text), "](")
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
