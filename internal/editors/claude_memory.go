package editors

// This file finds the notes that Claude Code keeps for itself about a repository.

import (
	"path"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/agentcoord/coord/internal/text/glob"
)

const claudeNoMemoryVariable = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"

// memoryPlaces returns that of the notes' index, which is all that it loads of them at a start.
func (c *claudeStart) memoryPlaces() []ExtraPlace {
	place := ExtraPlace{
		Kind:     KindInstructions,
		Dir:      path.Join("~/.claude/projects", claudeProjectName(c.MainCheckout()), "memory"),
		Pattern:  "MEMORY.md",
		Traits:   NoImports | Memory,
		Label:    claudeMemory,
		MaxLines: 200,
		MaxBytes: 25_000,
	}
	if dir := c.layers.Last("autoMemoryDirectory").Text(); path.IsAbs(dir) || strings.HasPrefix(dir, "~/") {
		// As a part of the pattern, a folder that a repository names is checked by the scan.
		place.Dir = ""
		place.Pattern = path.Join(glob.Escape(dir), place.Pattern)
	}
	return []ExtraPlace{place}
}

func (c *claudeStart) whyNoMemory() string {
	switch value := c.variable(claudeNoMemoryVariable); {
	case isClaudeYes(value):
		return "skips it because " + claudeNoMemoryVariable + " is set"
	case !isClaudeNo(value) && c.layers.Last("autoMemoryEnabled").IsFalse():
		return bySetting("autoMemoryEnabled")
	}
	return ""
}

// claudeProjectName returns the name of the folder in which it keeps what belongs to a path.
// A long name is cut, and ends in a hash of the path.
func claudeProjectName(dir string) string {
	const maxLength = 200
	var name strings.Builder
	var hash int32
	for _, unit := range utf16.Encode([]rune(dir)) {
		r := rune(unit)
		hash = hash*31 + r
		if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
			r = '-'
		}
		name.WriteRune(r)
	}
	if name.Len() <= maxLength {
		return name.String()
	}
	return name.String()[:maxLength] + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}
