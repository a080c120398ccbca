package forecast

// This file makes a tree from another and a few files. Git would do that through an index of
// all files, which is slow to read and write in a large repository.

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// A folder holds the entries of one tree, by name.
type folder map[string]entry

// editTree returns the tree of a commit with files put in, and those that are nothing taken out.
// It reads and writes only the folders that lead to them.
func editTree(ctx context.Context, g git.Runner, commit string, files map[string]entry) (string, error) {
	folders := map[string]folder{".": {}}
	for file := range files {
		for dir := path.Dir(file); folders[dir] == nil; dir = path.Dir(dir) {
			folders[dir] = folder{}
		}
	}
	if err := readFolders(ctx, g, commit, folders); err != nil {
		return "", err
	}
	for file, e := range files {
		folders[path.Dir(file)].put(path.Base(file), e)
	}

	for _, dirs := range deepestFirst(folders) {
		ids, err := writeFolders(ctx, g, folders, dirs)
		if err != nil {
			return "", err
		}
		for i, dir := range dirs {
			folders[path.Dir(dir)].putFolder(path.Base(dir), ids[i], len(folders[dir]) == 0)
		}
	}
	ids, err := writeFolders(ctx, g, folders, []string{"."})
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

func (f folder) put(name string, e entry) {
	if e == (entry{}) {
		delete(f, name)
	} else {
		f[name] = e
	}
}

// putFolder puts a tree at name. An empty one only removes what it was, since a file may have taken its place.
func (f folder) putFolder(name, id string, isEmpty bool) {
	switch {
	case !isEmpty:
		f[name] = entry{mode: modeFolder, id: id}
	case f[name].mode == modeFolder:
		delete(f, name)
	}
}

// readFolders fills each of folders with what a commit has in it.
func readFolders(ctx context.Context, g git.Runner, commit string, folders map[string]folder) error {
	for dirs := range slices.Chunk(slices.Collect(maps.Keys(folders)), git.PathsPerCommand) {
		args := []string{"ls-tree", "-z", "-t", commit, "--"}
		for _, dir := range dirs {
			args = append(args, dir+"/")
		}
		items, err := g.Items(ctx, args...)
		if err != nil {
			return err
		}
		for _, item := range items {
			info, file, _ := strings.Cut(item, "\t")
			fields := strings.Fields(info) // They are the mode, the type and the id.
			if parent := folders[path.Dir(file)]; parent != nil {
				parent[path.Base(file)] = newEntry(fields[0], fields[2])
			}
		}
	}
	return nil
}

// deepestFirst returns the paths of all folders but the top one, in a list for each depth.
func deepestFirst(folders map[string]folder) [][]string {
	var levels [][]string
	for dir := range folders {
		if dir == "." {
			continue
		}
		depth := strings.Count(dir, "/")
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], dir)
	}
	slices.Reverse(levels)
	return levels
}

// writeFolders stores those of folders that dirs names, and returns their ids in the same order.
func writeFolders(ctx context.Context, g git.Runner, folders map[string]folder, dirs []string) ([]string, error) {
	var items []string
	for _, dir := range dirs {
		for name, e := range folders[dir] {
			items = append(items, e.mode+" "+e.objectType()+" "+e.id+"\t"+name)
		}
		items = append(items, "") // This ends a tree.
	}
	return g.WithStdin(items, "\x00").Lines(ctx, "mktree", "-z", "--batch", "--missing")
}

func (e entry) objectType() string {
	switch e.mode {
	case modeFolder:
		return "tree"
	case modeSubmodule:
		return "commit"
	}
	return "blob"
}
