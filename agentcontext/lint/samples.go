package lint

// This file tells the files that a project keeps for others from those that its own agents work by.

import (
	"path"
	"slices"
	"strings"
)

// isSample reports whether a row lies among a project's tests, templates, examples or vendored code.
// Such a file is written for another repository, or is wrong on purpose.
func isSample(r *row) bool { return isSampleFolder(folderOf(r)) }

func isSampleFolder(folder string) bool {
	names := strings.Split(strings.ToLower(folder), "/")
	// Each folder inside examples is a project, but examples/AGENTS.md says how to write one.
	parents := names[:len(names)-1]
	return slices.ContainsFunc(names, holdsSamples) || slices.ContainsFunc(parents, holdsExamples)
}

func holdsSamples(name string) bool {
	name = strings.Trim(name, "_")
	switch name {
	case "testdata", "test-data", "test_data", "fixture", "template", "assets", "scaffold", "skeleton", "boilerplate",
		"vendor", "vendored", "third_party", "third-party", "thirdparty":
		return true
	}
	isPlaceholder := strings.Contains(name, "{{")
	return isPlaceholder || strings.HasPrefix(name, "template-") ||
		strings.HasSuffix(name, "templates") || strings.HasSuffix(name, "fixtures")
}

func holdsExamples(name string) bool {
	return name == "examples" || name == "samples" || name == "starters"
}

// isPythonPackage reports whether a subfolder is installed as it is, so that its skills are for the package's users.
func (c *checkout) isPythonPackage(folder string) bool {
	return folder != "." && c.exists(path.Join(folder, "__init__.py"))
}
