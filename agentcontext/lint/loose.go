package lint

// This file finds the skills that were saved as single files. Those are no rows, since no editor looks at them.

import (
	"bytes"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/textfile"
)

func (l *linter) checkLooseSkills() {
	for name := range bytes.SplitSeq(l.files, []byte{0}) {
		if !bytes.HasSuffix(name, []byte(".md")) || !bytes.Contains(name, []byte("/skill")) { // This only saves time.
			continue
		}
		if file := string(name); l.isLooseSkill(file) {
			l.log.add(finding{
				rule:     invalidSkill,
				severity: Warning,
				source:   file,
				line:     1,
				message:  file + " is a single file, and editors take only a folder for a skill",
				fix:      "move it to " + path.Join(strings.TrimSuffix(file, ".md"), skillFile),
			})
		}
	}
}

// isLooseSkill reports whether a file lies right where an editor in use seeks skills, and has a skill's front matter.
func (l *linter) isLooseSkill(file string) bool {
	dir := path.Dir(file)
	folder := path.Dir(path.Dir(dir))
	p := places()[path.Join(relativeTo(folder, dir), "*", skillFile)]
	isInUse := p.isShared() || slices.Contains(l.clients, p.owner)
	isImported := l.byID[snapshot.ID(snapshot.Instructions, file)] != nil
	if !isInUse || isImported || path.Base(file) == skillFile || isSampleFolder(folder) || l.isLinked(file) {
		return false
	}
	text, _ := textfile.Read(l.abs(file), snapshot.MaxContent) // What cannot be read is no skill.
	return strings.Contains(text[:bodyOffset(text)], "\ndescription:")
}
