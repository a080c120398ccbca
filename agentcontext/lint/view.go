package lint

import (
	"maps"
	"path"
	"slices"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// viewKey names one kind of resource, as an editor sees it when it starts in a folder.
type viewKey struct {
	editor *editors.Editor
	folder string
	kind   string
}

// view says what the editor does with the rows that can matter there.
type view struct {
	viewKey

	rows  []*row
	loads map[string]*coordv1.ResourceLoad // by id
	// seen are the rows of the kind that can reach the model.
	seen []*row
}

// view returns what an editor that starts in a folder does with one kind of resource.
func (l *linter) view(ed *editors.Editor, folder, kind string) *view {
	folder = path.Clean(folder) // A row outside the usual places has none.
	key := viewKey{ed, folder, kind}
	if l.views[key] == nil {
		l.views[key] = newView(key, l.rowsOnTheWay(folder, kind))
	}
	return l.views[key]
}

func newView(key viewKey, rows []*row) *view {
	v := &view{viewKey: key, rows: rows, loads: map[string]*coordv1.ResourceLoad{}}
	for _, load := range key.start().View(rows) {
		v.loads[load.Id] = load
	}
	for _, r := range rows {
		if r.Kind == key.kind && v.sees(r) {
			v.seen = append(v.seen, r)
		}
	}
	return v
}

// rowsOnTheWay returns the rows of a kind from the root down to a folder, with the configs there and
// all that they import. A view of all rows for each folder would take time by the square of their number.
func (c *checkout) rowsOnTheWay(folder, kind string) []*row {
	ids := map[string]bool{}
	addFolder := func(folder string) {
		for _, r := range c.byFolder[folder] {
			if r.Kind == kind || r.Kind == snapshot.MCPConfig {
				ids[r.Id] = true
				c.addImports(ids, r)
			}
		}
	}
	addFolder(".")
	for ; folder != "."; folder = path.Dir(folder) {
		addFolder(folder)
	}

	var rows []*row
	for _, id := range slices.Sorted(maps.Keys(ids)) {
		rows = append(rows, c.byID[id])
	}
	return rows
}

// sees reports whether a row can reach the model.
func (v *view) sees(r *row) bool {
	load := v.loads[r.Id]
	return load != nil && loadrules.IsVisible(load.State)
}

// ownGuide returns the editor's own file of instructions in the view's folder, or nil.
func (v *view) ownGuide() *row {
	for _, r := range v.seen {
		if r.Folder == v.folder && isGuide(r) && placeOf(r).owner == v.editor && r.Portable {
			return r
		}
	}
	return nil
}

// whySkipped says why the editor passes over a row in one of its own places, or returns "".
func (v *view) whySkipped(r *row) string { return v.start().Effects()(r).GetSkipped() }

func (k viewKey) start() loadrules.Start { return loadrules.Start{Editor: k.editor, Dir: k.folder} }

// isSwitchedOff reports whether the repository's own settings keep a row from the editor, which is no fault.
func (l *linter) isSwitchedOff(v *view, r *row) bool {
	if v.whySkipped(r) == "" {
		return false
	}
	return slices.ContainsFunc(v.editor.Context.SettingsFiles, func(file string) bool { return l.findAbove(v.folder, file) != "" })
}

// with returns the view as it would be with one more row, or with another state of one.
func (v *view) with(r *row) *view {
	others := slices.DeleteFunc(slices.Clone(v.rows), func(other *row) bool { return other.Id == r.Id })
	return newView(v.viewKey, append(others, r))
}

// foldersWith returns the folders whose places hold a judged row of a kind, samples aside.
func (c *checkout) foldersWith(kind string) (folders []string, rowsIn map[string][]*row) {
	rowsIn = map[string][]*row{}
	for _, r := range c.judged {
		if folder := folderOf(r); r.Kind == kind && folder != "" && r.ContentHash != "" && !isSample(r) {
			rowsIn[folder] = append(rowsIn[folder], r)
		}
	}
	return slices.Sorted(maps.Keys(rowsIn)), rowsIn
}
