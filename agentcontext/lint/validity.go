package lint

// This file finds the files that editors cannot use.

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/scrub"
)

// The Agent Skills format names a skill's file, and limits the characters of its description.
const (
	skillFile      = "SKILL.md"
	maxDescription = 1024
)

// checkValidity gives each file one finding, which is the worst of all the links to it.
func (l *linter) checkValidity() {
	worst := map[string]finding{} // by source
	for _, r := range l.judged {
		f := l.faultOf(r)
		if f.message == "" || isSample(r) {
			continue
		}
		if r.ContentHash != "" {
			f.source = l.realPath(f.source)
		}
		f.message = f.source + " " + f.message
		if known, ok := worst[f.source]; !ok || known.severity == Warning {
			worst[f.source] = f
		}
	}
	for _, f := range worst {
		l.log.add(f)
	}
}

// faultOf returns the worst that is wrong with a row. The message is the rest of a sentence
// that starts with the source, and is empty if all is well.
func (l *linter) faultOf(r *row) finding {
	f := finding{rule: validityRuleOf(r), source: fileOf(r)}
	switch {
	case r.Status == snapshot.Invalid || r.Status == snapshot.Unreadable:
		if link := l.faultyLinkTo(r); link.message != "" {
			return link
		}
		f.line = lineNamedIn(r.Error)
		f.message = "is " + r.Status + ": " + scrub.Text(r.Error)
		f.fix = "mend or remove the file"
		return f
	case r.BytesReplaced && r.Kind != snapshot.Skill:
		f.severity = Warning
		f.line = lineNamedIn(r.Error)
		f.message = "has bytes that are not UTF-8, so a model gets other characters there"
		f.fix = "save it as UTF-8"
		return f
	case r.Status != snapshot.OK:
		return f
	case r.Kind == snapshot.Instructions && l.isUTF16(r):
		f.severity = Warning
		f.line = 1
		f.message = "is saved as UTF-16, which editors read as UTF-8, so a model gets it garbled"
		f.fix = "save it as UTF-8"
		return f
	case r.Kind == snapshot.Skill:
		return l.faultOfSkill(r, f)
	case placeOf(r).Has(editors.Rule | editors.Unread):
		return l.faultOfRule(r, f)
	}
	return f
}

func validityRuleOf(r *row) string {
	switch {
	case r.Kind == snapshot.Skill:
		return invalidSkill
	case r.Kind == snapshot.MCPConfig:
		return invalidConfig
	case placeOf(r).Has(editors.Rule):
		return invalidRule
	}
	return invalidFile
}

// faultyLinkTo returns the finding for a row that is a link which leads nowhere, or out of the checkout.
func (l *linter) faultyLinkTo(r *row) finding {
	link := r.Source
	target, err := os.Readlink(l.abs(link))
	if err != nil && r.Kind == snapshot.Skill {
		link = path.Join(link, skillFile)
		target, err = os.Readlink(l.abs(link))
	}
	if err != nil || r.ContentHash != "" {
		return finding{}
	}

	f := finding{rule: brokenLink, source: link, fix: "point it to a file of the repository, by a relative path"}
	destination := path.Join(l.realPath(path.Dir(link)), target)
	_, err = os.Stat(l.abs(link))
	switch {
	case path.IsAbs(target) || !filepath.IsLocal(destination) || !filepath.IsLocal(l.realPath(link)):
		f.message = "is a link that leads out of the repository, so other clones lack its file"
	case err == nil:
		return finding{}
	case l.exists(destination):
		f.message = "is a link to " + quote(target) + ", which is itself a link that leads nowhere"
	case l.isMissing(destination):
		f.message = "is a link to " + quote(target) + ", which does not exist"
		f.unlessIgnored = l.realPath(destination)
	default:
		f.severity = Warning
		f.message = "is a link to " + quote(target) + ", which lies in a submodule that lacks it"
		f.fix = "check the submodule out"
	}
	return f
}

func (l *linter) faultOfSkill(r *row, f finding) finding {
	switch length := utf8.RuneCountInString(r.Description); {
	case path.Base(fileOf(r)) != skillFile:
		f.severity = Warning
		f.message = "is found only on a file system that ignores letter case"
		f.fix = "rename it to " + skillFile
	case r.Description == "":
		if !l.isRefused(r) {
			f.severity = Warning
		}
		f.line = 1
		f.message = "has no description, by which a model picks a skill"
		f.fix = "start it with front matter that has a name and a description"
	case strings.Contains(r.Error, "YAML"):
		f.severity = Warning
		f.line = lineNamedIn(r.Error)
		f.message = "has front matter that is not valid YAML, so strict editors skip the skill"
		f.fix = "put the value in quotes"
	case length > maxDescription:
		f.severity = Warning
		f.line = lineOf(l.textOf(r), "description")
		f.message = fmt.Sprintf("has a description of more than %d characters, which editors cut or refuse", maxDescription)
		f.fix = "shorten the description"
	}
	return f
}

func (l *linter) faultOfRule(r *row, f finding) finding {
	p := placeOf(r)
	text := l.textOf(r)
	if p.Has(editors.Unread) {
		if p.owner != nil && !strings.EqualFold(path.Base(r.Source), "README.md") && !l.isLoadedAnyway(r) {
			f.severity = Warning
			f.editor = p.owner
			f.message = "lies among the rules of " + p.owner.Title + ", which ignores a file with such a name"
			f.fix = "give it the extension of the editor's rules"
		}
		return f
	}

	// Plain Markdown may start with a line of dashes too, but no key follows that.
	_, afterMark, _ := strings.Cut(strings.TrimSpace(text), "\n")
	firstWord, _, _ := strings.Cut(strings.ReplaceAll(afterMark, "\n", " "), " ")
	if err := scan.CheckFrontmatter(text); err != nil && strings.HasSuffix(firstWord, ":") {
		f.line = lineNamedIn(err.Error())
		f.message = "is invalid: " + err.Error()
		f.fix = "mend the front matter"
	}
	return f
}

// isRefused reports whether one of the editors finds a row and does not take it.
func (l *linter) isRefused(r *row) bool {
	return slices.ContainsFunc(l.clients, func(ed *editors.Editor) bool { return l.view(ed, r.Folder, r.Kind).whySkipped(r) != "" })
}

// isLoadedAnyway reports whether an import or a setting gives a file to one of the editors.
func (l *linter) isLoadedAnyway(r *row) bool {
	return slices.ContainsFunc(l.clients, func(ed *editors.Editor) bool { return l.view(ed, r.Folder, r.Kind).sees(r) })
}
