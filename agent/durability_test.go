package agent_test

import (
	"slices"
	"strconv"
	"syscall"
	"testing"

	"github.com/agentcoord/coord/agentsocket"
)

func TestSentMailOutlivesAKilledDaemon(t *testing.T) {
	e, _ := newEnv(t)
	e.Run("join", "bob")
	c := e.Client(agentsocket.Options{})
	var sent, got []string
	for i := range 100 {
		pid := int(hello(t, c).GetPid())
		var reply struct{ ID string }
		e.JSON(&reply, "send", "bob", strconv.Itoa(i))
		check(t, syscall.Kill(pid, syscall.SIGKILL))
		awaitExit(t, pid)
		sent = append(sent, reply.ID)
	}
	for {
		var mail struct{ Messages []struct{ ID string } }
		if e.JSON(&mail, "read", "--as", "bob"); len(mail.Messages) == 0 {
			break
		}
		for _, m := range mail.Messages {
			got = append(got, m.ID)
		}
	}
	if !slices.Equal(got, sent) {
		t.Errorf("got %q, want %q", got, sent)
	}
}
