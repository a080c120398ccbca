package doctor

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/host/buildinfo"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (c *checker) checkHub(ctx context.Context) {
	resp, err := c.Client.Link().GetLink(ctx, &coordv1.GetLinkRequest{})
	if c.addIfError(err) {
		return
	}
	link := resp.GetLink()
	c.linked = link.GetLinked()
	if !c.linked {
		c.add(OK, "", "not linked")
		return
	}
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	urls := strings.Join(link.GetUrls(), ", ")
	hub, err := c.Client.Hub().GetHub(ctx, &coordv1.GetHubRequest{})
	if err != nil {
		c.hubAway = true
		c.add(Failed, "start the hub; for a new address or token, run `coord hub link` again; "+
			"to do without, see `coord hub unlink --help`", "%s: %v", urls, err)
		return
	}
	if hub.GetApi() < buildinfo.API {
		c.add(Failed, "upgrade the hub", "%s runs an older coord than this machine, so what is new here does not work", urls)
		return
	}
	c.add(OK, "", "workspace %s at %s, version %s", hub.GetWorkspace(), urls, hub.GetVersion())
}
