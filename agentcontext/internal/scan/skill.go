package scan

import (
	"cmp"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// These limits keep a skill's row within one message.
const (
	maxSkillFiles     = 5000
	maxSkillPathBytes = 1 << 20
)

// isSkillEntry reports whether path is the file that makes its folder a skill.
func isSkillEntry(path string) bool { return strings.EqualFold(filepath.Base(path), "SKILL.md") }

// findGroupedSkills calls found with the SKILL.md of each skill that lies up to maxDepth folders
// deeper below dir than a pattern such as "skills/*/SKILL.md" says.
func (s *scanner) findGroupedSkills(dir node, pattern string, maxDepth int, found func(entry node, depth int)) {
	folder, isPlain := strings.CutSuffix(pattern, "*/SKILL.md")
	top, ok := s.descend(dir, filepath.Clean(folder))
	if !isPlain || !ok || !top.isDir || top.problem != nil {
		return
	}
	s.walkFolders(top, func(sub node) bool {
		depth := strings.Count(sub.path[len(top.path):], "/") - 1
		if depth <= 0 {
			return true
		}
		if entry, ok := s.child(sub, "SKILL.md", false); ok && !entry.isDir {
			found(entry, depth)
		}
		return depth < maxDepth
	})
}

// addSkillFiles makes r cover the whole folder of its SKILL.md, but for what git
// ignores in it.
func (s *scanner) addSkillFiles(r *coordv1.Resource, entry node, entryFile *file) {
	top := *entry.parent
	r.Files = []*coordv1.SkillFile{{
		Path:        filepath.Base(entry.path),
		ContentHash: entryFile.hash,
		Withheld:    !entryFile.isStorable(),
	}}

	pathBytes := 0
	s.walkFolders(top, func(dir node) bool {
		if err := s.list(dir).err; err != nil {
			dir.problem = unreadable(err)
		}
		if dir.problem != nil {
			s.addSkillFile(r, top, dir)
			return false
		}
		for _, n := range s.children(dir, func(e fs.DirEntry) bool { return !e.IsDir() }) {
			isEntry := n.path == entry.path
			pathBytes += len(n.path) - len(top.path)
			if len(r.Files) >= maxSkillFiles && !isEntry || pathBytes > maxSkillPathBytes {
				r.Status = snapshot.Oversize
				r.Error = fmt.Sprintf("a skill is hashed up to %d files; have git ignore those it does not need", maxSkillFiles)
				return false
			}
			// If git ignores the whole skill, that says nothing about one of its files.
			isIgnored := n.ignored && !entry.ignored
			if !isEntry && !n.isDir && !isIgnored {
				s.addSkillFile(r, top, n)
			}
		}
		return true
	})

	slices.SortFunc(r.Files, func(a, b *coordv1.SkillFile) int { return cmp.Compare(a.Path, b.Path) })
	r.ContentHash = snapshot.HashSkill(r.Files)
}

// addSkillFile adds the file at n to the skill whose folder is top.
func (s *scanner) addSkillFile(r *coordv1.Resource, top, n node) {
	name := validUTF8(strings.TrimPrefix(n.path, top.path+"/"))
	f := s.read(n, hashOnly)
	if f.hash == "" && r.Error == "" {
		r.Error = snapshot.Clip(name + " is not hashed: " + f.problem.text)
	}
	if f.invalidBytes != nil && f.isStorable() {
		markReplaced(r, name+", "+f.invalidBytes.Error())
	}
	r.Files = append(r.Files, &coordv1.SkillFile{Path: name, ContentHash: f.hash, Withheld: !f.isStorable()})
	r.SizeBytes += f.size
}
