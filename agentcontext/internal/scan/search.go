package scan

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/workspace"
)

// maxFolders bounds a walk that git does not guide.
const maxFolders = 10_000

// searchResult names the folders worth looking in. Finding them is the costly part
// of a scan, so a quick scan takes them from the one before.
type searchResult struct {
	nested       []string // the folders below the root that may hold a nested place
	inSubmodules []string // the same in submodules
	above        []string // the folders above the root that may hold a place: "..", "../.."
	withSettings []string // the folders below the root that may hold an editor's settings
	sought       []string // the globs for more names of files
	named        []string // the files that have such a name, or more
	git          *git.Listing
	gitDir       string // the checkout's own, if git has answered
	// hadLogs says that gitDir had its reflogs before the search. If a quick scan looked for
	// them itself, it could stop watching for the first commit just as that is made.
	hadLogs      bool
	mainCheckout string // the repository's, or else the checkout itself
	warning      string
}

// topNames are the first components of the places' patterns, such as ".claude".
type topNames struct {
	all    []string // of the places in a checkout
	nested []string // of those with the trait [editors.Nested]
	above  []string // of those with the trait [editors.Above]
	// settings are the first components of the editors' settings files.
	settings []string
	// ignoreRules are the .gitignore lines that make git list the nested names even
	// where it ignores them.
	ignoreRules []string
}

var placeNames = sync.OnceValue(func() topNames {
	names := topNames{ignoreRules: []string{"node_modules/"}}
	for _, p := range loadrules.All() {
		first, _, _ := strings.Cut(p.Pattern, "/")
		if first != "~" && !slices.Contains(names.all, first) {
			names.all = append(names.all, first)
		}
		if p.Has(editors.Nested) && !slices.Contains(names.nested, first) {
			names.nested = append(names.nested, first)
			names.ignoreRules = append(names.ignoreRules, "!"+first)
		}
		if p.Has(editors.Above) && !slices.Contains(names.above, first) {
			names.above = append(names.above, first)
		}
	}
	for _, e := range editors.All() {
		for _, file := range e.Context.SettingsFiles {
			first, _, _ := strings.Cut(file, "/")
			names.settings = append(names.settings, first)
			if !slices.Contains(names.all, first) {
				names.all = append(names.all, first)
			}
			if !slices.Contains(names.nested, first) {
				names.ignoreRules = append(names.ignoreRules, "!"+first)
			}
		}
	}
	return names
})

// indexOfComponent returns where the first component of path starts that is one of
// names, in any letter case, or -1. It runs for every file of the checkout, and
// does not allocate.
func indexOfComponent(path []byte, names []string) int {
	const lowerCaseBit = 0x20
	for start := 0; start < len(path); {
		part, _, _ := bytes.Cut(path[start:], []byte("/"))
		for _, name := range names {
			// The first two tests only save time.
			if len(part) == len(name) && part[0]|lowerCaseBit == name[0]|lowerCaseBit && bytes.EqualFold(part, []byte(name)) {
				return start
			}
		}
		start += len(part) + 1
	}
	return -1
}

// searchCheckout asks git for the checkout's files, and walks the folders if it cannot.
func searchCheckout(ctx context.Context, req Request) *searchResult {
	result := &searchResult{above: foldersAbove(req.Checkout), mainCheckout: req.Checkout}
	if req.Previous != nil {
		result.sought = req.Previous.sought
	}
	eachPath := req.EachPath
	if eachPath == nil {
		eachPath = func([]byte) {}
	}
	if gitDir := workspace.GitDirOf(req.Checkout); gitDir != "" {
		result.searchWithGit(ctx, git.Repo{Root: req.Checkout, Home: req.Home, ConfigEnv: req.GitEnv}, gitDir, eachPath)
	}
	if result.git == nil {
		result.searchWithoutGit(ctx, req.Checkout, eachPath)
	}
	return result
}

// searchAmong takes paths for all the files that matter.
func searchAmong(checkout string, paths []string) *searchResult {
	result := &searchResult{mainCheckout: checkout}
	result.take(paths)
	result.named = paths
	return result
}

// take picks the folders and files of interest from the paths of the checkout.
func (r *searchResult) take(paths []string) {
	r.nested = nestedFolders(paths)
	r.withSettings = foldersWith(paths, placeNames().settings)
	for _, p := range paths {
		if hasName(p, r.sought) {
			r.named = append(r.named, p)
		}
	}
}

// covers reports whether the search has looked for all these names.
func (r *searchResult) covers(sought []string) bool {
	return !slices.ContainsFunc(sought, func(name string) bool { return !slices.Contains(r.sought, name) })
}

// hasName reports whether a file's name matches one of some globs.
func hasName(file string, globs []string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, path.Base(file)) })
}

func (r *searchResult) searchWithGit(ctx context.Context, repo git.Repo, gitDir string, eachPath func([]byte)) {
	names := placeNames()
	mayBePlace := func(path []byte) bool {
		eachPath(path)
		return indexOfComponent(path, names.all) >= 0 || len(r.sought) > 0 && hasName(string(path), r.sought)
	}
	rules := slices.Clone(names.ignoreRules)
	for _, name := range r.sought {
		if !hasWildcard(name) {
			rules = append(rules, "!"+name)
		}
	}
	r.hadLogs = exists(gitDir + "/logs")
	list, err := repo.List(ctx, mayBePlace, rules)
	if err != nil {
		r.warning = fmt.Sprintf("ignore rules are not applied: %v", err)
		return
	}
	r.git = list
	r.gitDir = gitDir
	if common := workspace.CommonDir(gitDir); filepath.Base(common) == ".git" { // A bare repository has none.
		r.mainCheckout = filepath.Dir(common)
	}
	r.take(list.Paths)

	paths, err := list.InSubmodules(ctx)
	if err != nil {
		r.warning = fmt.Sprintf("submodules are not searched: %v", err)
	}
	r.inSubmodules = nestedFolders(paths)
}

// searchWithoutGit takes the shallowest folders first.
func (r *searchResult) searchWithoutGit(ctx context.Context, checkout string, eachPath func([]byte)) {
	var paths []string
	queue := []string{"."}
	for i := 0; i < len(queue) && ctx.Err() == nil; i++ {
		if i == maxFolders {
			if r.warning != "" {
				r.warning += "; "
			}
			r.warning += fmt.Sprintf("without git, only the first %d folders are searched", maxFolders)
			break
		}
		entries, _ := os.ReadDir(filepath.Join(checkout, queue[i])) // A closed folder shows nothing to editors either.
		for _, e := range entries {
			name := e.Name()
			if !e.IsDir() {
				eachPath([]byte(path.Join(queue[i], name)))
			}
			if indexOfComponent([]byte(name), placeNames().all) >= 0 || hasName(name, r.sought) {
				paths = append(paths, path.Join(queue[i], name))
			}
			if e.IsDir() && !isUsuallyIgnored(name) {
				queue = append(queue, path.Join(queue[i], name))
			}
		}
	}
	r.take(paths)
}

// nestedFolders returns the folders below the root in which one of paths may start a nested place. A folder
// such as .github starts some, and can also have an AGENTS.md of its own, which the second list finds.
func nestedFolders(paths []string) []string {
	folders := slices.Concat(foldersWith(paths, placeNames().nested), foldersWith(paths, loadrules.FirstNestedNames()))
	slices.Sort(folders)
	return slices.Compact(folders)
}

// foldersWith returns the folders below the root in which one of paths has the first of some names.
func foldersWith(paths, names []string) []string {
	folders := map[string]bool{}
	for _, p := range paths {
		start := indexOfComponent([]byte(p), names)
		if start <= 0 {
			continue
		}
		folder := p[:start-1]
		if !slices.ContainsFunc(strings.Split(folder, "/"), isClutter) {
			folders[folder] = true
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// foldersAbove returns the folders above the checkout that may hold a place, the nearest first.
func foldersAbove(checkout string) []string {
	var folders []string
	rel := "."
	for dir := checkout; dir != "/"; {
		dir = filepath.Dir(dir)
		rel = filepath.Join(rel, "..")
		if slices.ContainsFunc(placeNames().above, func(name string) bool { return exists(filepath.Join(dir, name)) }) {
			folders = append(folders, rel)
		}
	}
	return folders
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isUsuallyIgnored reports whether a folder is hidden, or usually holds other people's files.
func isUsuallyIgnored(name string) bool {
	switch name {
	case "vendor", "venv", "target", "dist":
		return true
	}
	return strings.HasPrefix(name, ".") || isClutter(name)
}

// isClutter reports whether tools, not people, make files or folders of this
// name. They are never context, whatever git says.
func isClutter(name string) bool {
	switch name {
	case ".git", "node_modules", "__pycache__", ".venv", ".DS_Store":
		return true
	}
	isSwapFile := strings.HasPrefix(name, ".") && (strings.HasSuffix(name, ".swp") || strings.HasSuffix(name, ".swx"))
	return isSwapFile || strings.HasSuffix(name, "~") || strings.HasPrefix(name, ".#") || strings.HasPrefix(name, "._")
}
