package confedit

import (
	"fmt"
	"strings"
)

const maxDepth = 64

// CheckDepth refuses a JSONC text that is nested too deeply. Call it before
// hujson, whose parser has no limit and ends the process when its stack is full.
func CheckDepth(text string) error {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case rest[0] == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case strings.HasPrefix(rest, "//"):
			line, _, _ := strings.Cut(rest, "\n")
			i += len(line)
		case strings.HasPrefix(rest, "/*"):
			comment, _, _ := strings.Cut(rest[2:], "*/")
			i += len(comment) + len("/*/")
		case rest[0] == ']' || rest[0] == '}':
			depth--
		case rest[0] == '[' || rest[0] == '{':
			if depth++; depth > maxDepth {
				return fmt.Errorf("line %d: nested past the depth limit of %d", 1+strings.Count(text[:i], "\n"), maxDepth)
			}
		}
	}
	return nil
}
