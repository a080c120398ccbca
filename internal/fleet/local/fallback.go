package local

// This file hands an agent's work to another editor at a usage limit, when nobody is there to do it.

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// assumedLimit is how long a usage limit is taken to last if its end is not known. It keeps two
// roles that name each other from passing an agent to and fro.
const assumedLimit = time.Hour

// fallBack hands the agent's work to its role's fallback, if there is one. If that one is limited too
// or cannot start, it tries the fallback of that. It has the worker poll when a limited one is free.
func (w *worker) fallBack(ctx context.Context, r record) error {
	checkout := cmp.Or(settings.MainCheckout(ctx, workspace.RepositoryOf(r.Tree.Path)), r.Tree.Path)
	conf, err := settings.Read(checkout)
	if err != nil {
		return err
	}

	var firstErr error
	for _, role := range conf.Fallbacks(r.Role) {
		if left := time.Until(r.Handover.LimitedUntil[names.Fold(role.Name)]); left > 0 {
			w.pollIn(left)
			continue
		}
		err := w.fallBackTo(ctx, plan{checkout: checkout, config: conf, role: role}, r.Limit.Failure)
		if err == nil {
			w.pollIn(0)
			return nil
		}
		firstErr = cmp.Or(firstErr, fmt.Errorf("the fallback %q cannot take over: %w", role.Name, err))
	}
	return firstErr
}

// fallBackTo runs the command of a plan's role, with the environment that the agent has. The agent
// keeps the tasks, the prompt and the tools of its own role, which would otherwise go unserved.
func (a *agent) fallBackTo(ctx context.Context, p plan, failure *coordv1.Failure) error {
	r := a.record()
	env, err := a.Env(ctx, r.ID)
	if err != nil {
		return err
	}
	b := &backend{Fleet: a.Fleet, env: env}
	p.argv, err = b.commandOf(p.role, withoutEditor(r.Editor, editors.FleetPrograms()))
	if err != nil {
		return err
	}
	if err := b.prepareHandover(ctx, r, p); err != nil {
		return err
	}

	limitedUntil := map[string]time.Time{}
	maps.Copy(limitedUntil, r.Handover.LimitedUntil)
	limitedUntil[names.Fold(r.Role)] = endOfLimit(failure)
	served := r.servedRole()
	return b.handOver(ctx, a, &p, "at a usage limit", func(r *record) {
		r.Handover.LimitedUntil = limitedUntil
		if names.Fold(served) != names.Fold(r.Role) {
			r.Handover.Serves = served
		}
	})
}

func endOfLimit(failure *coordv1.Failure) time.Time {
	if resetsAt := time.UnixMilli(failure.GetResetsAt()); resetsAt.After(time.Now()) {
		return resetsAt
	}
	return time.Now().Add(assumedLimit)
}

// warnOfFallback says now, while someone is there, if a plan's fallback could not take over.
func (b *backend) warnOfFallback(ctx context.Context, p *plan) {
	if p.role.Fallback == "" {
		return
	}
	fallback, _ := p.config.FindRole(p.role.Fallback) // The settings have been checked.
	argv, err := b.commandOf(fallback, withoutEditor(editorNameOf(p.argv[0]), editors.FleetPrograms()))
	if err == nil {
		_, err = b.resolveCommand(argv)
	}
	if err := cmp.Or(err, b.checkTrust(ctx, fallback, p.checkout)); err != nil {
		p.warn("Its fallback could not take over at a usage limit: %v.", err)
	}
}
