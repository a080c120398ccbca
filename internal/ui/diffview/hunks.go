package diffview

import (
	"context"
	"strings"

	"github.com/alecthomas/chroma/v3/lexers"
	"github.com/bluekeyes/go-gitdiff/gitdiff"
)

// maxLineBytes is how much of a line is shown. Minified code has lines that would stall a browser.
const maxLineBytes = 2000

// A Hunk is a run of changed lines, with some unchanged ones around them.
type Hunk struct {
	// Heading is git's guess at the function or the section that it is in.
	Heading string `json:"heading,omitempty"`
	Lines   []Line `json:"lines"`
}

// A Line is one line of a hunk.
type Line struct {
	// Old is its number before the change, and New after. An added line has no Old, and a removed one no New.
	Old    int64   `json:"old,omitempty"`
	New    int64   `json:"new,omitempty"`
	Tokens []Token `json:"tokens,omitempty"`
	// Cut counts the bytes at its end that are left out.
	Cut int `json:"cut,omitempty"`
	// Ending is "crlf" or "none" for a line that does not end in a line feed alone.
	Ending string `json:"ending,omitempty"`

	text string
}

// hunksOf returns the hunks of a file. They are highlighted until ctx ends.
func hunksOf(ctx context.Context, path string, parts []*gitdiff.File) []Hunk {
	lexer := lexers.Match(path) // It is nil for an unknown language.
	var hunks []Hunk
	for _, part := range parts {
		for _, fragment := range part.TextFragments {
			lines := numberLines(fragment)
			// Each side is code by itself, and the two mixed are not.
			highlight(ctx, lexer, side(lines, func(line *Line) bool { return line.Old != 0 }))
			highlight(ctx, lexer, side(lines, func(line *Line) bool { return line.New != 0 }))
			hunks = append(hunks, Hunk{Heading: fragment.Comment, Lines: lines})
		}
	}
	return hunks
}

func numberLines(fragment *gitdiff.TextFragment) []Line {
	nextOld := fragment.OldPosition
	nextNew := fragment.NewPosition
	lines := make([]Line, len(fragment.Lines))
	for i, parsed := range fragment.Lines {
		lines[i] = newLine(parsed.Line)
		if parsed.Old() {
			lines[i].Old = nextOld
			nextOld++
		}
		if parsed.New() {
			lines[i].New = nextNew
			nextNew++
		}
	}
	return lines
}

// newLine returns a line in one plain token.
func newLine(raw string) Line {
	var line Line
	switch {
	case strings.HasSuffix(raw, "\r\n"):
		line.Ending = "crlf"
		line.text = strings.TrimSuffix(raw, "\r\n")
	case strings.HasSuffix(raw, "\n"):
		line.text = strings.TrimSuffix(raw, "\n")
	default:
		line.Ending = "none"
		line.text = raw
	}

	if whole := len(line.text); whole > maxLineBytes {
		line.text = strings.ToValidUTF8(line.text[:maxLineBytes], "")
		line.Cut = whole - len(line.text)
	}
	line.Tokens = appendToken(nil, Token{Text: line.text})
	return line
}

func side(lines []Line, has func(*Line) bool) []*Line {
	var chosen []*Line
	for i := range lines {
		if has(&lines[i]) {
			chosen = append(chosen, &lines[i])
		}
	}
	return chosen
}
