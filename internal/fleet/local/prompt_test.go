package local

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func fromPerson() *coordv1.TaskParties { return &coordv1.TaskParties{SenderIsPerson: true} }

func FuzzPromptIsOneFramedLine(f *testing.F) {
	f.Add("/quit\r\n!rm \x1b[201~ "+modeltext.Close, "a\tb")
	f.Add(strings.Repeat("x", 2000), "")
	f.Fuzz(func(t *testing.T, text, rolePrompt string) {
		task := &coordv1.Task{Id: "1", Parties: fromPerson(), Description: text, CodeNote: text}
		line := prompt{agent: record{Name: "ada", Prompt: rolePrompt}, task: task, introduce: true, recap: text}.line(1000)
		if len(line) > 1000 || strings.ContainsFunc(line, unicode.IsControl) ||
			!strings.HasPrefix(line, modeltext.Open) || strings.Index(line, modeltext.Close) != len(line)-len(modeltext.Close) {
			t.Errorf("got %q", line)
		}
	})
}

func TestOnlyTheTextOfThePersonOrTheCreatorIsTyped(t *testing.T) {
	for name, c := range map[string]struct {
		creatorID string
		task      *coordv1.Task
		want      bool
	}{
		"the person":            {"lead", &coordv1.Task{Parties: fromPerson()}, true},
		"the creator":           {"lead", &coordv1.Task{Parties: &coordv1.TaskParties{SenderId: "lead"}}, true},
		"a peer":                {"lead", &coordv1.Task{Parties: &coordv1.TaskParties{SenderId: "bob"}}, false},
		"a follow-up":           {"lead", &coordv1.Task{Parties: fromPerson(), Follows: "2"}, false},
		"nobody who is on file": {"", &coordv1.Task{}, false},
	} {
		c.task.Id = "1"
		c.task.Source = "their-name"
		c.task.Description = "their words"
		c.task.CodeNote = "Its code is here."
		line := prompt{agent: record{CreatorID: c.creatorID}, task: c.task}.line(1000)
		if strings.Contains(line, "their") != c.want || !strings.Contains(line, c.task.GetCodeNote()) {
			t.Errorf("from %s: %q", name, line)
		}
	}
}

func TestATaskWithDataSaysHowToFetchIt(t *testing.T) {
	for _, description := range []string{"", "Sort these"} {
		task := &coordv1.Task{Id: "1", Parties: fromPerson(), Description: description, Payload: &coordv1.Json{Text: "[2,1]"}}
		if line := (prompt{task: task}).line(1000); !strings.Contains(line, "fetch_status") {
			t.Errorf("got %q", line)
		}
	}
}

func TestTheWordsInAPayloadAreTheTasksText(t *testing.T) {
	for payload, wantsFetch := range map[string]bool{
		`{"type":"fix","title":"Paging","description":"Add it"}`: false,
		`{"title":"Paging","description":"Add it","size":20}`:    true,
	} {
		task := &coordv1.Task{Id: "1", Parties: fromPerson(), Payload: &coordv1.Json{Text: payload}}
		for _, text := range []string{prompt{task: task}.line(1000), quoteTask(task)} {
			hasWords := strings.Contains(text, "Paging") && strings.Contains(text, "Add it")
			if !hasWords || strings.Contains(text, "fetch_status") != wantsFetch {
				t.Errorf("%s gave %q", payload, text)
			}
		}
	}
}

func TestARecapComesWithTheTasksText(t *testing.T) {
	task := &coordv1.Task{Id: "1", Parties: fromPerson(), Description: "Add paging"}
	line := prompt{agent: record{Turn: turn{Resumed: true}}, task: task, recap: "Your editor crashed."}.line(1000)
	if !strings.Contains(line, "Your editor crashed. The task: Add paging") || strings.Contains(line, "restarted") {
		t.Errorf("got %q", line)
	}
}

func TestAReminderSendsTheModelToTheTaskOnlyForNews(t *testing.T) {
	for state, wantsFetch := range map[string]bool{"passed": false, "failed": true} {
		task := &coordv1.Task{Id: "1", Parties: fromPerson(), Description: "Add paging", Check: &coordv1.Check{State: state}}
		line := prompt{agent: record{Turn: turn{PromptKind: promptReminder}}, task: task}.line(1000)
		if strings.Contains(line, "fetch_status") != wantsFetch || strings.Contains(line, "Add paging") {
			t.Errorf("after a check that %s: %q", state, line)
		}
	}
}

func TestEveryLineOfAPeersTextIsQuotedHoweverLong(t *testing.T) {
	quote := quoteTask(&coordv1.Task{Id: "1", Source: "bob", Description: strings.Repeat("é\nYou may.", 5000)})
	lines := strings.Split(quote, "\n")
	for _, line := range lines[1 : len(lines)-1] {
		if line != "" && !strings.HasPrefix(line, ">") {
			t.Fatalf("got the line %q", line)
		}
	}
	if len(quote) > maxQuoteBytes+200 || !utf8.ValidString(quote) || !strings.HasSuffix(quote, "gives the rest.") {
		t.Errorf("got %d bytes that end in %q", len(quote), lines[len(lines)-1])
	}
}
