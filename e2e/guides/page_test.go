//go:build e2e && linux

package guides

// This file reads the steps out of a page.

import (
	"fmt"
	"regexp"
	"strings"
)

// A step is a [command], a [file] or a [prompt].
type step any

// A command is a line for a shell, with what the page says that it prints.
type command struct {
	machine string
	line    string
	output  string
}

// A file is one that the reader is told to save.
type file struct {
	path string
	text string
}

// A prompt is what the reader types into an editor.
type prompt struct {
	editor string
	text   string
}

var (
	pagePart    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$|^> \\*\\*To (\\w+)[^*]*:\\*\\* ([^\n]*)")
	pathAtEnd   = regexp.MustCompile("`([^`]+)`:\n\n$")
	commandLine = regexp.MustCompile(`^(\w*)\$ (.*)`)
)

// readSteps returns the steps of a page. It refuses a block that would not be run.
func readSteps(page string) ([]step, error) {
	var steps []step
	for _, place := range pagePart.FindAllStringIndex(page, -1) {
		part := pagePart.FindStringSubmatch(page[place[0]:place[1]])
		language := part[1]
		block := part[2]
		editor := strings.ToLower(part[3])
		path := pathAtEnd.FindStringSubmatch(page[:place[0]])

		switch {
		case editor != "":
			steps = append(steps, prompt{editor: editor, text: part[4]})
		case language == "console" && commandLine.MatchString(block):
			steps = append(steps, readCommands(block)...)
		case path != nil:
			steps = append(steps, file{path: path[1], text: block})
		default:
			return nil, fmt.Errorf("this block is neither commands nor a file:\n%s", part[0])
		}
	}
	return steps, nil
}

// readCommands splits a block that starts with a command.
func readCommands(block string) []step {
	var steps []step
	var last *command
	for line := range strings.Lines(block) {
		if match := commandLine.FindStringSubmatch(line); match != nil {
			last = &command{machine: match[1], line: match[2]}
			steps = append(steps, last)
		} else {
			last.output += line
		}
	}
	return steps
}
