package doctor

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/host/proc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// git returns the caller's git, in the repository.
func (c *checker) git() git.Runner {
	return git.ForCaller(proc.EnvOf(c.Environ...), c.Workspace.Root)
}

// checkGit fails only where the user has asked for landing. Messages and other tasks work with any git.
func (c *checker) checkGit(ctx context.Context) {
	if c.Workspace.GitDir == "" {
		return
	}
	err := c.git().CheckVersion(ctx)
	if err == nil {
		c.add(OK, "", "git can merge and land work")
		return
	}

	status := Advice
	if land, _ := settings.PeekLand(ctx, c.Workspace.Root); land.NeedsTrust() {
		status = Failed
	}
	c.add(status, "put a newer git first on the PATH", "%v", err)
}

// checkLand has a finding only where some .coord.toml has the table [land], or cannot be read.
func (c *checker) checkLand(ctx context.Context) {
	land, err := settings.PeekLand(ctx, c.Workspace.Root)
	if err != nil {
		c.add(Failed, "mend that file; until then no work completes or lands", "%v", err)
		return
	}
	if settings.HasOtherLand(c.Workspace.Checkout, land) {
		c.add(Advice, "make the change there", "this checkout's [land] does not count; that of %s does", land.Source)
	}
	if !land.NeedsTrust() {
		return
	}

	if land.Onto != "" && c.git().CheckVersion(ctx) == nil && c.git().BranchTip(ctx, land.Onto) == "" {
		c.add(Failed, "make that branch, or mend "+land.Source, "land.onto is %q, and there is no such branch", land.Onto)
	}
	c.checkLandTrust(ctx)
	c.addOKIfNoFinding("[land] of %s is trusted", land.Source)
}

func (c *checker) checkLandTrust(ctx context.Context) {
	// The request has none of the caller's variables, which could lead to a fleet on Coder.
	resp, err := c.Client.Fleet().ListFleetRoles(ctx, &coordv1.ListFleetRolesRequest{})
	if c.addIfError(err) {
		return
	}
	if resp.GetLand().GetBlocked() != "" {
		c.add(Advice, "see what it runs with `coord fleet roles`, then `coord fleet trust land`",
			"[land] is not trusted as it stands, so work waits for you")
	}
}
