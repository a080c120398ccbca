package mcpconfig

// This file is about ${file:PATH}, which stands for the text of a file. The package reads no
// file: whoever expands an entry passes each text as the variable that [FileVariable] names.

import (
	"path/filepath"
	"slices"
	"strings"
)

const filePrefix = "file:"

// FileVariable returns the name under which [Spec.Expand] looks for the text of a file.
func FileVariable(path string) string { return filePrefix + path }

// Files returns the paths of the files whose text the spec takes in. A path is absolute,
// begins with "~/", or is relative to the checkout.
func (s Spec) Files() []string {
	x := &expander{}
	x.expandSpec(s)
	return sortedSet(x.files)
}

// Files is [Spec.Files] for the settings of a login.
func (o OAuth) Files() []string {
	x := &expander{}
	for _, setting := range o.settings() {
		x.expand(*setting.value)
	}
	return sortedSet(x.files)
}

// Files returns those of the entry's spec and of its login.
func (e Entry) Files() []string { return sortedSet(slices.Concat(e.Spec.Files(), e.OAuth.Files())) }

// folderOf returns the folder of a config. Inside the checkout it is relative to that, so that
// an entry is the same in every worktree.
func folderOf(config, checkout string) string {
	dir := filepath.Dir(config)
	if relative, err := filepath.Rel(checkout, dir); err == nil && filepath.IsLocal(relative) {
		return relative
	}
	return dir
}

// filePlaceholder returns coord's placeholder for a file that a config in dir names.
func filePlaceholder(dir, path string) string {
	path = strings.Replace(path, "{env:HOME}", "~", 1)
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~/") {
		path = filepath.Join(dir, path)
	}
	return "${" + FileVariable(path) + "}"
}
