package cli

// This file finds the folder in which a bridge's editor works.

import (
	"os"
	"path/filepath"

	"github.com/agentcoord/coord/internal/editors"
)

// isStartedOutsideProject reports whether nothing names the workspace, and the working folder is
// one in which editors start a server for want of a better: the home folder, or the root.
func (a *app) isStartedOutsideProject() bool {
	if a.dir != "" || os.Getenv("COORD_WORKSPACE") != "" {
		return false
	}
	return isWorkingFolder(os.Getenv("HOME")) || isWorkingFolder("/")
}

func isWorkingFolder(path string) bool {
	working, workingErr := os.Stat(".")
	other, otherErr := os.Stat(path)
	return workingErr == nil && otherErr == nil && os.SameFile(working, other)
}

// editorFolder returns the open folder as the editor's entry passes it on, or "". With no
// folder open, the variable is empty or still holds the placeholder.
func editorFolder() string {
	dir := os.Getenv(editors.FolderVariable)
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || !filepath.IsAbs(dir) {
		return ""
	}
	return dir
}
