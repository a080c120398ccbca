package scan

import (
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// judgeImports notes where the editor's imports differ from those of the rows, starting from some.
func (j judgement) judgeImports(importers []*coordv1.Resource) {
	if j.setup.Skip == nil && j.editor.Context.FindImports == nil {
		return
	}
	firstOf := map[*coordv1.Resource]*coordv1.Resource{} // the start of the chain that leads to each row
	for _, r := range importers {
		firstOf[r] = r
	}
	for hop := 1; len(importers) > 0; hop++ {
		isPastLimit := hop > j.editor.Context.ImportDepth
		if isPastLimit && !j.setup.DeepImports {
			return
		}
		var reached []*coordv1.Resource
		for _, r := range importers {
			for _, imported := range j.judgeImportsOf(r, firstOf[r]) {
				if firstOf[imported] != nil {
					continue
				}
				firstOf[imported] = firstOf[r]
				reached = append(reached, imported)
				if isPastLimit { // A view stops at the limit, so for it the chain gets a short cut.
					effect := j.effectOn(firstOf[r])
					effect.MoreImports = append(effect.MoreImports, imported.Id)
				}
			}
		}
		importers = reached
	}
}

// judgeImportsOf returns the rows that the editor takes one to import.
func (j judgement) judgeImportsOf(r, first *coordv1.Resource) (followed []*coordv1.Resource) {
	skip := func(id, why string) {
		effect := j.effectOn(r)
		effect.SkippedImports = withEntry(effect.SkippedImports, id, why)
	}

	if j.origins[r.Id].file.isUTF16 {
		for _, id := range r.Imports {
			skip(id, "reads its importer as UTF-8, and that is saved as UTF-16")
		}
		return nil
	}

	ids := j.importsOf(r)
	for _, id := range r.Imports {
		if !slices.Contains(ids, id) {
			skip(id, "does not take the line that names it for an import")
		}
	}
	for _, id := range ids {
		c := j.describe(j.rowsByID[id])
		c.Importer = j.origins[r.Id].node.path
		c.FirstImporter = j.origins[first.Id].node.path
		if why := j.whySkipped(c); why != "" {
			skip(id, why)
			continue
		}
		followed = append(followed, j.rowsByID[id])
		if !slices.Contains(r.Imports, id) {
			effect := j.effectOn(r)
			effect.MoreImports = append(effect.MoreImports, id)
		}
	}
	return followed
}

// importsOf returns the ids of the files that a row's text names, in the editor's syntax.
func (j judgement) importsOf(r *coordv1.Resource) []string {
	if j.editor.Context.FindImports == nil {
		return r.Imports
	}
	o := j.origins[r.Id]
	// The workspace hash has only what the common syntax finds, so the importer stands as one outside it.
	from := importer{row: &coordv1.Resource{Kind: r.Kind, SourcePath: r.SourcePath}, node: o.node}
	var ids []string
	for _, path := range o.file.ownImports[j.editor] {
		for _, imported := range j.followImport(from, path) {
			if imported != r && !slices.Contains(ids, imported.Id) {
				ids = append(ids, imported.Id)
			}
		}
	}
	j.followImports(false)
	return ids
}
