package landing_test

import (
	"path/filepath"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/testenv"
)

func TestALeadListsWorkAndAsksToLandIt(t *testing.T) {
	t.Parallel()
	env := testenv.New(t)
	desk := env.In(filepath.Join(env.Home, "desk"))
	env.Git("worktree", "add", "-q", "-b", "desk", desk.Dir)
	var task struct{ ID string }
	env.JSON(&task, "task", "send", "anyone", "Add c")
	desk.Run("--as", "ada", "task", "claim", task.ID)
	commit(&desk.Repo, files{"c.txt": "c\n"})
	desk.Run("--as", "ada", "task", "done", task.ID)

	// The shell stands for the editor, so that this test's own commands are still the person's.
	bridge := env.Program("sh", "-c", `"$0" --as lead mcp --tools fleet; exit`, testenv.Binary(t))
	lead := bustest.Must(testenv.StartEditor(bridge))
	defer lead.Close()
	lead.Call("list_landings", "")
	contains(t, string(bustest.Must(lead.Receive())), task.ID, "ready")
	lead.Call("land", `"names":["nobody"]`)
	contains(t, string(bustest.Must(lead.Receive())), "names no task")
	lead.Call("land", `"names":[%q]`, task.ID)
	contains(t, string(bustest.Must(lead.Receive())), "needs_approval")
	bustest.Equal(t, env.Git("ls-files"), "")

	var listed struct{ Approvals []struct{ ID string } }
	env.JSON(&listed, "approvals")
	env.Run("approve", listed.Approvals[0].ID)
	testenv.Eventually(t, "it has landed", func() bool { return env.Git("ls-tree", "--name-only", "main") == "c.txt\n" })
}
