package local

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet/program"
	"github.com/agentcoord/coord/internal/fleet/settings"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// LandSettings implements [fleet.LocalBackend].
func (b *backend) LandSettings(ctx context.Context, project string) (*coordv1.LandSettings, error) {
	checkout, err := b.checkoutOf(ctx, project)
	if err != nil {
		return nil, err
	}
	land, err := settings.ReadLand(ctx, b.opts.Trust, checkout)
	if err == nil && !land.NeedsTrust() {
		return nil, nil
	}

	view := &coordv1.LandSettings{Source: land.Source, Auto: land.Auto, Onto: land.Onto}
	if len(land.Check) > 0 {
		view.Check = program.Display(land.Check)
		view.Setup = program.Display(land.Setup)
		view.Timeout = land.Timeout.String()
		view.MaxChecks = int32(land.MaxChecks) //nolint:gosec // The settings bound it.
	}
	if err != nil {
		view.Blocked = err.Error()
	}
	return view, nil
}

// setLandTrust grants or revokes the trust in [land], and reports whether there was any to change.
func (f *Fleet) setLandTrust(ctx context.Context, checkout string, revoke bool) (changed bool, _ error) {
	land, err := settings.PeekLand(ctx, checkout)
	if revoke {
		// Trust can be taken back from a table that has become invalid, or is gone.
		revoked, err := settings.UntrustLand(ctx, f.opts.Trust, checkout)
		return revoked || land.NeedsTrust(), err
	}
	if err != nil || !land.NeedsTrust() {
		return false, err
	}
	return true, settings.TrustLand(ctx, f.opts.Trust, checkout, land)
}
