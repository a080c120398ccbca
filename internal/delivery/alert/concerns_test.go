package alert

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/agentcoord/coord/internal/bus/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// newNotifier returns one that appends its alerts to a file in home, as a new daemon's would.
func newNotifier(t *testing.T, home string) *Notifier {
	bustest.Equal(t, Settings{Command: []string{"sh", "-c", `cat >> "$0"`, filepath.Join(home, "shown")}}.Save(home), nil)
	return &Notifier{Home: home, ToldFile: filepath.Join(home, "told")}
}

// takeShown returns the alerts since its last call.
func takeShown(home string) string {
	text, _ := os.ReadFile(filepath.Join(home, "shown"))
	_ = os.Remove(filepath.Join(home, "shown"))
	return string(text)
}

// outlastPatience makes the concerns that n has seen old enough to be shown.
func outlastPatience(n *Notifier) {
	for key, at := range n.firstSeen {
		n.firstSeen[key] = at.Add(-patience)
	}
}

func TestAConcernThatLastsIsShownOnceForEachEpisode(t *testing.T) {
	home := t.TempDir()
	dialog := []*coordv1.Concern{{Kind: "waiting", Agent: "ada", Text: "a dialog", Command: "coord fleet attach ada"}}
	const want = "ada needs you\nwaiting: a dialog\ncoord fleet attach ada\n"
	n := newNotifier(t, home)

	bustest.Equal(t, n.Consider(t.Context(), dialog) > 0, true)
	outlastPatience(n)
	n.Consider(t.Context(), nil)
	n.Consider(t.Context(), dialog)
	bustest.Equal(t, takeShown(home), "")

	outlastPatience(n)
	bustest.Equal(t, n.Consider(t.Context(), dialog), time.Duration(0))
	bustest.Equal(t, takeShown(home), want)

	n = newNotifier(t, home)
	n.Consider(t.Context(), dialog)
	outlastPatience(n)
	n.Consider(t.Context(), dialog)
	bustest.Equal(t, takeShown(home), "")

	n.Consider(t.Context(), nil)
	n.Consider(t.Context(), dialog)
	outlastPatience(n)
	n.Consider(t.Context(), dialog)
	bustest.Equal(t, takeShown(home), want)
}

func TestFailuresAreShownAtOnceAndShareAnAlert(t *testing.T) {
	home := t.TempDir()
	newNotifier(t, home).Consider(t.Context(), []*coordv1.Concern{
		{Kind: "failed", Agent: "ada", Text: "key sk-ant-" + strings.Repeat("a1B2", 12) + "\x1b[2J"},
		{Kind: "failed", Agent: "bob"},
	})
	shown := takeShown(home)
	if !strings.HasPrefix(shown, "ada needs you, with 1 more\n") || strings.Contains(shown, "a1B2") || strings.Contains(shown, "\x1b") {
		t.Errorf("got %q", shown)
	}
}

func TestAFailedAlertIsKeptUntilOneArrivesOrTheCommandChanges(t *testing.T) {
	home := t.TempDir()
	works := filepath.Join(home, "works")
	bustest.Equal(t, Settings{Command: []string{"sh", "-c", `test -e "$0"`, works}}.Save(home), nil)
	hasFailure := func() bool { return strings.Contains(LastFailure(home), "exit status 1") }

	bustest.Equal(t, Deliver(t.Context(), home, Notification{}) != nil, true)
	bustest.Equal(t, hasFailure(), true)
	bustest.Equal(t, os.WriteFile(works, nil, 0o600), nil)
	bustest.Equal(t, Deliver(t.Context(), home, Notification{}), nil)
	bustest.Equal(t, LastFailure(home), "")

	bustest.Equal(t, os.Remove(works), nil)
	bustest.Equal(t, Deliver(t.Context(), home, Notification{}) != nil, true)
	bustest.Equal(t, Settings{Off: true}.Save(home), nil)
	bustest.Equal(t, LastFailure(home), "")
}
