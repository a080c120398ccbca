package editors

import (
	"strings"
)

// findGeminiImports returns the paths that Gemini CLI imports from a text. It knows nothing of
// Markdown but backticks, so a comment hides no import, and punctuation is a part of the path.
func findGeminiImports(text string) []string {
	isSpace := func(c rune) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }
	var paths []string
	for word := range strings.FieldsFuncSeq(withoutBacktickSpans(text), isSpace) {
		path, isImport := strings.CutPrefix(word, "@")
		if isImport && path != "" && startsGeminiImport(path[0]) {
			paths = append(paths, path)
		}
	}
	return paths
}

func startsGeminiImport(c byte) bool {
	return c == '.' || c == '/' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}

// withoutBacktickSpans puts one backtick in the place of each stretch from a run of backticks
// to the next that is as long, even in another paragraph.
func withoutBacktickSpans(text string) string {
	const longestRun = 8 // This bounds the searches for a run that is never closed.
	var out strings.Builder
	for {
		start := strings.IndexByte(text, '`')
		if start < 0 {
			return out.String() + text
		}
		out.WriteString(text[:start+1])
		text = text[start:]

		length := 1
		for length < min(len(text), longestRun) && text[length] == '`' {
			length++
		}
		for length > 1 && !strings.Contains(text[length:], text[:length]) {
			length--
		}
		if _, rest, isClosed := strings.Cut(text[length:], text[:length]); isClosed {
			text = rest
		} else {
			text = text[1:]
		}
	}
}
