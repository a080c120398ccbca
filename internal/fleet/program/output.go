package program

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/text/terminal"
)

// keptBytes is how much of the end of the output is kept. It is well over what is shown, so that a
// credential is still known by what comes before it, and colours do not crowd out the text.
const keptBytes = 64 << 10

// escapeSequence matches the colours, cursor movements and titles that programs send to a terminal.
const escapeSequence = `\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(\x07|\x1b\\)|\x1b\(B`

// A tailBuffer keeps the last [keptBytes] that are written to it.
type tailBuffer struct {
	text      []byte
	truncated bool
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	if excess := len(t.text) - keptBytes; excess > 0 {
		t.text = t.text[excess:]
		t.truncated = true
	}
	return len(p), nil
}

// String leaves out a line or a word whose start is gone, since the rest of a secret could not be masked.
func (t *tailBuffer) String() string {
	text := strings.TrimSpace(string(t.text))
	if !t.truncated {
		return text
	}
	if _, rest, ok := strings.Cut(text, "\n"); ok {
		return rest
	}
	_, rest, _ := strings.Cut(text, " ")
	return rest
}

// Output returns the end of what the process group printed, as at most limit bytes of plain text
// without credentials. Call it after [Process.End] or [Process.Leave].
func (p *Process) Output(limit int) string {
	text := strings.ToValidUTF8(p.tail.String(), "")
	text = regexp.MustCompile(escapeSequence).ReplaceAllString(text, "")
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	text = fleet.Mask(terminal.Clean(text), p.command.Argv, p.command.Env)
	return lastLines(strings.TrimSpace(text), limit)
}

// lastLines returns the whole lines that fit in the last limit bytes of text, or else the end of its last line.
func lastLines(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	start := len(text) - limit
	if _, rest, ok := strings.Cut(text[start-1:], "\n"); ok {
		return rest
	}
	return strings.ToValidUTF8(text[start:], "")
}

// Display writes a command for a person to judge. It shows where each word ends, and masks secrets.
func Display(argv []string) string {
	var words []string
	for _, word := range argv {
		if word == "" || strings.ContainsAny(word, " \t\n\"") {
			word = strconv.Quote(word)
		}
		words = append(words, word)
	}
	return mcpconfig.MaskText(strings.Join(words, " "))
}
