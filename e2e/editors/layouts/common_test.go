//go:build e2e && linux

package layouts

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// The reasons why coord does not list something that an editor loads.
const (
	leavesCheckout = "coord follows no link, import or setting of a repository out of its checkout"
	insideSettings = "it is a value in a settings file, whose text coord never stores"
)

// object is a table in a settings file.
type object = map[string]any

// nameOrTwin returns a new name, or at times one that other items have too.
func nameOrTwin(l *Layout, prefix string) string {
	if l.Chance(30) {
		return prefix + "twin"
	}
	return l.Name(prefix)
}

// addServers puts one or two servers in the table at keys, and returns their names.
// Each gets the extra fields.
func addServers(l *Layout, config string, extra object, keys ...string) []string {
	names := []string{l.Name("srv")}
	names = append(names, Some(l, 50, "srvtwin")...)
	for _, name := range names {
		command, args := l.Server(config, name)
		entry := object{"command": command, "args": args}
		maps.Copy(entry, extra)
		l.Set(config, entry, slices.Concat(keys, []string{name})...)
	}
	return names
}

// addSkills fills a folder of skills in the ways that people do, and returns the plain ones' folders.
func addSkills(l *Layout, dir string) []string {
	plain := []string{path.Join(dir, nameOrTwin(l, "skill"))}
	l.Skill(plain[0])
	for _, group := range Some(l, 12, "team", "team/a/b", ".hidden") {
		l.Skill(path.Join(dir, group, l.Name("skill")))
	}
	if l.Chance(10) {
		l.Skill(path.Join(plain[0], "examples", l.Name("skill")))
	}
	if l.Chance(15) {
		l.Described(path.Join(dir, l.Name("skill"), "SKILL.md"), nameOrTwin(l, "skill"))
	}
	for _, text := range Some(l, 8, oddSkills...) {
		l.Listed(path.Join(dir, l.Name("skill"), "SKILL.md"), text)
	}
	if l.Chance(15) {
		name := l.Name("skill")
		target := path.Join(storeFor(l, dir), "skills", name)
		l.Skill(target)
		l.Link(path.Join(dir, name), target)
	}
	return plain
}

// oddSkills are texts of SKILL.md that some editors refuse.
var oddSkills = []string{
	"MARKER has no front matter.\n",
	"---\ndescription: Use for MARKER, which has no name\n---\nDo the work.\n",
	"---\nlicense: MIT\n---\nMARKER has no description.\n",
	"---\ndescription: Use when: MARKER has a bare colon\n---\nDo the work.\n",
	"---\r\ndescription: Use for MARKER, saved on Windows\r\n---\r\nDo the work.\r\n",
}

// storeFor returns a folder for the targets of links at a path. That of a repository lies within it.
// A user's is at times outside the home folder, as with Nix.
func storeFor(l *Layout, link string) string {
	if isInRepo(link) {
		return l.checkout + "/shared"
	}
	return Pick(l, path.Join(l.Home, "dotfiles"), "store")
}

// isInRepo reports whether a file is in the repository or in its worktree.
func isInRepo(file string) bool {
	return strings.HasPrefix(file, "repo/") || strings.HasPrefix(file, "tree/")
}

// addInstructions makes instructions at a path, or at times a link to them.
func addInstructions(l *Layout, file string, lines ...string) {
	switch {
	case l.Chance(85):
		l.Instructions(file, lines...)
	case isInRepo(file) && l.Chance(15):
		target := path.Join("store", l.Name("text")+".md")
		l.Instructions(target)
		l.Excuse(leavesCheckout)
		l.Link(file, target)
	default:
		target := path.Join(storeFor(l, file), l.Name("text")+".md")
		l.Instructions(target)
		l.Link(file, target)
	}
}
