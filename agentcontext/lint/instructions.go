package lint

// This file finds the instructions that an editor does not get.

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
)

// maxPointerBytes is the size up to which a file that names another does no more than point to it.
const maxPointerBytes = 500

func (l *linter) checkInstructions() {
	folders, rowsIn := l.foldersWith(snapshot.Instructions)
	var views []*view
	for _, folder := range folders {
		guides := l.guidesAmong(rowsIn[folder])
		for _, ed := range l.clients {
			v := l.view(ed, folder, snapshot.Instructions)
			views = append(views, v)
			l.checkGuides(v, guides)
			l.checkUnfollowedImports(v)
			l.checkCutOff(v)
		}
	}
	l.checkCost(views)
}

// isGuide reports whether a row has the general instructions of its folder, as AGENTS.md does and a rule does not.
func isGuide(r *row) bool {
	p := placeOf(r)
	return p.Kind == snapshot.Instructions && !p.Has(editors.Rule|editors.Unread)
}

// guidesAmong returns the guides of one folder that have something of their own to say, the shared one first.
// For want of any, it returns the rules that always apply.
func (l *linter) guidesAmong(rows []*row) []*row {
	all := slices.DeleteFunc(slices.Clone(rows), func(r *row) bool { return !isGuide(r) })
	if len(all) == 0 {
		return slices.DeleteFunc(slices.Clone(rows), func(r *row) bool {
			return r.OnDemand || !placeOf(r).Has(editors.Rule) || placeOf(r).Has(editors.Unread)
		})
	}

	var guides []*row
	for _, r := range all {
		standsFor := func(other *row) bool { return other != r && (l.isLinkTo(r, other) || l.pointsTo(r, other)) }
		switch {
		case strings.TrimSpace(l.textOf(r)) == "" || slices.ContainsFunc(all, standsFor) || l.isChapter(r):
		case placeOf(r).isShared():
			guides = slices.Insert(guides, 0, r)
		default:
			guides = append(guides, r)
		}
	}
	return guides
}

// isChapter reports whether an editor's own file in a subfolder is imported at the root.
// It is then a part of those instructions, and not the guide of its folder.
func (l *linter) isChapter(r *row) bool {
	importsIt := func(atRoot *row) bool { return atRoot.Portable && slices.Contains(atRoot.Imports, r.Id) }
	return r.Folder != "." && !placeOf(r).isShared() && slices.ContainsFunc(l.byFolder["."], importsIt)
}

func (l *linter) isLinkTo(r, target *row) bool {
	return r.ContentHash == target.ContentHash && l.realPath(r.Source) == target.Source
}

// pointsTo reports whether a file does little but import another, or name a longer one.
func (l *linter) pointsTo(r, target *row) bool {
	switch {
	case r.SizeBytes > maxPointerBytes:
		return false
	case slices.Contains(r.Imports, target.Id) && !slices.Contains(target.Imports, r.Id):
		return true
	}
	isNamed := strings.Contains(l.textOf(r), relativeTo(path.Dir(r.Source), target.Source))
	return isNamed && r.SizeBytes < target.SizeBytes && !slices.Contains(target.Imports, r.Id)
}

// checkGuides reports the guides of a folder that are meant for an editor, and that it misses. Another
// editor's own file is meant for it only if it gets nothing else there.
func (l *linter) checkGuides(v *view, guides []*row) {
	getsSome := slices.ContainsFunc(v.seen, func(r *row) bool { return folderOf(r) == v.folder || v.folder == "." })
	for _, guide := range guides {
		load := v.loads[guide.Id]
		if v.sees(guide) || load.State == loadrules.CutOff {
			getsSome = true
			continue
		}
		isMeant := placeOf(guide).isShared() || load.State == loadrules.Shadowed || !getsSome
		if !isMeant || l.isSwitchedOff(v, guide) || l.getsAnyway(v, guide) {
			continue
		}
		l.reportUnseenGuide(v, guide, getsSome)
		getsSome = true
	}
}

// getsAnyway reports whether the editor gets the words of a file from those that it sees, or
// needs none of them. A copy that has drifted counts, since another rule reports that.
func (l *linter) getsAnyway(v *view, r *row) bool {
	// A file that adds to instructions which it imports has the notes for its own editor.
	addsToSeen := slices.ContainsFunc(r.Imports, func(id string) bool { return v.sees(l.byID[id]) })
	if addsToSeen && isGuide(r) && !placeOf(r).isShared() {
		return true
	}
	return slices.ContainsFunc(v.seen, func(seen *row) bool {
		if seen.ContentHash == r.ContentHash || strings.Contains(l.textOf(seen), strings.TrimSpace(l.textOf(r))) {
			return true
		}
		return folderOf(seen) == folderOf(r) && compareTexts(l.textOf(r), l.textOf(seen)) != unrelated
	})
}

func (l *linter) reportUnseenGuide(v *view, guide *row, getsSome bool) {
	f := finding{rule: unseenInstructions, editor: v.editor, source: guide.Source}
	switch load := v.loads[guide.Id]; {
	case load.State == loadrules.Shadowed:
		f.rule = shadowed
		f.message = load.Reason
	case !getsSome && v.folder == ".":
		f.message = fmt.Sprintf("%s gets no instructions: it does not read %s", v.editor.Title, guide.Source)
	default:
		f.message = fmt.Sprintf("%s never sees %s", v.editor.Title, guide.Source)
	}
	if !l.log.wants(f.rule, f.source) {
		return
	}

	if r := l.repairGuide(v, guide); r != nil {
		f.fix = r.describe()
		f.fixable = true
		l.repairs.add(r)
	} else {
		f.fix = l.adviseOnGuide(v, guide)
	}
	l.log.add(f)
}

// adviseOnGuide says how to give an editor a guide by hand.
func (l *linter) adviseOnGuide(v *view, guide *row) string {
	if name := usualName(guide); name != "" {
		return "rename it to " + name
	}
	own := v.ownGuide()
	switch {
	case own == nil:
	case l.isFlattenedLink(own, guide):
		return own.Source + " is a link that git saved as a plain file; make it a link again"
	case v.editor.Context.ImportDepth > 0 && !l.isLinked(own.Source) && !l.imports(guide, own):
		return "import it in " + own.Source + " with the line @" + relativeTo(path.Dir(own.Source), guide.Source)
	}
	return "move its text into a file that " + v.editor.Title + " reads"
}

// usualName returns the name that editors know a guide by, if its own differs in letter case, or "".
func usualName(guide *row) string {
	if name := path.Base(guide.Place); name != path.Base(guide.Source) && strings.EqualFold(name, path.Base(guide.Source)) {
		return name
	}
	return ""
}

// isFlattenedLink reports whether a file holds just the path of another, as git writes a link where it makes none.
func (l *linter) isFlattenedLink(r, target *row) bool {
	return l.textOf(r) == relativeTo(path.Dir(r.Source), target.Source)
}

// checkUnfollowedImports reports the pages that a file imports for an editor which does not go that far.
func (l *linter) checkUnfollowedImports(v *view) {
	for _, importer := range v.seen {
		p := placeOf(importer)
		isMeant := folderOf(importer) == "" || importer.Folder == v.folder && (p.isShared() || p.owner == v.editor)
		if !isMeant || !importer.Portable || len(importer.Imports) == 0 {
			continue
		}
		var missed []string
		skipped := v.start().Effects()(importer).GetSkippedImports() // A setting or the user's consent decides these.
		for _, id := range importer.Imports {
			r := l.byID[id]
			if r.Portable && isMarkdown(r.Source) && !v.sees(r) && skipped[id] == "" && !l.getsAnyway(v, r) {
				missed = append(missed, r.Source)
			}
		}
		if len(missed) == 0 {
			continue
		}

		why := "follows no imports"
		if depth := v.editor.Context.ImportDepth; depth > 0 {
			why = fmt.Sprintf("follows imports at most %d deep", depth)
		}
		l.log.add(finding{
			rule:    unseenInstructions,
			editor:  v.editor,
			source:  importer.Source,
			line:    lineOfImport(l.textOf(importer), path.Base(missed[0])),
			message: fmt.Sprintf("%s %s, so it does not load %s", v.editor.Title, why, listBriefly(missed)),
			fix:     "move that text here, or say in words when to read it",
		})
	}
}

// listBriefly joins the first few items, and counts the rest.
func listBriefly(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}
