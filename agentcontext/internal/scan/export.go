package scan

// This file scans a commit by the same rules as a checkout. It has git write the files of the usual
// places into a temporary folder, and scans that. The scan says what else it looked for, such as an
// imported file. That is written too, and so on until the scan misses nothing that the commit has.

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/dirwatch"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

const (
	attributesFile = ".gitattributes"
	// The modes that git gives to a symbolic link and to a submodule.
	linkMode      = "120000"
	submoduleMode = "160000"
)

// A treeEntry is a file of a commit.
type treeEntry struct {
	path string
	// line is how ls-tree gives it, and update-index takes it.
	line string
}

// A trail is where the scan of a commit has looked.
type trail struct {
	root string
	// looked has the names that it has looked for, in folders below root.
	looked dirwatch.Set
	// folders has the relative paths of the folders that it could look into.
	folders map[string]bool
	// sought are the globs for the names that it has looked for in every folder.
	sought []string
}

// firstMissing returns the start of a file's path, up to the first name that is none of the folders,
// and whether the scan has looked for that name.
func (t trail) firstMissing(file string) (prefix string, wanted bool) {
	prefix = file
	for i := range len(file) {
		if file[i] == '/' && !t.folders[file[:i]] {
			prefix = file[:i]
			break
		}
	}
	return prefix, t.looked.Covers(t.root + "/" + prefix)
}

// matters reports whether a change to a file could alter the result of the scan.
func (t trail) matters(file string) bool {
	_, wanted := t.firstMissing(file)
	return wanted || t.isInPlace(file) || path.Base(file) == attributesFile
}

// isInPlace reports whether a file lies in one of the places that a scan searches.
func (t trail) isInPlace(file string) bool {
	hasPlaceName := indexOfComponent([]byte(file), placeNames().all) >= 0 || hasName(file, t.sought)
	return hasPlaceName && !slices.ContainsFunc(strings.Split(file, "/"), isClutter)
}

// An export is the part of a commit that has been written to a temporary folder.
type export struct {
	trail

	// git has the folder as its checkout, and an index of its own.
	git git.Runner
	// rest are the files that have not been written.
	rest []treeEntry
	// attributes are the files that say which filters apply.
	attributes []treeEntry
	written    []string
	// linked are the paths that written links lead to.
	linked []string
}

func scanCommit(ctx context.Context, repo git.Runner, commit string) (*commitScan, error) {
	entries, err := listTree(ctx, repo, commit)
	if err != nil {
		return nil, err
	}
	scanned, err := scanEntries(ctx, repo, entries)
	if err == nil || ctx.Err() != nil {
		return scanned, err
	}
	// A filter may have failed. Without it, a change still shows, though perhaps with no patch.
	return scanEntries(ctx, repo, slices.DeleteFunc(entries, isAttributes))
}

func isAttributes(e treeEntry) bool { return path.Base(e.path) == attributesFile }

func listTree(ctx context.Context, repo git.Runner, commit string) ([]treeEntry, error) {
	lines, err := repo.Items(ctx, "ls-tree", "-r", "-z", "--full-tree", commit)
	entries := make([]treeEntry, 0, len(lines))
	for _, line := range lines {
		if !strings.HasPrefix(line, submoduleMode) {
			_, file, _ := strings.Cut(line, "\t")
			entries = append(entries, treeEntry{path: file, line: line})
		}
	}
	return entries, err
}

func scanEntries(ctx context.Context, repo git.Runner, entries []treeEntry) (*commitScan, error) {
	temp, err := os.MkdirTemp("", "coord-context-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(temp) }()
	e, err := newExport(repo, temp, entries)
	if err != nil {
		return nil, err
	}

	for {
		grew, err := e.grow(ctx)
		if err != nil {
			return nil, err
		}
		result, err := Scan(ctx, Request{Checkout: e.root, OnlyCheckout: true, paths: e.written})
		if err != nil {
			return nil, err
		}
		isFirst := e.looked == nil
		e.setLooked(result.Watch)
		e.sought = result.sought
		if !grew && !isFirst {
			return &commitScan{bundle: bundleOf(result), trail: e.trail}, nil
		}
	}
}

func newExport(repo git.Runner, temp string, entries []treeEntry) (*export, error) {
	temp, err := filepath.EvalSymlinks(temp)
	if err != nil {
		return nil, err
	}
	root := filepath.Join(temp, "checkout")
	gitDir := cmp.Or(repo.GitDir(), workspace.GitDirOf(repo.Dir()), repo.Dir())
	e := &export{
		trail: trail{root: root, folders: map[string]bool{}},
		git: repo.At(gitDir, root).
			WithIndex(filepath.Join(temp, "index")).
			WithEnv("GIT_LFS_SKIP_SMUDGE=1").
			WithConfig("core.sparseCheckout=false", "core.splitIndex=false"),
		rest:    slices.Clone(entries),
		written: []string{},
	}
	for _, entry := range entries {
		if isAttributes(entry) {
			e.attributes = append(e.attributes, entry)
		}
	}
	return e, os.Mkdir(root, 0o700)
}

// setLooked takes what a scan has looked for, and adds what it cannot know: where a broken link leads.
func (e *export) setLooked(watched dirwatch.Set) {
	e.looked = watched
	for _, target := range e.linked {
		for ; target != "."; target = path.Dir(target) {
			e.looked.Add(filepath.Join(e.root, path.Dir(target)), path.Base(target))
		}
	}
}

// grow writes the files and makes the folders that the latest scan missed, and reports whether there were any.
func (e *export) grow(ctx context.Context) (grew bool, _ error) {
	var files []treeEntry
	folders := map[string]bool{}
	e.rest = slices.DeleteFunc(e.rest, func(entry treeEntry) bool {
		prefix, wanted := e.firstMissing(entry.path)
		if wanted && prefix == entry.path || e.isInPlace(entry.path) {
			files = append(files, entry)
			return true
		}
		if wanted {
			folders[prefix] = true
		}
		return false
	})

	if err := e.makeFolders(folders); err != nil {
		return false, err
	}
	return len(files)+len(folders) > 0, e.write(ctx, files)
}

func (e *export) makeFolders(folders map[string]bool) error {
	root, err := os.OpenRoot(e.root)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for folder := range folders {
		if err := root.MkdirAll(folder, 0o700); err != nil {
			return err
		}
		e.folders[folder] = true
	}
	return nil
}

// write has git check files out, so that they have the line ends and the filters that they have in a worktree.
func (e *export) write(ctx context.Context, files []treeEntry) error {
	if len(files) == 0 {
		return nil
	}
	var lines, paths []string
	for _, entry := range slices.Concat(e.attributes, files) {
		lines = append(lines, entry.line)
	}
	for _, entry := range files {
		paths = append(paths, entry.path)
	}
	if _, err := e.git.WithStdin(lines, "\x00").Run(ctx, "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	if _, err := e.git.WithStdin(paths, "\x00").Run(ctx, "checkout-index", "--force", "-z", "--stdin"); err != nil {
		return err
	}

	e.written = append(e.written, paths...)
	for _, entry := range files {
		for folder := path.Dir(entry.path); folder != "."; folder = path.Dir(folder) {
			e.folders[folder] = true
		}
		if strings.HasPrefix(entry.line, linkMode) {
			e.addLink(entry.path)
		}
	}
	return nil
}

// addLink records where a link leads, if that is in the commit.
func (e *export) addLink(link string) {
	text, err := os.Readlink(filepath.Join(e.root, link))
	target := path.Join(path.Dir(link), text)
	if err == nil && !path.IsAbs(text) && filepath.IsLocal(target) {
		e.linked = append(e.linked, target)
	}
}

// bundleOf returns the portable rows of a scan with their content, which has to outlive the files.
func bundleOf(result *Result) *snapshot.Bundle {
	bundle := &snapshot.Bundle{Rows: snapshot.Portable(result.Rows), Contents: map[string][]byte{}}
	for _, r := range bundle.Rows {
		for _, hash := range snapshot.BlobHashes(r) {
			if content, ok := result.Content(hash); ok {
				bundle.Contents[hash] = content
			}
		}
	}
	return bundle
}
