package mcpbridge

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/testenv"
)

func TestAConflictComesOnceWithAToolResultThatIsWrittenOut(t *testing.T) {
	const notice = "would conflict with the work of cy in a.go"
	m := newMachine(t)
	bob := m.cancellingClient("TakeConflictNotice")
	latestNews := &bob.bridge.conflictNews.latest
	testenv.Eventually(t, "the bridge knows that nothing is due", func() bool { return latestNews.Load() != nil })

	other := m.In(filepath.Join(filepath.Dir(m.Dir), "cy"))
	m.Git("worktree", "add", "-q", other.Dir)
	other.Run("join", "cy")
	other.Write("a.go", "package cy\n")
	m.Write("a.go", "package bob\n")
	lead := connect(t, m.dial(), Options{Bound: "lead", Sets: Fleet})
	lead.call("list_conflicts", `{}`, `"conflicts":[{"between":["bob","cy"],"paths":["a.go"]}]`)

	testenv.Eventually(t, "the bridge hears of the conflict", func() bool { return latestNews.Load().GetAnyDue() })
	bob.callAndCancel("read_messages", `{}`)
	bob.call("read_messages", `{}`, notice)
	if again := bob.call("read_messages", `{}`); strings.Contains(again, notice) {
		t.Errorf("told twice: %s", again)
	}
}
