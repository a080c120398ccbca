package worktree

// This file copies the ignored files that .worktreeinclude lists, such as .env, into a worktree.

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/host/git"
)

// includeFile is at the top of the main checkout, and has the syntax of .gitignore.
const includeFile = ".worktreeinclude"

// copyIncluded copies from the checkout of main to that of g.
func (p *preparation) copyIncluded(ctx context.Context, main, g git.Runner) {
	names, err := p.listIncluded(ctx, main, g)
	if err == nil && len(names) > 0 {
		err = p.copyFiles(ctx, main.Dir(), g, names)
	}
	if err != nil {
		p.add("The files that %s lists are not all copied: %s.", includeFile, causeOf(err))
	}
}

// listIncluded returns the listed files that both checkouts ignore.
func (p *preparation) listIncluded(ctx context.Context, main, g git.Runner) ([]string, error) {
	list := filepath.Join(main.Dir(), includeFile)
	if !exists(list) {
		return nil, nil
	}
	if err := checkIsText(list); err != nil {
		return nil, err
	}
	listed, err := main.Items(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-from="+list)
	if err != nil {
		return nil, err
	}
	listed, _, err = splitByIgnored(ctx, main, listed)
	if err != nil {
		return nil, err
	}

	names, exposed, err := splitByIgnored(ctx, g, listed)
	if len(exposed) > 0 {
		p.add("What the worktree does not ignore (%s) is not copied, since it would be committed; "+
			"commit the rule that ignores it.", firstFew(exposed))
	}
	return names, err
}

// checkIsText fails for a file that git would hang on, or silently read as empty.
func checkIsText(file string) error {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return errors.New("it is not a regular file")
	}
	text, err := os.ReadFile(file)
	if bytes.IndexByte(text, 0) >= 0 {
		return errors.New("it is not UTF-8 text")
	}
	return err
}

// splitByIgnored sorts relative paths, which need not exist, by the rules of a checkout. It leaves
// out those that are tracked there.
func splitByIgnored(ctx context.Context, g git.Runner, names []string) (ignored, others []string, _ error) {
	if len(names) == 0 {
		return nil, nil, nil
	}
	var queries []string
	for _, name := range names {
		queries = append(queries, "./"+name) // This keeps git from reading a leading colon as pathspec magic.
	}
	// With the index, git would search all of that for each path. It exits with 1 if none is ignored.
	out, err := g.WithStdin(queries, "\x00").Output(ctx, "check-ignore", "--no-index", "-z", "--stdin")
	if failure, ok := errors.AsType[*git.Error](err); err != nil && (!ok || failure.ExitCode != 1) {
		return nil, nil, err
	}
	matches := strings.Split(string(out), "\x00")
	slices.Sort(matches)
	tracked, err := g.Items(ctx, "ls-files", "-z") // An index is sorted.
	if err != nil {
		return nil, nil, err
	}

	for i, name := range names {
		_, isTracked := slices.BinarySearch(tracked, name)
		_, isIgnored := slices.BinarySearch(matches, queries[i])
		switch {
		case isTracked:
		case isIgnored:
			ignored = append(ignored, name)
		default:
			others = append(others, name)
		}
	}
	return ignored, others, nil
}

// copyFiles goes on after a file that fails. It replaces no file but an unchanged copy of an earlier call.
func (p *preparation) copyFiles(ctx context.Context, from string, g git.Runner, names []string) error {
	root, err := os.OpenRoot(g.Dir())
	if err != nil {
		return err
	}
	defer root.Close()
	made := readCopies(g.GitDir())
	made.From = from

	var failed []string
	var firstErr error
	for _, name := range names {
		original := filepath.Join(from, name)
		present := stampOf(filepath.Join(g.Dir(), name))
		isOwn := present != stamp{} && present != made.Stamps[name]
		if isOwn || present == stampOf(original) || ctx.Err() != nil {
			continue
		}
		if err := copyInto(root, name, original); err != nil {
			failed = append(failed, name)
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		made.Stamps[name] = stampOf(filepath.Join(g.Dir(), name))
	}

	if len(failed) > 0 {
		p.add("Some of what %s lists (%s) is not copied: %s.", includeFile, firstFew(failed), firstErr)
	}
	return cmp.Or(made.write(g.GitDir()), ctx.Err())
}

// copyInto copies a link, or a file with its mode and time.
func copyInto(root *os.Root, name, original string) error {
	info, err := os.Lstat(original)
	switch {
	case err != nil:
		return err
	case info.IsDir(): // Git lists no other folder as one item.
		return nestedRepositoryError(name)
	}
	if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if target, err := os.Readlink(original); err == nil {
		return root.Symlink(target, name)
	}

	source, err := os.Open(original)
	if err != nil {
		return err
	}
	defer source.Close()
	dest, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(dest, source)
	if err := cmp.Or(err, dest.Close()); err != nil {
		_ = root.Remove(name) // Half a file is worse than none.
		return err
	}
	return root.Chtimes(name, info.ModTime(), info.ModTime())
}
