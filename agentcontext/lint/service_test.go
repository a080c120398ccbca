package lint_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/testenv"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestTheDaemonRepairsTheCheckoutThatIsNamed(t *testing.T) {
	e := testenv.New(t)
	e.Write("AGENTS.md", "Be brief.\n")
	e.Git("add", ".")
	e.Git("commit", "-m", "Add instructions")
	worktree := filepath.Join(e.Home, "worktree")
	e.Git("worktree", "add", worktree)
	service := e.Client(agentsocket.Options{}).Lint()
	clients := []string{"gemini"}

	found, err := service.LintContext(t.Context(), &coordv1.LintContextRequest{Checkout: worktree, Clients: clients})
	if err != nil || len(found.Findings) != 1 || !found.Findings[0].Fixable {
		t.Fatalf("got %v, %v", found, err)
	}
	fixed, err := service.FixContext(t.Context(), &coordv1.FixContextRequest{Checkout: worktree, Clients: clients})
	if err != nil || len(fixed.Repairs) != 1 || len(fixed.Findings) != 0 {
		t.Fatalf("got %v, %v", fixed, err)
	}
	if _, err := os.Stat(filepath.Join(e.Dir, "GEMINI.md")); err == nil {
		t.Error("the main checkout was changed")
	}

	_, err = service.FixContext(t.Context(), &coordv1.FixContextRequest{Checkout: e.Home, Clients: clients})
	if errcode.Of(err) != errcode.NotFound {
		t.Errorf("for a folder that is no checkout, got %v", err)
	}
}
