package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const readme = "README.md"

var (
	// localLink matches the target of a Markdown link that is not a URL. Its groups are
	// the file and the fragment, either of which may be empty.
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// checkLinks fails on a link in the manual that leads to no file or heading, and
// on a page that the README does not list.
func checkLinks() error {
	// Glob fails only on a bad pattern.
	topics, _ := filepath.Glob("docs/*.md")
	inFolders, _ := filepath.Glob("docs/*/*.md")
	pages := slices.Concat([]string{"CONTRIBUTING.md"}, topics, inFolders)

	var problems []error
	var listedInReadme []string
	fragmentsByFile := map[string][]string{}
	for _, page := range append(pages, readme) {
		text, err := os.ReadFile(page)
		if err != nil {
			problems = append(problems, err)
			continue
		}
		for _, match := range localLink.FindAllStringSubmatch(string(text), -1) {
			target := match[1]
			fragment := match[2]
			file := page
			if target != "" {
				file = filepath.Join(filepath.Dir(page), target)
			}

			if fragmentsByFile[file] == nil {
				fragmentsByFile[file] = validFragments(file)
			}
			if !slices.Contains(fragmentsByFile[file], fragment) {
				problems = append(problems, fmt.Errorf("%s links to %s%s, which is not there", page, target, fragment))
			}
			if page == readme {
				listedInReadme = append(listedInReadme, file)
			}
		}
	}

	if unlisted := without(pages, listedInReadme); len(unlisted) > 0 {
		problems = append(problems, fmt.Errorf("%s does not list %s", readme, strings.Join(unlisted, ", ")))
	}
	return errors.Join(problems...)
}

// validFragments returns the fragments that a link to file can have: the empty one, and
// one for each heading. A file that does not exist has none at all.
func validFragments(file string) []string {
	if _, err := os.Stat(file); err != nil {
		return nil
	}
	text, _ := os.ReadFile(file) // This fails for a folder, which has no headings.

	fragments := []string{""}
	for _, match := range heading.FindAllStringSubmatch(string(text), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		fragments = append(fragments, "#"+strings.ReplaceAll(words, " ", "-"))
	}
	return fragments
}
