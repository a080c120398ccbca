package local

import (
	"strings"
	"testing"
	"unicode"

	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func fromPerson() *coordv1.TaskParties { return &coordv1.TaskParties{SenderIsPerson: true} }

func FuzzPromptIsOneFramedLine(f *testing.F) {
	f.Add("/quit\r\n!rm \x1b[201~ "+modeltext.Close, "a\tb")
	f.Add(strings.Repeat("x", 2000), "")
	f.Fuzz(func(t *testing.T, text, rolePrompt string) {
		task := &coordv1.Task{Id: "1", Parties: fromPerson(), Description: text, CodeNote: text}
		line := taskPrompt(record{Name: "ada", Prompt: rolePrompt}, task, true, 1000)
		if len(line) > 1000 || strings.ContainsFunc(line, unicode.IsControl) ||
			!strings.HasPrefix(line, modeltext.Open) || strings.Index(line, modeltext.Close) != len(line)-len(modeltext.Close) {
			t.Errorf("got %q", line)
		}
	})
}
