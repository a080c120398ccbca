package local

// SKELETON: this file goes together with the test of tailBuffer in turn_test.go.

import "strings"

// A tailBuffer keeps the last [maxSetupOutput] bytes that are written to it.
type tailBuffer struct {
	text      []byte
	truncated bool
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.text = append(t.text, p...)
	if excess := len(t.text) - maxSetupOutput; excess > 0 {
		t.text = t.text[excess:]
		t.truncated = true
	}
	return len(p), nil
}

// String leaves out a line whose start is gone, since the rest of a secret could not be masked.
func (t *tailBuffer) String() string {
	text := string(t.text)
	if t.truncated {
		_, text, _ = strings.Cut(text, "\n")
	}
	return strings.TrimSpace(strings.ToValidUTF8(text, ""))
}
