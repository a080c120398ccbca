package hub

// This file connects the person's web page, which package web serves, to the hub.

import (
	"context"
	"net/http"

	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/ui/web"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// admitToPage checks the token of a request from the page. The admission is closed
// when ctx ends.
func (h *Hub) admitToPage(ctx context.Context, token, workspaceName string) (*web.Visitor, error) {
	if token == "" {
		return nil, errcode.Unauthenticated.Errorf(
			`use your token for this hub; "coord hub token create NAME --person" makes one`)
	}
	a, err := h.admitToken(ctx, token, workspaceName)
	if err != nil {
		h.metrics.recordRefusal(err)
		return nil, err
	}

	visitor := &web.Visitor{
		Name:       a.principal.Name,
		Hub:        true,
		Unserved:   a.whyUnserved,
		Conn:       a.conn(),
		Workspaces: a.workspaceNames,
		Checkouts:  a.checkouts,
	}
	if a.principal.Kind != auth.Person {
		visitor.ReadOnly = `this token speaks for no person; "coord hub token create NAME --person" makes one that does`
	}
	context.AfterFunc(ctx, a.close)
	return visitor, nil
}

// whyUnserved says why the hub does not answer an RPC, or returns "" if it does.
func (a *admission) whyUnserved(rpc string) string {
	if a.workspace.router.Handles(rpc) {
		return ""
	}
	return `a hub has no checkout and runs no agent; run "coord ui" on the machine that has them`
}

// workspaceNames lists the workspaces that are open to the token. Those with a
// checkout come first, since the page opens the first one.
func (a *admission) workspaceNames(ctx context.Context) ([]string, error) {
	client := coordv1.NewDRPCHubServiceClient(a.conn())
	resp, err := client.ListWorkspaces(ctx, &coordv1.ListWorkspacesRequest{})
	if err != nil {
		return nil, err
	}

	var linked, others []string
	for _, ws := range resp.GetWorkspaces() {
		if len(ws.GetCheckouts()) > 0 {
			linked = append(linked, ws.GetName())
		} else {
			others = append(others, ws.GetName())
		}
	}
	return append(linked, others...), nil
}

// checkouts lists the workspace's checkouts of which the hub has a snapshot.
func (a *admission) checkouts(ctx context.Context) ([]web.Checkout, error) {
	client := coordv1.NewDRPCHubServiceClient(a.conn())
	resp, err := client.ListWorkspaces(ctx, &coordv1.ListWorkspacesRequest{Name: a.workspace.name})
	if err != nil {
		return nil, err
	}

	var linked []*coordv1.LinkedCheckout
	for _, ws := range resp.GetWorkspaces() {
		linked = append(linked, ws.GetCheckouts()...)
	}
	return web.LinkedCheckouts(linked), nil
}

// redirectToPage gives a relative location, so that it also works behind a proxy
// that puts the hub under a path. [http.Redirect] would make it absolute.
func redirectToPage(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Location", "ui/")
	w.WriteHeader(http.StatusFound)
}
