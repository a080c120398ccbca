package workspace

// This file turns the paths that users and editors give into those of
// reservations: relative to the repository, with slashes. It is the part of
// reserving that needs the file system.

import (
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/text/glob"
)

// RepositoryName names the repository of a checkout if its bus has several, and is
// otherwise empty, so that clones under different names share reservations.
func RepositoryName(checkout string) string {
	if checkout == "" {
		return ""
	}
	ws, err := Resolve(checkout)
	if err != nil {
		return ""
	}
	if present, _ := ws.Repositories(); len(present) < 2 {
		return ""
	}
	return filepath.Base(ws.Root)
}

// WorkingFolder returns this process's working folder for a request, or "" if that is
// gone or has a name that the API cannot carry.
func WorkingFolder() string {
	dir, err := os.Getwd()
	if err != nil || !utf8.ValidString(dir) {
		return ""
	}
	return dir
}

// RelativeFile returns where a file, which need not exist, lies in the checkout. A
// relative path starts from dir. Links are followed, since an edit follows them.
func RelativeFile(checkout, dir, path string) (relative string, inside bool) {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	found, rest := splitExisting(path)
	root := checkoutAsSpelledIn(checkout, found)
	relative, err := filepath.Rel(root, filepath.Join(found, rest))
	return relative, err == nil && filepath.IsLocal(relative)
}

// checkoutAsSpelledIn returns the checkout as a path below it spells it. A file system can
// take another case or Unicode form for the same folder.
func checkoutAsSpelledIn(checkout, path string) string {
	root, err := os.Stat(checkout)
	if err != nil {
		return checkout
	}
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && os.SameFile(root, info) {
			return dir
		}
	}
	return checkout
}

// splitExisting splits a path into its longest prefix that exists, with links resolved,
// and the rest.
func splitExisting(path string) (found, rest string) {
	for path = filepath.Clean(path); path != filepath.Dir(path); path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved, rest
		}
		rest = filepath.Join(filepath.Base(path), rest)
	}
	return path, rest
}

// RelativeGlobs returns the globs that a user in dir means. A folder means all that is
// in it, and a name that exists, such as "[id]", means itself. What lies outside
// the checkout, or past the limit, is returned as it is, for the service to refuse.
func RelativeGlobs(checkout, dir string, given []string) []string {
	if len(given) > glob.MaxCount {
		return given
	}
	globs := make([]string, len(given))
	for i, text := range given {
		globs[i] = relativeGlob(checkout, dir, text)
	}
	return globs
}

// relativeGlob is [RelativeGlobs] for one.
func relativeGlob(checkout, dir, text string) string {
	if checkout == "" || text == "" {
		return text
	}
	path := text
	if !filepath.IsAbs(path) {
		path = filepath.Join(globBase(checkout, dir, text), text)
	}

	found, rest := splitExisting(path)
	start, inside := RelativeFile(checkout, "", found)
	if !inside {
		return text
	}
	if strings.HasSuffix(text, "/") || isFolder(path) {
		rest = filepath.Join(rest, "**")
	}
	return filepath.Join(glob.Escape(start), rest)
}

// globBase returns the folder from which a relative glob starts. That is the checkout,
// unless the glob begins with "." or "..", or names something that exists only from dir.
func globBase(checkout, dir, text string) string {
	if _, inside := RelativeFile(checkout, "", dir); !inside {
		return checkout
	}
	first, _, _ := strings.Cut(text, "/")
	if first == "." || first == ".." {
		return dir
	}
	if !exists(filepath.Join(checkout, text)) && exists(filepath.Join(dir, text)) {
		return dir
	}
	return checkout
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
