package lint

// This file plans the repairs. Each adds a line, a file or a link, and takes nothing away.

import (
	"cmp"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// repair is one change to a file. It has either a target or an import line.
type repair struct {
	file string
	// target makes the file a link. It is relative to the file's folder.
	target string

	importLine string
	// before is nil for a new file. Both are the bytes as they are saved.
	before, after []byte
}

func (r *repair) describe() string {
	switch {
	case r.target != "":
		return "make " + r.file + " a link to " + r.target
	case r.before == nil:
		return "create " + r.file + " with the line " + r.importLine
	}
	return "add the line " + r.importLine + " to " + r.file
}

// skillLinks are the links that give an editor the skills of one folder.
type skillLinks struct {
	// dir is where the editor looks for skills.
	dir    string
	skills []*row
	// isWholeFolder says that there are no other skills beside them.
	isWholeFolder bool
}

// repairPlan collects the repairs that the checks ask for.
type repairPlan struct {
	byFile     map[string]*repair
	skillLinks []*skillLinks
}

// add takes a repair, unless its file has one.
func (p *repairPlan) add(r *repair) {
	if !p.has(r.file) {
		p.byFile[r.file] = r
	}
}

func (p *repairPlan) has(file string) bool { return p.byFile[file] != nil }

// placesFor returns the places in a project where a file could be put for an editor: the shared
// ones, which serve others too, and then its own, the shortest first.
func placesFor(ed *editors.Editor, kind string) []place {
	var candidates []place
	for _, p := range places() {
		_, inHome := p.InHome()
		if p.Kind == kind && !inHome && (p.isShared() || p.owner == ed) && !p.Has(editors.Rule|editors.Unread) {
			candidates = append(candidates, p)
		}
	}
	rank := func(p place) int {
		if p.isShared() {
			return 0
		}
		return len(p.Pattern)
	}
	slices.SortFunc(candidates, func(a, b place) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Pattern, b.Pattern))
	})
	return candidates
}

// repairGuide returns the repair that gives an editor a guide, or nil if none is safe.
func (l *linter) repairGuide(v *view, guide *row) *repair {
	if !isGuide(guide) || guide.Status != snapshot.OK || l.isUTF16(guide) || usualName(guide) != "" {
		return nil
	}
	// A file that the editor has is better than a second one beside it.
	if own := v.ownGuide(); own != nil {
		return l.addImport(v, own, guide)
	}
	candidates := placesFor(v.editor, snapshot.Instructions)
	// An import in the editor's usual file is better than the shared one as a link, which git cannot make
	// everywhere. But if another editor gets that link anyway, this one would load the guide twice.
	isShared := l.repairs.has(path.Join(v.folder, sharedInstructions))
	if v.editor.Context.ImportDepth > 0 && len(candidates) > 1 && !isShared {
		slices.Reverse(candidates[:2])
	}
	for _, p := range candidates {
		if r := l.addGuide(v, p, guide); r != nil {
			return r
		}
	}
	return nil
}

// addImport returns the repair that has the file of own import a guide, or nil.
func (l *linter) addImport(v *view, own, guide *row) *repair {
	changed := proto.CloneOf(own)
	changed.Imports = append(changed.Imports, guide.Id)
	isUTF8 := !own.BytesReplaced && !l.isUTF16(own)
	if !isUTF8 || !l.mayEdit(own) || l.isFlattenedLink(own, guide) || l.imports(guide, own) || !v.with(changed).sees(guide) {
		return nil
	}

	relative := relativeTo(path.Dir(own.Source), guide.Source)
	text, ok := withImport(l.textOf(own), relative)
	before, stored := l.scanned.Content(own.ContentHash)
	after, err := textfile.Rewrite(before, text)
	if !ok || !stored || err != nil {
		return nil
	}
	return &repair{file: own.Source, importLine: "@" + relative, before: append([]byte{}, before...), after: after}
}

// withImport puts an import at the start of a text's body. It reports whether the line
// counts as an import there, which it does not inside code or a comment.
func withImport(text, file string) (string, bool) {
	start := bodyOffset(text)
	isOpenLine := start > 0 && text[start-1] != '\n'
	text = text[:start] + "@" + file + "\n\n" + text[start:]
	return text, !isOpenLine && slices.Contains(scan.FindImports(text), file)
}

// addGuide returns the repair that puts a new file in a place, or nil. That imports
// the guide if the editor follows imports, and is otherwise a link to it.
func (l *linter) addGuide(v *view, p place, guide *row) *repair {
	file := path.Join(v.folder, p.Pattern)
	if strings.Contains(p.Pattern, "*") || !l.mayCreate(file, p, v.folder) {
		return nil
	}
	relative := relativeTo(path.Dir(file), guide.Source)
	added := l.madeUpRow(v, p, file, guide)
	if !v.with(added).sees(added) || l.wouldHide(v, added) {
		return nil
	}

	added.Imports = []string{guide.Id}
	if !p.isShared() && v.with(added).sees(guide) {
		line := "@" + relative
		return &repair{file: file, importLine: line, after: []byte(line + "\n")}
	}

	if len(guide.Imports) > 0 && path.Dir(file) != path.Dir(guide.Source) {
		return nil // Through a link, its imports would start in another folder.
	}
	return &repair{file: file, target: relative}
}

// wouldHide reports whether a new file would take the place of one that the editor sees, also further down.
func (l *linter) wouldHide(v *view, added *row) bool {
	rows := slices.Clone(v.rows)
	for folder, inFolder := range l.byFolder {
		if folder != v.folder && (v.folder == "." || strings.HasPrefix(folder, v.folder+"/")) {
			rows = append(rows, inFolder...)
		}
	}
	now := newView(v.viewKey, rows)
	then := now.with(added)
	return slices.ContainsFunc(now.seen, func(r *row) bool { return !then.sees(r) })
}

// repairSkills returns the links that give an editor some skills of one folder, or nil.
func (l *linter) repairSkills(v *view, skills []*row, isWholeFolder bool) *skillLinks {
	for _, p := range placesFor(v.editor, snapshot.Skill) {
		dir := path.Join(v.folder, path.Dir(path.Dir(p.Pattern)))
		linkTo := func(skill *row) string { return path.Join(dir, path.Base(skill.Source)) }
		isInTheWay := func(skill *row) bool { return !l.mayCreate(linkTo(skill), p, v.folder) }
		if slices.ContainsFunc(skills, isInTheWay) {
			continue
		}
		added := l.madeUpRow(v, p, linkTo(skills[0]), skills[0])
		if v.with(added).sees(added) {
			return &skillLinks{dir: dir, skills: skills, isWholeFolder: isWholeFolder}
		}
	}
	return nil
}

// madeUpRow returns the row that a scan would make of a new file in a place, if that had the content of like.
func (l *linter) madeUpRow(v *view, p place, source string, like *row) *row {
	r := &row{
		Id:          snapshot.ID(like.Kind, source),
		Kind:        like.Kind,
		Source:      source,
		Scope:       like.Scope,
		Status:      like.Status,
		Name:        like.Name,
		ContentHash: like.ContentHash,
		SizeBytes:   like.SizeBytes,
		Place:       p.Pattern,
		Folder:      v.folder,
	}
	if why := l.scanned.WouldSkip(v.start(), r, like); why != "" {
		r.Uses = []*coordv1.ResourceUse{{Client: v.editor.Name, LaunchDir: ".", Effect: &coordv1.SettingsEffect{Skipped: why}}}
	}
	return r
}

// finishRepairs returns all repairs, sorted by file. Where a place for skills is new and gets all that
// one folder has, it becomes a link to that folder, so that it will have later skills too.
func (l *linter) finishRepairs() []*repair {
	plan := &l.repairs
	for _, links := range plan.skillLinks {
		from := path.Dir(links.skills[0].Source)
		hasOtherSource := slices.ContainsFunc(plan.skillLinks, func(other *skillLinks) bool {
			return other.dir == links.dir && (path.Dir(other.skills[0].Source) != from || !other.isWholeFolder)
		})
		if !hasOtherSource && !l.exists(links.dir) {
			plan.add(&repair{file: links.dir, target: relativeTo(path.Dir(links.dir), from)})
			continue
		}
		for _, skill := range links.skills {
			plan.add(&repair{file: path.Join(links.dir, path.Base(skill.Source)), target: relativeTo(links.dir, skill.Source)})
		}
	}
	return slices.SortedFunc(maps.Values(plan.byFile), func(a, b *repair) int { return cmp.Compare(a.file, b.file) })
}

// relativeTo returns the way from a folder to a file. Both are relative to the root, so there always is one.
func relativeTo(dir, file string) string {
	relative, _ := filepath.Rel(dir, file)
	return relative
}
