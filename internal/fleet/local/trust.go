package local

// A role's commands come from the repository, so none runs until a person has trusted them.

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// trustKind tells roles from the other things in the trust store.
const trustKind = "role"

// Trust implements [fleet.LocalBackend].
func (b *backend) Trust(ctx context.Context, roleNames []string, revoke bool) ([]*coordv1.FleetRole, error) {
	checkout, conf, err := b.loadProject(ctx, "")
	if err != nil {
		return nil, err
	}
	roles, err := rolesWithCommands(conf, roleNames)
	if err != nil {
		return nil, err
	}

	var hasLand bool
	if settings.CoversLand(roleNames) {
		hasLand, err = b.setLandTrust(ctx, checkout, revoke)
		if err != nil {
			return nil, err
		}
	}
	if len(roles) == 0 && !hasLand {
		return nil, errNothingToTrust(roleNames)
	}

	if revoke {
		err = b.revokeTrust(ctx, roles, checkout)
	} else {
		err = b.grantTrust(ctx, roles, checkout)
	}
	return b.describeRoles(ctx, roles, checkout), err
}

func errNothingToTrust(names []string) error {
	const noRole = "gives no such role a command"
	const noLand = "has no check or onto under [land] in the main checkout"
	cause := noRole
	if len(names) == 0 {
		cause = noRole + ", and " + noLand
	} else if slices.ContainsFunc(names, settings.NamesLand) {
		cause = noLand
	}
	return errcode.NotFound.Errorf("%s %s, so there is no trust to change", settings.FileName, cause)
}

// rolesWithCommands returns those of the named roles that need trust. No names mean all roles.
func rolesWithCommands(c *settings.Settings, roleNames []string) ([]settings.Role, error) {
	var roles []settings.Role
	if len(roleNames) == 0 {
		roles = slices.Clone(c.Roles)
	}
	for _, name := range roleNames {
		r, err := c.FindRole(name)
		if err == nil {
			roles = append(roles, r)
		} else if !settings.NamesLand(name) {
			return nil, err
		}
	}

	return slices.DeleteFunc(roles, func(r settings.Role) bool { return !hasCommands(r) }), nil
}

func hasCommands(r settings.Role) bool { return len(r.Command) > 0 || len(r.Setup) > 0 }

func (f *Fleet) grantTrust(ctx context.Context, roles []settings.Role, checkout string) error {
	var seals []trust.Fingerprint
	for _, r := range roles {
		seals = append(seals, f.sealOf(r, checkout))
	}
	return f.opts.Trust.Grant(ctx, seals...)
}

// revokeTrust goes on after a failure, and returns the first.
func (f *Fleet) revokeTrust(ctx context.Context, roles []settings.Role, checkout string) (firstErr error) {
	for _, r := range roles {
		_, err := f.opts.Trust.Revoke(ctx, trust.Subject{Kind: trustKind, Name: r.Name, Checkout: checkout})
		if firstErr == nil {
			firstErr = err
		}
	}
	return firstErr
}

// sealOf returns the fingerprint of a role's commands, and of the scripts in checkout that they name.
func (f *Fleet) sealOf(r settings.Role, checkout string) trust.Fingerprint {
	entry := sha256.Sum256(fmt.Appendf(nil, "%q %q", r.Command, r.Setup))
	return f.opts.Trust.Fingerprint(trust.Subject{
		Kind:     trustKind,
		Name:     r.Name,
		Checkout: checkout,
		Entry:    hex.EncodeToString(entry[:]),
		Argv:     slices.Concat(r.Command, r.Setup),
	})
}

// checkTrust returns nil if a role's commands may run as they stand in a checkout.
func (f *Fleet) checkTrust(ctx context.Context, r settings.Role, checkout string) error {
	if !hasCommands(r) {
		return nil
	}
	err := f.opts.Trust.Check(ctx, f.sealOf(r, checkout))
	if errcode.Of(err) == errcode.Refused {
		return errcode.Refused.Errorf("the commands of the role %q need trust (%w); "+
			"a person can see them with `coord fleet roles` and run `coord fleet trust %s`",
			r.Name, err, modeltext.QuoteName(r.Name))
	}
	return err
}

// checkPlanTrust is [Fleet.checkTrust] for the role of a plan, unless none of its commands is going to run.
func (f *Fleet) checkPlanTrust(ctx context.Context, p plan, checkout string) error {
	if p.isCustom && len(p.role.Setup) == 0 {
		return nil
	}
	// Trust is for the role as the config has it, and the plan may have dropped its command.
	r, err := p.config.FindRole(p.role.Name)
	if err != nil {
		return err
	}
	return f.checkTrust(ctx, r, checkout)
}
