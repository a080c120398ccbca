package web

import (
	"context"
	"strings"

	"storj.io/drpc"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// checkLink fails at once if conn leads to a daemon that has not reached its hub. A call to the
// bus would say so only after a long silence.
func checkLink(ctx context.Context, conn drpc.Conn) error {
	// A hub has no link, and the next call finds a daemon that is gone.
	resp, _ := coordv1.NewDRPCLinkServiceClient(conn).GetLink(ctx, &coordv1.GetLinkRequest{})
	link := resp.GetLink()
	if link.GetConnected() || link.GetError() == "" {
		return nil
	}
	return errcode.Unavailable.Errorf("the hub at %s is away: %s", strings.Join(link.GetUrls(), " or "), link.GetError())
}
