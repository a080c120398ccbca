package lint

// This file finds the skills that an editor does not get.

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/textfile"
)

func (l *linter) checkSkills(ctx context.Context) {
	folders, rowsIn := l.foldersWith(snapshot.Skill)
	for _, folder := range slices.DeleteFunc(folders, l.isPythonPackage) {
		// A skill that is invalid has a finding already, and one that only a setting leads to is for that editor.
		skills := slices.DeleteFunc(rowsIn[folder], func(r *row) bool {
			return r.Status != snapshot.OK || r.Description == "" || placeOf(r).Pattern == ""
		})
		for _, ed := range l.clients {
			l.checkSkillsInView(ctx, l.view(ed, folder, snapshot.Skill), skills)
		}
	}
}

func (l *linter) checkSkillsInView(ctx context.Context, v *view, skills []*row) {
	seenByName := map[string]*row{}
	for _, r := range v.seen {
		seenByName[r.Name] = r
	}

	var unseen []*row
	for _, r := range skills {
		switch load := v.loads[r.Id]; {
		case v.sees(r) || l.isSwitchedOff(v, r):
		case v.whySkipped(r) != "":
			l.reportRefusedSkill(v, r)
		case load.State == loadrules.Shadowed:
			l.checkShadowedSkill(v, r, seenByName[r.Name])
		case seenByName[r.Name] == nil && !isAboutItsEditor(r):
			unseen = append(unseen, r)
		}
	}

	unseenIn := map[string][]*row{} // by the folder that holds them
	for _, r := range l.firstOfEachName(unseen) {
		unseenIn[path.Dir(r.Source)] = append(unseenIn[path.Dir(r.Source)], r)
	}
	for _, dir := range slices.Sorted(maps.Keys(unseenIn)) {
		total := countFunc(v.rows, func(r *row) bool { return r.Kind == snapshot.Skill && path.Dir(r.Source) == dir })
		l.reportUnseenSkills(ctx, v, dir, unseenIn[dir], total)
	}
}

// isAboutItsEditor reports whether a skill lies in one editor's own folder, and its description names that editor.
func isAboutItsEditor(r *row) bool {
	owner := placeOf(r).owner
	return owner != nil && strings.Contains(r.Description, owner.Title)
}

// firstOfEachName leaves out the copies of a skill. It prefers the skill itself to a link.
func (l *linter) firstOfEachName(skills []*row) []*row {
	var first []*row
	indexOf := map[string]int{}
	for _, r := range skills {
		i, isCopy := indexOf[r.Name]
		switch {
		case !isCopy:
			indexOf[r.Name] = len(first)
			first = append(first, r)
		case l.isLinked(first[i].Source) && !l.isLinked(r.Source):
			first[i] = r
		}
	}
	return first
}

// reportRefusedSkill reports a skill that an editor finds and does not take, unless it has a finding for that.
func (l *linter) reportRefusedSkill(v *view, r *row) {
	if l.faultOf(r).message != "" {
		return
	}
	l.log.add(finding{
		rule:     invalidSkill,
		severity: Warning,
		editor:   v.editor,
		source:   l.realPath(fileOf(r)),
		line:     1,
		message:  v.loads[r.Id].Reason,
		fix:      "mend the front matter",
	})
}

// checkShadowedSkill reports a skill that loses to another of its name, unless that is a copy of it.
func (l *linter) checkShadowedSkill(v *view, loser, winner *row) {
	isCopy := winner != nil && (winner.ContentHash == loser.ContentHash ||
		compareTexts(l.textOf(loser), l.textOf(winner)) != unrelated)
	if !isCopy {
		l.log.add(finding{
			rule:    shadowed,
			editor:  v.editor,
			source:  fileOf(loser),
			message: v.loads[loser.Id].Reason,
			fix:     "give one of the two skills another name",
		})
	}
}

// reportUnseenSkills makes one finding for a folder of total skills.
func (l *linter) reportUnseenSkills(ctx context.Context, v *view, dir string, unseen []*row, total int) {
	if !l.log.wants(unseenSkills, dir) {
		return
	}
	f := finding{
		rule:   unseenSkills,
		editor: v.editor,
		source: dir,
		fix:    "move them to a folder that " + v.editor.Title + " reads",
	}
	var names []string
	for _, r := range unseen {
		names = append(names, path.Base(r.Source))
	}
	if len(unseen) == total && total > 1 {
		f.message = fmt.Sprintf("%s sees none of the %d skills in %s", v.editor.Title, total, dir)
	} else {
		noun := english.PluralWord(len(names), "skill", "")
		f.message = fmt.Sprintf("%s never sees the %s %s in %s", v.editor.Title, noun, listBriefly(names), dir)
	}

	if links := l.repairSkills(v, unseen, unseen[0].Depth == 0 && len(unseen) == l.countFolders(dir)); links != nil {
		if l.isGenerated(ctx, links.dir) {
			return
		}
		f.fix = "add links to them in " + links.dir
		f.fixable = true
		l.repairs.skillLinks = append(l.repairs.skillLinks, links)
	}
	l.log.add(f)
}

// countFolders counts the folders and links in dir. Those that are no rows could hold skills for another editor.
func (l *linter) countFolders(dir string) int {
	entries, _ := os.ReadDir(l.abs(dir)) // After an error, each skill gets a link of its own.
	return countFunc(entries, func(e os.DirEntry) bool { return !e.Type().IsRegular() })
}

// isGenerated reports whether git ignores a folder of skills by its own name. That shows that a step of
// the project's set-up fills it. Ignoring all of an editor's folder shows no such thing.
func (l *linter) isGenerated(ctx context.Context, dir string) bool {
	rules, _ := textfile.Read(l.abs(".gitignore"), snapshot.MaxContent) // Without that file there is no such rule.
	if !strings.Contains(rules, path.Base(dir)) {
		return false
	}
	inside := path.Join(dir, "any")
	beside := path.Join(path.Dir(dir), "any")
	ignored := ignoredAmong(ctx, l.repo, []string{inside, beside})
	return ignored[inside] && !ignored[beside]
}
