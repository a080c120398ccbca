package worktree_test

import (
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/agentcoord/coord/internal/fleet/worktree"
)

func TestNoTwoWorktreesShareAPort(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	firsts := make([]int, 150) // So many that some want the same block.
	var all sync.WaitGroup
	for i := range firsts {
		dir := t.TempDir()
		all.Go(func() {
			firsts[i] = must(worktree.PortsIn(home).Reserve(t.Context(), dir))
			if again := must(worktree.PortsIn(home).Reserve(t.Context(), dir)); again != firsts[i] {
				t.Errorf("it had %d, and now has %d", firsts[i], again)
			}
		})
	}
	all.Wait()

	slices.Sort(firsts)
	for i := 1; i < len(firsts); i++ {
		if firsts[i]-firsts[i-1] < worktree.PortsPerWorktree {
			t.Errorf("the blocks at %d and %d overlap", firsts[i-1], firsts[i])
		}
	}
}

func TestPortsThatAProgramHasArePassedOver(t *testing.T) {
	t.Parallel()
	ports := worktree.PortsIn(t.TempDir())
	dir := t.TempDir()
	first := must(ports.Reserve(t.Context(), dir))
	must(0, ports.Release(dir))
	if left := must(os.ReadDir(ports.Dir)); len(left) > 0 {
		t.Errorf("%v is still reserved", left)
	}

	// If this fails, another program has just taken the port, which does as well.
	if listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:"+strconv.Itoa(first+9)); err == nil {
		defer listener.Close()
	}
	if next := must(ports.Reserve(t.Context(), dir)); next == first {
		t.Errorf("it got %d again", first)
	}
}
