package worktree

import (
	"fmt"
	"slices"
	"strings"
)

// Outcome says what became of a worktree, and where its work is.
type Outcome struct {
	Worktree string // its path, if it stays
	Branch   string // the branch with its latest work, if one stays
	Commit   string // the commit that saved its uncommitted changes, if it had any

	tree      Tree
	err       error  // why the removal stopped
	missing   bool   // its files were not at its path
	movedTo   string // where its branch is checked out instead
	undeleted string // a folder that is not needed, and could not be deleted

	tip       string // the last commit of its own branch, if that stays
	landedOn  string // the target, if that has all the work of its own branch
	untouched bool   // it never left its branch, or the history of its base
	stashed   bool   // the stash has changes from its branch
	refPrefix string // the prefix of the refs that keep its other commits

	keptDir       string
	moved         []string // the files that went from the worktree to keptDir
	copied        []string // the files that were copied from its git folder
	caches        []string // the folders that were deleted with it
	partialCaches []string // the same, after some of their files were moved
}

// String describes the whole outcome, in sentences for a person.
func (o Outcome) String() string {
	return joinSentences(o.describeBranches(), o.Leftovers(), o.describeCaches(), o.describeMissing())
}

func (o Outcome) describeBranches() string {
	var text string
	switch {
	case o.Commit != "":
		text = fmt.Sprintf("Its uncommitted changes are saved on the branch %s, as %.12s.", o.Branch, o.Commit)
	case o.Branch == "" && (o.err != nil || o.missing):
		return ""
	case o.Branch == "" && o.landedOn != "":
		return "All its work is on " + o.landedOn + ", so no branch is kept."
	case o.Branch == "" && o.untouched && o.Leftovers() == "":
		return "It had changed nothing that git tracks, so no branch is kept."
	case o.Branch == "":
		return "Its branch had no new commit, so no branch is kept."
	case o.Branch == o.tree.Branch && o.tip == o.tree.Base:
		return "Its branch " + o.Branch + " has no new commit."
	case o.err != nil:
		text = "What it committed is on the branch " + o.Branch + "."
	default:
		text = "Its work is on the branch " + o.Branch + "."
	}
	if o.Branch != o.tree.Branch && o.tip != "" && o.tip != o.tree.Base {
		text += " What it committed earlier is on " + o.tree.Branch + "."
	}
	return text
}

// Leftovers is the part of [Outcome.String] about what stays outside a branch.
func (o Outcome) Leftovers() string {
	var sentences []string
	addIf := func(condition bool, format string, args ...any) {
		if condition {
			sentences = append(sentences, fmt.Sprintf(format, args...))
		}
	}
	addIf(o.stashed, "`git stash list` has changes that were stashed on %s.", o.tree.Branch)
	addIf(o.refPrefix != "", "Commits that no branch has are kept; see `git log --no-walk --glob=%s`.", o.refPrefix)
	addIf(len(o.moved) > 0, "What no commit holds (%s) is moved to %s.", firstFew(o.moved), o.keptDir)
	addIf(len(o.copied) > 0, "Files from its git folder (%s) are in %s.", firstFew(o.copied), o.keptDir+gitFilesSuffix)
	addIf(o.err != nil && o.Worktree != "", "Its worktree is kept at %s, since %v.", o.Worktree, o.err)
	addIf(o.err != nil && o.Worktree == "",
		"Its git folder is kept, since %v; `git worktree prune` would delete it.", o.err)
	addIf(o.undeleted != "", "%s could not be removed, and holds nothing that is needed.", o.undeleted)
	return joinSentences(sentences...)
}

func (o Outcome) describeCaches() (text string) {
	if len(o.caches) > 0 {
		text = fmt.Sprintf("Caches (%s) are not kept.", firstFew(o.caches))
	}
	if len(o.partialCaches) > 0 {
		text = joinSentences(text, fmt.Sprintf("The rest of %s is a cache, and is not kept.", firstFew(o.partialCaches)))
	}
	return text
}

func (o Outcome) describeMissing() string {
	switch {
	case o.movedTo != "":
		return "Its branch is checked out at " + o.movedTo + ", which is left as it is."
	case o.missing:
		return "There was no worktree at " + o.tree.Path + "."
	}
	return ""
}

// joinSentences skips the empty ones. A file's name can be any bytes and a string of the
// API has to be UTF-8, so it also replaces what is not.
func joinSentences(sentences ...string) string {
	sentences = slices.DeleteFunc(sentences, func(s string) bool { return s == "" })
	return strings.ToValidUTF8(strings.Join(sentences, " "), "?")
}

// firstFew lists the first three paths, and counts the others.
func firstFew(paths []string) string {
	const few = 3
	text := strings.Join(paths[:min(len(paths), few)], ", ")
	if len(paths) > few {
		text += fmt.Sprintf(" and %d more", len(paths)-few)
	}
	return text
}
