package lint

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// row is a resource of the scan.
type row = coordv1.Resource

// checkout is a scanned checkout. Paths in this package are relative to its root.
type checkout struct {
	repo     git.Repo
	scanned  *scan.Result
	settings *settings
	// files are all the files of the checkout, each ended by a NUL.
	files []byte

	byID map[string]*row
	// byFolder has the rows that lie in a place.
	byFolder map[string][]*row
	// judged are the rows that come with the repository and that an editor could load.
	judged []*row

	texts     map[string]string // by path
	realPaths map[string]string // by path
}

func openCheckout(ctx context.Context, repo git.Repo) (*checkout, error) {
	c := &checkout{
		repo:      repo,
		byFolder:  map[string][]*row{},
		texts:     map[string]string{},
		realPaths: map[string]string{},
	}
	var err error
	c.scanned, err = scan.Scan(ctx, scan.Request{
		Checkout:     repo.Root,
		Home:         repo.Home,
		GitEnv:       repo.ConfigEnv,
		OnlyCheckout: true,
		EachPath:     func(path []byte) { c.files = append(append(c.files, path...), 0) },
	})
	if err != nil {
		return nil, err
	}
	c.byID = snapshot.ByID(c.scanned.Rows)
	c.settings, err = parseSettings(c.textOf(c.byID[snapshot.ID(snapshot.MCPConfig, settingsFile)]))
	if err != nil {
		return nil, err
	}
	c.indexRows()
	return c, nil
}

func (c *checkout) indexRows() {
	imported := map[string]bool{}
	for _, r := range c.scanned.Rows {
		if folder := folderOf(r); folder != "" {
			c.byFolder[folder] = append(c.byFolder[folder], r)
			c.addImports(imported, r)
		}
	}
	// The rest are pages such as docs/agents.md, and what they import.
	for _, r := range c.scanned.Rows {
		isContext := folderOf(r) != "" || imported[r.Id]
		if r.Portable && isContext && !c.isPartOfSkill(r) && !c.settings.excludes(r.Source) {
			c.judged = append(c.judged, r)
		}
	}
}

// isPartOfSkill reports whether a skill lies inside another, whose example or template it is.
func (c *checkout) isPartOfSkill(r *row) bool {
	dir := r.Source
	for range r.Depth {
		dir = path.Dir(dir)
		if c.byID[snapshot.ID(snapshot.Skill, dir)] != nil {
			return true
		}
	}
	return false
}

// folderOf returns where the place of a row starts, be that a usual one or one that a setting
// names. Of several, it is the outermost. It is "" for a row in no place.
func folderOf(r *row) string {
	if r.Place != "" {
		return r.Folder
	}
	outermost := ""
	for _, use := range r.Uses {
		if use.GetEffect().GetPlace() == "" {
			continue
		}
		folders := use.Effect.Folders
		if len(folders) == 0 || !filepath.IsLocal(folders[0]) || folders[0] == "." {
			return "."
		}
		if outermost == "" || len(folders[0]) < len(outermost) {
			outermost = folders[0]
		}
	}
	return outermost
}

// addImports adds the ids of all that a row imports, however indirectly, to a set.
func (c *checkout) addImports(ids map[string]bool, r *row) {
	for _, id := range importsOf(r) {
		if !ids[id] && c.byID[id] != nil {
			ids[id] = true
			c.addImports(ids, c.byID[id])
		}
	}
}

// imports reports whether one row imports another, however indirectly.
func (c *checkout) imports(importer, r *row) bool {
	ids := map[string]bool{}
	c.addImports(ids, importer)
	return ids[r.Id]
}

// importsOf returns the ids of the files that any editor takes a row to import.
func importsOf(r *row) []string {
	ids := slices.Clip(r.GetImports())
	for _, use := range r.GetUses() {
		ids = append(ids, use.GetEffect().GetMoreImports()...)
	}
	return ids
}

// fileOf returns the path of a row's file, which for a skill is its SKILL.md.
func fileOf(r *row) string {
	if entry := snapshot.SkillEntry(r); entry != nil {
		return path.Join(r.Source, entry.Path)
	}
	return r.Source
}

// textOf returns the text of a row's file, or "" if there is none.
func (c *checkout) textOf(r *row) string {
	if r == nil {
		return ""
	}
	if entry := snapshot.SkillEntry(r); entry != nil {
		return c.text(fileOf(r), entry.ContentHash)
	}
	return c.text(r.Source, r.ContentHash)
}

// text returns the text of a file that the scan has hashed, and so has found to lie inside the checkout.
func (c *checkout) text(file, hash string) string {
	text, known := c.texts[file]
	if known || hash == "" {
		return text
	}
	content, stored := c.scanned.Content(hash)
	if !stored { // It is a config, or may hold secrets for another reason.
		content, _ = textfile.ReadBytes(c.abs(file), snapshot.MaxContent)
	}
	decoded, _ := textfile.DecodeLossy(content) // The row says so if it is no text.
	c.texts[file] = decoded.Content
	return decoded.Content
}

// isUTF16 reports whether a row's file is saved as UTF-16.
func (c *checkout) isUTF16(r *row) bool {
	content, _ := c.scanned.Content(r.ContentHash)
	return textfile.IsUTF16(content)
}

func (c *checkout) abs(file string) string { return filepath.Join(c.repo.Root, file) }

// exists reports whether there is a file, a folder or a link at a path.
func (c *checkout) exists(file string) bool {
	_, err := os.Lstat(c.abs(file))
	return err == nil
}

// findAbove returns the file that a relative path names from a folder or from the nearest above it, or "".
func (c *checkout) findAbove(dir, relative string) string {
	for ; ; dir = path.Dir(dir) {
		if file := path.Join(dir, relative); filepath.IsLocal(file) && c.exists(file) {
			return file
		}
		if dir == "." {
			return ""
		}
	}
}

// realPath resolves the links in as much of a path as exists. One that leads out of the checkout starts with "..".
func (c *checkout) realPath(file string) string {
	if file == "." {
		return file
	}
	if known, ok := c.realPaths[file]; ok {
		return known
	}
	resolved := path.Join(c.realPath(path.Dir(file)), path.Base(file))
	if _, err := os.Readlink(c.abs(resolved)); err == nil {
		if target, err := filepath.EvalSymlinks(c.abs(resolved)); err == nil {
			resolved, _ = filepath.Rel(c.repo.Root, target)
		}
	}
	c.realPaths[file] = resolved
	return resolved
}

// isLinked reports whether a link lies on the way to a path, or at its end.
func (c *checkout) isLinked(file string) bool { return c.realPath(file) != file }

// isMissing reports whether the repository surely lacks a path. It cannot tell for one outside
// the checkout, or in a submodule, which need not be checked out.
func (c *checkout) isMissing(file string) bool {
	if !filepath.IsLocal(file) || c.exists(file) || !filepath.IsLocal(c.realPath(file)) {
		return false
	}
	for dir := path.Dir(c.realPath(file)); dir != "."; dir = path.Dir(dir) {
		entries, err := os.ReadDir(c.abs(dir))
		if err == nil && len(entries) == 0 || c.exists(path.Join(dir, ".git")) {
			return false
		}
	}
	return true
}
