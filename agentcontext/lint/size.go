package lint

// This file finds the instructions that are too long for an editor, or costly.

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/textfile"
)

// checkCutOff reports the files of the view's own folder that the editor does not read to their end.
func (l *linter) checkCutOff(v *view) {
	for _, r := range v.rows {
		load := v.loads[r.Id]
		isCut := load.State == loadrules.Truncated || load.State == loadrules.CutOff
		if !isCut || !r.Portable || folderOf(r) != v.folder {
			continue
		}
		f := finding{
			rule:    cutOff,
			editor:  v.editor,
			source:  r.Source,
			line:    l.lineAtByte(r, load.KeptBytes),
			message: load.Reason,
			fix:     "shorten it: move what only some tasks need into skills",
		}
		if v.folder != "." {
			f.fix = "shorten it, or the instructions in the folders above, which count towards the same limit"
		}
		l.log.add(f)
	}
}

// lineAtByte returns the line of a row's file that holds a byte, which counts in the file as it is saved.
func (l *linter) lineAtByte(r *row, offset int64) int {
	content, _ := l.scanned.Content(r.ContentHash)
	start, _ := textfile.DecodeLossy(content[:min(offset, int64(len(content)))]) // Without text, it is line 1.
	return lineAt(start.Content, len(start.Content))
}

// checkCost reports the large files that editors load when they start. Each file
// gets one finding, however many editors load it under whatever names.
func (l *linter) checkCost(views []*view) {
	var costly []*row
	loaders := map[string][]*editors.Editor{} // by the file's real path
	for _, v := range views {
		for _, r := range v.seen {
			if !r.Portable || v.loads[r.Id].Tokens <= l.settings.maxTokens {
				continue
			}
			file := l.realPath(r.Source)
			if loaders[file] == nil {
				costly = append(costly, r)
			}
			if !slices.Contains(loaders[file], v.editor) {
				loaders[file] = append(loaders[file], v.editor)
			}
		}
	}

	for _, r := range costly {
		file := l.realPath(r.Source)
		var titles []string
		for _, ed := range loaders[file] {
			titles = append(titles, ed.Title)
		}
		f := finding{
			rule:   tokenCost,
			source: file,
			message: fmt.Sprintf("%s costs about %s tokens at each start of %s",
				file, humanize.Comma(r.Tokens), listBriefly(titles)),
			fix: fmt.Sprintf("move what only some tasks need into skills, or raise lint.max_tokens from %d", l.settings.maxTokens),
		}
		if len(loaders[file]) == 1 {
			f.editor = loaders[file][0]
		}
		l.log.add(f)
	}
}
