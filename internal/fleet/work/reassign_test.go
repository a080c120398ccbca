package work

import (
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
)

func TestAReassignedTaskBringsItsWorkAlong(t *testing.T) {
	r := newRig(t)
	ada := r.member("ada")
	bob := r.member("bob")
	id := ada.take()
	ada.Write("half", "1")

	req := r.person().request(id, "")
	req.Target = "bob"
	req.Force = true
	bustest.Must(r.try(req))

	contains(t, bob.claim(id), "is in your worktree")
	bob.Write("rest", "2")
	bob.done(id)
	r.wantFiles(id, "half", "rest")
	r.wantFiles(ada.do("other", "3"), "other")
}
