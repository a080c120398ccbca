package hub_test

import (
	"testing"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/coordination/bustest"
	"github.com/agentcoord/coord/internal/coordtest"
	"github.com/agentcoord/coord/internal/hub"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func TestLinkingAgain(t *testing.T) {
	t.Parallel()
	ctx, r, e := t.Context(), start(t, sqlite(t), hub.Options{}), coordtest.New(t)
	token := r.token(machine("laptop"))
	e.Write("AGENTS.md", "Before")
	e.Run("hub", "link", r.url, "--token", token)
	contains(t, e.Run("hub", "logout"), "Linked to")

	// An agent that only the hub has met cannot have the user's home shared.
	c := e.Client(agentsocket.Options{})
	editor := &coordv1.Origin{Client: "codex", Thread: "thread"}
	bustest.Must(c.Agents().Register(ctx, &coordv1.RegisterRequest{Caller: &coordv1.Caller{Session: "s", Name: "ann", Origin: editor}}))
	bustest.Fails(t, errOf(c.Link().Link(ctx, &coordv1.LinkRequest{
		Caller: &coordv1.Caller{Origin: editor}, Access: &coordv1.HubAccess{Urls: []string{r.url}, Token: token}, ShareHome: true,
	})), errcode.Forbidden, "only the person")

	// Nor can it take the bus off the hub, or log the person out.
	inside := &coordv1.Caller{Origin: editor}
	bustest.Fails(t, errOf(c.Link().Unlink(ctx, &coordv1.UnlinkRequest{Caller: inside, Force: true})), errcode.Forbidden, "only the person")
	bustest.Fails(t, errOf(c.Link().Login(ctx, &coordv1.LoginRequest{Caller: inside})), errcode.Forbidden, "only the person")

	// What a forced unlink leaves at the hub does not take the checkout's name.
	bustest.Must(r.store.Tokens().Revoke(ctx, "laptop"))
	e.Run("hub", "unlink", "--force")
	e.Write("AGENTS.md", "After")
	hash := field(e.Run("--json", "context", "resync"), "workspace_hash")
	e.Run("hub", "link", r.url, "--token", r.token(machine("new")))
	coordtest.Eventually(t, "its path names the new link's checkout", func() bool {
		log, err := c.Hub().ListCheckoutHistory(ctx, &coordv1.ListCheckoutHistoryRequest{Checkout: e.Dir})
		return err == nil && len(log.GetSnapshots()) > 0 && log.GetSnapshots()[0].GetWorkspaceHash() == hash
	})
}
