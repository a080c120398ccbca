package scan

// This file finds the @path words by which one instruction file brings in
// another. Whether such a word names a file is for its caller to find out.

import (
	"strings"
	"unicode"
)

const (
	// maxImports bounds the look-ups that one file can cause.
	maxImports = 1000
	// maxImportPath is the length in bytes past which a word is no path.
	maxImportPath = 1024
	// escapedSpace stands in for a space after a backslash, which is part of a path,
	// while the text is split into words.
	escapedSpace = "\x00"
)

// FindImports returns the distinct paths that follow an @ at the start of a word in
// Markdown text, outside code and comments.
func FindImports(text string) []string {
	if !strings.Contains(text, "@") {
		return nil
	}
	var paths []string
	seen := map[string]bool{}
	prose := strings.ReplaceAll(Prose(text), `\ `, escapedSpace)
	for word := range strings.FieldsSeq(prose) {
		path := importPathOf(word)
		if path != "" && len(path) <= maxImportPath && !seen[path] && len(paths) < maxImports {
			seen[path] = true
			paths = append(paths, path)
		}
	}
	return paths
}

// importPathOf returns the path in a word that starts with an @, or "". It drops the
// Markdown and the punctuation around the word, and an anchor after the path.
func importPathOf(word string) string {
	path, ok := strings.CutPrefix(strings.TrimLeft(word, `(*_["'`), "@")
	if !ok {
		return ""
	}
	path, _, _ = strings.Cut(path, "#")
	path, _, _ = strings.Cut(path, "](")
	path = strings.TrimRightFunc(path, unicode.IsPunct)
	return strings.ReplaceAll(path, escapedSpace, " ")
}

// Prose returns text without its fenced and indented code, code spans and comments.
func Prose(text string) string {
	var out, paragraph strings.Builder
	flush := func() {
		out.WriteString(dropCodeSpans(paragraph.String()))
		paragraph.Reset()
	}
	fence := "" // what opened the block of code that the line is in
	inList := false
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		indented := strings.HasPrefix(line, "    ") || strings.HasPrefix(line, "\t")
		switch mark := fenceOf(trimmed); {
		case fence != "":
			if strings.HasPrefix(mark, fence) && strings.HasSuffix(trimmed, mark) {
				fence = ""
			}
		case trimmed == "":
			flush()
		case mark != "":
			flush()
			fence = mark
		case indented && !inList && paragraph.Len() == 0:
			// The line is indented code.
		default:
			continuesItem := paragraph.Len() > 0 || line[0] == ' ' || line[0] == '\t'
			inList = startsListItem(trimmed) || inList && continuesItem
			paragraph.WriteString(line)
			if trimmed[0] == '#' { // A heading ends at its line.
				flush()
			}
		}
	}
	flush()
	return dropComments(out.String())
}

// fenceOf returns the run of backticks or tildes with which a line opens or
// closes a block, also inside a quote or a list item.
func fenceOf(line string) string {
	line = strings.TrimLeft(line, ">-*+0123456789. ")
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return ""
	}
	rest := strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(rest, "`") {
		return "" // It is a code span.
	}
	return line[:len(line)-len(rest)]
}

func startsListItem(line string) bool {
	marker, _, _ := strings.Cut(line, " ")
	afterDigits := strings.TrimLeft(marker, "0123456789")
	isNumber := afterDigits != marker && (afterDigits == "." || afterDigits == ")")
	return isNumber || marker == "-" || marker == "*" || marker == "+"
}

// dropCodeSpans removes what stands between two equally long runs of backticks.
func dropCodeSpans(text string) string {
	type run struct{ start, end int }
	var runs []run
	lastOfLength := map[int]int{} // With this, a run that is never closed costs no search.
	for i := 0; i < len(text); i++ {
		if length := len(text[i:]) - len(strings.TrimLeft(text[i:], "`")); length > 0 {
			lastOfLength[length] = len(runs)
			runs = append(runs, run{start: i, end: i + length})
			i += length
		}
	}

	var out strings.Builder
	proseStart := 0
	openLength := 0 // that of the run which opened the current span, or 0 outside a span
	for i, r := range runs {
		switch length := r.end - r.start; {
		case openLength == 0 && lastOfLength[length] > i:
			out.WriteString(text[proseStart:r.start] + " ")
			openLength = length
		case openLength == length:
			proseStart = r.end
			openLength = 0
		}
	}
	return out.String() + text[proseStart:] + "\n"
}

// dropComments removes HTML comments. One that is never closed is plain text.
func dropComments(text string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "<!--")
		_, after, closed := strings.Cut(rest, "-->")
		if !closed {
			return out.String() + text
		}
		out.WriteString(before + " ")
		text = after
	}
}
