package work

// This file has git describe a change, as a list of files and as a patch.

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// diffTree runs git diff-tree on a response's commits. It runs no program that the repository names.
func (r repo) diffTree(
	ctx context.Context, resp *coordv1.DiffWorkResponse, paths []string, flags ...string,
) ([]string, error) {
	args := []string{"diff-tree", "-r", "--find-renames", "--no-ext-diff", "--no-textconv", "--no-color"}
	args = slices.Concat(args, flags, []string{resp.GetBase(), resp.GetCommit(), "--"}, paths)
	return r.Git.WithEnv("GIT_LITERAL_PATHSPECS=1").WithConfig("core.quotePath=false").Items(ctx, args...)
}

func (r repo) addStat(ctx context.Context, resp *coordv1.DiffWorkResponse, paths []string) error {
	items, err := r.diffTree(ctx, resp, paths, "--numstat", "-z")
	for len(items) > 0 {
		var file *coordv1.ChangedFile
		file, items = parseStat(items)
		if len(resp.GetFiles()) < maxFiles {
			resp.Files = append(resp.Files, file)
		} else {
			resp.MoreFiles++
		}
	}
	return err
}

// parseStat reads one file of --numstat. For a rename, its paths are the two items that follow.
func parseStat(items []string) (file *coordv1.ChangedFile, rest []string) {
	added, counts, _ := strings.Cut(items[0], "\t")
	removed, path, _ := strings.Cut(counts, "\t")
	rest = items[1:]

	file = &coordv1.ChangedFile{Binary: added == "-"}
	file.Added, _ = strconv.ParseInt(added, 10, 64)
	file.Removed, _ = strconv.ParseInt(removed, 10, 64)
	if path == "" && len(rest) >= 2 {
		file.OldPath = validText(rest[0])
		path = rest[1]
		rest = rest[2:]
	}
	file.Path = validText(path)
	return file, rest
}

func validText(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// addPatch has git write to a file, so that a huge patch is never in memory.
func (r repo) addPatch(ctx context.Context, resp *coordv1.DiffWorkResponse, req *coordv1.DiffWorkRequest) error {
	format := "--patch"
	if req.GetBinary() {
		format = "--binary"
	}
	var patch []byte
	err := inScratchFolder(func(path string) error {
		if _, err := r.diffTree(ctx, resp, req.GetPaths(), format, "--output="+path); err != nil {
			return err
		}
		file, err := os.Open(path) //nolint:gosec // It is in a scratch folder.
		if err != nil {
			return err
		}
		defer file.Close()
		patch, err = io.ReadAll(io.LimitReader(file, maxPatchBytes+1))
		return err
	})

	if len(patch) > maxPatchBytes {
		resp.Truncated = true
		patch = patch[:bytes.LastIndexByte(patch[:maxPatchBytes], '\n')+1]
	}
	resp.Patch = validText(string(patch))
	if !utf8.Valid(patch) {
		resp.ExactPatch = patch
	}
	return err
}
