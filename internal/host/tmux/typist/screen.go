package typist

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/host/tmux"
)

const (
	// promptChars are what editors put before their input.
	promptChars = ">❯›*"
	// boxSides are what they draw at the side of an input box.
	boxSides = "│┃▌|"
	// recentRows is how many rows with text, from the bottom, can belong to what
	// is going on now.
	recentRows = 12
	// panelGap is how many empty columns separate an input box from a side panel.
	panelGap = 40
)

// These patterns are matched against one row, without regard to case.
var (
	// busyRow is the hint that editors show while they work.
	busyRow = lazyRegexp(`\b(esc|ctrl\+c)( again)? (to )?interrupt|\(esc to cancel, `)
	// dialogRow is a chosen entry of a menu, or the hint under one.
	dialogRow = lazyRegexp(`^[❯›●>] ?\d+\. |\ballow once\b|\benter (to )?(confirm|select|continue)|` +
		`\besc to (cancel|exit|decline)|[(\[]y(es)?/no?[)\]]\W*$`)
	// questionRow counts as a dialog only if there is no prompt. Above one, it is a model's last words.
	questionRow = lazyRegexp(`\?$|^1[.)] yes\b|^(do you want|would you like) to\b|` +
		`\bpress (enter|any key)\b|\bpermission required\b`)
	// foldedPaste is what editors show in their input in place of a long paste.
	foldedPaste = lazyRegexp(`\[pasted [^\]]*\]$`)
	// placeholder is a hint that stands in an empty input and is not dimmed.
	placeholder = lazyRegexp(`^(type your message\b|ask anything(\.\.\.|…)|try ".*"$)`)
)

// lazyRegexp compiles at first use, so that commands which type nothing start faster.
func lazyRegexp(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("(?i)" + expr) })
}

// screen is what a pane shows, and where its input goes.
type screen struct {
	rows []row
	x, y int // the cursor; y is -1 if there is none to be seen
}

func readScreen(p tmux.Pane) screen {
	s := screen{rows: parseRows(p.Screen), y: -1}
	if p.CursorY < len(s.rows) && (p.CursorShown || s.rows[p.CursorY].hasPromptBefore(p.CursorX)) {
		s.x = p.CursorX
		s.y = p.CursorY
		return s
	}
	// Some editors hide the terminal's cursor and draw one cell in reverse.
	for y, r := range slices.Backward(s.rows) {
		if x := r.drawnCursor(); x >= 0 {
			s.x = x
			s.y = y
			break
		}
	}
	return s
}

// inputHold says what on the screen forbids typing. It returns "" only for an
// empty input that it recognises. A program that reads whole lines needs no prompt.
func (s screen) inputHold(readsLines bool) Held {
	if held := s.activityHold(); held != "" {
		return held
	}
	if s.y < 0 {
		return heldUnknown
	}

	// What stands before the cursor tells the kind of input.
	before, after := s.rows[s.y].split(s.x)
	text := trimBox(before.String())
	first, afterFirst := cutFirst(text)
	edge, _ := cutFirst(strings.TrimSpace(before.String()))
	switch {
	case strings.ContainsRune(promptChars, first):
		return s.promptHold(afterFirst, after)
	case text == "" && s.hasOnlyLineBreaksAbove():
		return s.promptHold("", after)
	case strings.ContainsRune(boxSides, edge):
		return s.boxHold(text, after)
	case text != "":
		return heldUnknown
	}
	return s.bareCursorHold(after, readsLines)
}

// hasOnlyLineBreaksAbove reports whether the cursor stands in a later line of an input whose earlier
// lines are blank. An Enter that is pressed before an editor reads its keys leaves such a draft.
func (s screen) hasOnlyLineBreaksAbove() bool {
	for _, r := range slices.Backward(s.rows[:s.y]) {
		if strings.Trim(r.String(), boxSides+" ") != "" {
			return r.isBarePrompt(s.x)
		}
	}
	return false
}

// promptHold is for an input that starts with a prompt character. It takes what stands between
// that and the cursor, and the rest of the row.
func (s screen) promptHold(typed string, after row) Held {
	switch {
	case typed != "" && typed[0] != ' ':
		return heldUnknown // It is a longer prompt, such as Python's ">>>".
	case typed != "", after.hasText(), s.inputContinuesAt(s.y + 1):
		return heldDraft
	}
	return ""
}

// boxHold is [screen.promptHold] for an input in a box that has no prompt.
func (s screen) boxHold(typed string, after row) Held {
	if strings.HasPrefix(after.String(), strings.Repeat(" ", panelGap)) {
		after = nil // What follows belongs to a side panel.
	}
	if typed != "" || after.hasText() || s.inputContinuesAt(s.y+1) || s.inputContinuesAt(s.y-1) {
		return heldDraft
	}
	return ""
}

// bareCursorHold is for a cursor with neither a prompt nor a box before it.
func (s screen) bareCursorHold(after row, readsLines bool) Held {
	switch {
	case after.hasText(), s.inputContinuesAt(s.y + 1):
		return heldDraft
	case s.recentRowsMatch(questionRow()):
		return HeldDialog
	case !readsLines && (s.x > 0 || s.hasTextBelowCursor()):
		return heldUnknown
	}
	return ""
}

// activityHold finds work or a dialog, wherever the cursor is.
func (s screen) activityHold() Held {
	switch {
	case s.recentRowsMatch(busyRow()):
		return HeldBusy
	case s.recentRowsMatch(dialogRow()):
		return HeldDialog
	}
	return ""
}

// recentRowsMatch searches the last rows, but not past the end of the last message. That holds
// a peer's words, which must not be mistaken for a dialog.
func (s screen) recentRowsMatch(re *regexp.Regexp) bool {
	seen := 0
	for y := len(s.rows) - 1; y >= 0 && seen < recentRows && !s.endsMessage(y); y-- {
		text := trimBox(s.rows[y].String())
		if re.MatchString(text) {
			return true
		}
		if text != "" {
			seen++
		}
	}
	return false
}

// sameInput reports whether the cursor stands at the same place in the same text.
func (s screen) sameInput(other screen) bool {
	if s.y < 0 || s.y != other.y || s.x != other.x {
		return false
	}
	mine, _ := s.rows[s.y].split(s.x)
	others, _ := other.rows[s.y].split(s.x)
	return mine.String() == others.String()
}

// inputContinuesAt reports whether row y is another line of the same input: it has
// text that starts under the cursor.
func (s screen) inputContinuesAt(y int) bool {
	if y < 0 || y >= len(s.rows) {
		return false
	}
	before, after := s.rows[y].split(s.x)
	return trimBox(before.String()) == "" && len(after) > 0 && after[0].char != ' ' && after.hasText()
}

func (s screen) hasTextBelowCursor() bool {
	return slices.ContainsFunc(s.rows[s.y+1:], row.hasText)
}

// hasPromptBefore reports whether column x follows a prompt. Claude Code can leave the
// cursor there hidden, with no drawn one in the capture.
func (r row) hasPromptBefore(x int) bool {
	before, _ := r.split(x)
	first, rest := cutFirst(trimBox(before.String()))
	return rest == "" && strings.ContainsRune(promptChars, first)
}

// isBarePrompt reports whether the row has nothing but a prompt, whose input starts in column x.
func (r row) isBarePrompt(x int) bool {
	const promptWidth = 2 // The character is followed by a space.
	if x < promptWidth {
		return false
	}
	before, rest := r.split(x - promptWidth)
	first, typed := cutFirst(rest.String())
	return trimBox(before.String()+typed) == "" && strings.ContainsRune(promptChars, first)
}

// hasText reports whether r holds what a person could have typed.
func (r row) hasText() bool {
	bright := slices.DeleteFunc(slices.Clone(r), func(c cell) bool { return c.dim })
	if len(r) > 1 && r[0].reverse && r[1].dim {
		// A cursor is drawn on the first character of a dim hint.
		bright = slices.DeleteFunc(bright, func(c cell) bool { return c.reverse })
	}
	text := trimBox(bright.String())
	return text != "" && !placeholder().MatchString(text)
}

// trimBox drops the spaces and box-drawing characters around text.
func trimBox(text string) string {
	return strings.TrimFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || r == '|' || ('─' <= r && r <= '▟')
	})
}

// cutFirst splits off the first character. That of an empty string is 0.
func cutFirst(s string) (first rune, rest string) {
	if s == "" {
		return 0, ""
	}
	first, size := utf8.DecodeRuneInString(s)
	return first, s[size:]
}
