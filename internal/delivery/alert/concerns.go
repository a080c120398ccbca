package alert

// This file raises one alert for each concern that lasts.

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/agentcoord/coord/internal/text/scrub"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// patience is how long a concern may pass by itself, or be dealt with by a lead or by a person
// who is at the terminal.
const patience = 20 * time.Second

// Consider takes all the present concerns, and shows those that have lasted and that it has not
// shown since they began. It returns how soon it needs the next call, or 0 if only after a change.
func (n *Notifier) Consider(ctx context.Context, concerns []*coordv1.Concern) (again time.Duration) {
	toldBefore := n.loadTold()
	firstSeen := map[string]time.Time{}
	var told []string
	var due []*coordv1.Concern

	for _, c := range concerns {
		key := concernKey(c)
		began, isKnown := n.firstSeen[key]
		if !isKnown {
			began = time.Now()
		}
		firstSeen[key] = began

		switch left := patienceFor(c) - time.Since(began); {
		case toldBefore[key]:
			told = append(told, key)
		case left <= 0:
			told = append(told, key)
			due = append(due, c)
		case again == 0 || left < again:
			again = left
		}
	}
	n.firstSeen = firstSeen

	if len(due) > 0 {
		n.show(ctx, describeConcerns(due, n.Workspace))
	}
	if ctx.Err() == nil && (len(due) > 0 || len(told) != len(toldBefore)) {
		n.warnOnce(ctx, n.saveTold(told))
	}
	return again
}

func patienceFor(c *coordv1.Concern) time.Duration {
	if c.GetKind() == "failed" {
		return 0 // Its supervisor has tried long enough.
	}
	return patience
}

// concernKey is the same for as long as a concern lasts, however its text changes.
func concernKey(c *coordv1.Concern) string {
	if c.GetTaskId() != "" {
		return c.GetKind() + " " + c.GetTaskId()
	}
	return c.GetKind() + " " + c.GetAgent()
}

// loadTold returns no keys if there is no file to be read.
func (n *Notifier) loadTold() map[string]bool {
	text, _ := os.ReadFile(n.ToldFile)
	keys := map[string]bool{}
	for key := range strings.Lines(string(text)) {
		keys[strings.TrimSuffix(key, "\n")] = true
	}
	return keys
}

func (n *Notifier) saveTold(keys []string) error {
	return renameio.WriteFile(n.ToldFile, []byte(strings.Join(keys, "\n")), 0o600)
}

// describeConcerns returns one notification for all of them, which shows the first.
func describeConcerns(concerns []*coordv1.Concern, workspace string) Notification {
	first := concerns[0]
	title := first.GetAgent() + " needs you"
	if first.GetTaskId() != "" {
		title = fmt.Sprintf("Task %.8s needs you", first.GetTaskId())
	}
	command := first.GetCommand()
	if len(concerns) > 1 {
		title += fmt.Sprintf(", with %d more", len(concerns)-1)
		command = "coord status"
	}
	text := terminal.CleanLine(scrub.Text(first.GetText()))
	body := strings.TrimSpace(fmt.Sprintf("%s: %.400s\n%s", first.GetKind(), text, command))
	return Notification{Kind: "concern", ID: first.GetTaskId(), Workspace: workspace, Title: title, Body: body}
}
