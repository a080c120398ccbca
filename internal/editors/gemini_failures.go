package editors

import (
	"slices"
	"strings"
	"time"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// At a usage limit Gemini CLI opens a dialog, of which only the screen tells. Any other failure ends
// the turn with the usual hook, and only the transcript has the error.
var geminiFailures = FailureFormat{
	InTranscript: findGeminiFailure,
	FiresStop:    true,
	OnScreen:     findGeminiDialog,
	DropsPrompt:  true,
}

func findGeminiFailure(tail []byte) *coordv1.Failure {
	type message struct {
		Type      string    `json:"type"`
		Timestamp time.Time `json:"timestamp"`
		Content   string    `json:"content"`
	}
	for m := range recordsBackward[message](tail) {
		switch {
		case m.Type == "error" && strings.HasPrefix(m.Content, "[API Error"):
			return newFailure("", 0, m.Content, m.Timestamp)
		case m.Type == "user", m.Type == "gemini":
			return nil
		}
	}
	return nil
}

// findGeminiDialog reads the box at the bottom of the screen. A dialog takes the place of the
// input, so a box that a model or a tool has printed is never the last thing there.
func findGeminiDialog(rows []string, now time.Time) *FailureDialog {
	var lines []string
	for _, row := range slices.Backward(rows) {
		row = strings.TrimSpace(row)
		if strings.HasPrefix(row, "╭") {
			break
		}
		if row == "" {
			continue
		}
		if len(lines) == 0 && !strings.HasPrefix(row, "╰") {
			return nil
		}
		lines = append(lines, strings.Trim(row, "│╰─╯● "))
	}
	slices.Reverse(lines)

	text := strings.TrimSpace(strings.Join(lines, "\n"))
	stopKey := findMenuKey(lines, "Stop")
	isFailure := strings.HasPrefix(text, "Usage limit reached") || strings.Contains(text, "high demand") ||
		strings.Contains(text, "spending cap")
	if stopKey == 0 || !isFailure {
		return nil
	}
	message, _, _ := strings.Cut(text, "\n/") // Hints at commands follow.
	dialog := &FailureDialog{Failure: newFailure("", 0, message, now), Key: stopKey}
	if key := findMenuKey(lines, "Keep trying"); key != 0 {
		dialog.Key = key
		dialog.Retries = true
	}
	return dialog
}

// findMenuKey returns the digit that chooses an entry of a menu, or 0.
func findMenuKey(lines []string, entry string) byte {
	for _, line := range lines {
		if digit, ok := strings.CutSuffix(line, ". "+entry); ok && len(digit) == 1 {
			return digit[0]
		}
	}
	return 0
}
