package conflicts

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"cdr.dev/slog/v3"

	"github.com/agentcoord/coord/internal/fleet/change"
	"github.com/agentcoord/coord/internal/fleet/conflicts/forecast"
	"github.com/agentcoord/coord/internal/fleet/settings"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxWholeReads is how many checkouts a refresh reads whole, unless a caller waits for all.
const maxWholeReads = 4

// A refresher holds what only the goroutine of [Service.Run] uses.
type refresher struct {
	*Service

	forecaster *forecast.Forecaster
	// watcher is nil until there is a branch to watch.
	watcher *change.Watcher
	watched map[change.Branch]bool
}

func newRefresher(s *Service, dir string) *refresher {
	return &refresher{Service: s, forecaster: forecast.New(dir)}
}

func (f *refresher) close() { f.forecaster.Close() }

// refresh brings the forecast and the tracker up to date, and answers the callers that wait.
func (f *refresher) refresh(ctx context.Context, r requests) {
	agents := f.listAgents(ctx, r)
	checkouts := f.checkoutsOf(ctx, agents, r.env)
	f.watchBranches(ctx, agents, checkouts)

	maxWhole := maxWholeReads
	if len(r.callers) > 0 {
		maxWhole = len(checkouts)
		f.forecaster.ForgetConflicts()
	}
	result := f.forecaster.Update(ctx, checkouts, r.changesFor(agents), maxWhole)
	if result.More {
		f.requests.wake()
	}

	err := cmp.Or(ctx.Err(), f.tracker.update(ctx, newFindings(agents, checkouts, result)))
	if err != nil && ctx.Err() == nil {
		f.opts.Log.Warn(ctx, "cannot store the conflicts", slog.Error(err))
	}
	for _, caller := range r.callers {
		resp := &coordv1.ListConflictsResponse{
			Conflicts: listConflicts(f.tracker.all(), agents),
			Skipped:   listSkipped(result, agents),
		}
		caller <- answer{resp: resp, err: err}
	}
}

// listAgents returns the agents for a refresh. It spares the bus the question where no answer would matter.
func (f *refresher) listAgents(ctx context.Context, r requests) localAgents {
	checkouts := f.opts.Workspace.Checkouts()
	isPlain := len(checkouts) == 1 && f.isOnTarget(ctx, checkouts[0])
	switch {
	case isPlain && len(f.tracker.all()) == 0:
		return localAgents{listed: listing{}}
	case len(r.callers) > 0:
		listed, _ := f.roster.list(ctx, longTimeout) // With no new answer, the last one has to do.
		return f.findAgents(listed)
	}
	return f.findAgents(f.roster.listOrCached(ctx))
}

// isOnTarget reports whether a main checkout is on the branch that its own work would land on.
func (f *refresher) isOnTarget(ctx context.Context, main string) bool {
	branch := settings.MainBranch(ctx, main)
	return settings.TargetOf(ctx, f.opts.Trust, main, branch) == branch
}

// changesFor returns what has to be read of each checkout.
func (r requests) changesFor(agents localAgents) map[string]forecast.Change {
	changes := maps.Clone(r.changes)
	for _, a := range agents.present {
		// No hook reports what a sync, or a plain command's commit, has done to a worktree.
		if len(r.callers) > 0 || (a.member != nil && r.moved[ownBranch(a)]) {
			changes[a.checkout] = forecast.Change{Everything: true}
		}
	}
	return changes
}

func ownBranch(a agent) change.Branch {
	return change.Branch{Repository: a.member.Repository, Name: a.member.Branch}
}

// checkoutsOf returns the checkouts that have something to be merged with. CallerEnv can be nil.
func (f *refresher) checkoutsOf(ctx context.Context, agents localAgents, callerEnv proc.Env) []forecast.Checkout {
	// Most checkouts ask the same question, and each answer takes reading the settings.
	targets := map[change.Branch]string{}
	targetOf := func(began change.Branch) string {
		if _, known := targets[began]; !known {
			targets[began] = settings.TargetOf(ctx, f.opts.Trust, began.Repository, began.Name)
		}
		return targets[began]
	}

	var checkouts []forecast.Checkout
	perRepository := map[string]int{}
	for path, inside := range agents.byCheckout() {
		began := change.Branch{Repository: workspace.RepositoryOf(path)}
		if member := inside[0].member; member != nil {
			began.Name = member.Target
		}
		checkouts = append(checkouts, forecast.Checkout{
			Path:       path,
			Repository: began.Repository,
			Target:     targetOf(began),
			Env:        func(ctx context.Context) proc.Env { return f.envOf(ctx, inside[0], callerEnv) },
		})
		perRepository[began.Repository]++
	}

	// Agents that all work on the target itself, in the main checkout, cannot conflict.
	return slices.DeleteFunc(checkouts, func(c forecast.Checkout) bool {
		isAlone := perRepository[c.Repository] == 1 && c.Path == c.Repository
		return isAlone && f.isOnTarget(ctx, c.Path)
	})
}

// envOf returns the environment in which git works on an agent's checkout.
func (f *refresher) envOf(ctx context.Context, a agent, callerEnv proc.Env) proc.Env {
	if a.member != nil {
		if env, err := f.opts.Members.Env(ctx, a.id); err == nil {
			return env
		}
	}
	if callerEnv != nil {
		return callerEnv
	}
	return f.opts.Env
}

// watchBranches has a refresh follow each move of a target, or of a member's own branch.
func (f *refresher) watchBranches(ctx context.Context, agents localAgents, checkouts []forecast.Checkout) {
	branches := map[change.Branch]bool{}
	for _, c := range checkouts {
		branches[change.Branch{Repository: c.Repository, Name: c.Target}] = true
	}
	for _, a := range agents.present {
		if a.member != nil {
			branches[ownBranch(a)] = true
		}
	}
	maps.DeleteFunc(branches, func(b change.Branch, _ bool) bool { return b.Name == "" })
	if maps.Equal(branches, f.watched) {
		return
	}

	f.watched = branches
	var err error
	if f.watcher == nil {
		f.watcher, err = change.NewWatcher(ctx, f.requests.branchMoved)
	}
	if err == nil {
		err = f.watcher.Watch(slices.Collect(maps.Keys(branches)))
	}
	if err != nil && ctx.Err() == nil {
		f.opts.Log.Warn(ctx, "cannot watch branches, so a moved one is noticed only at the next refresh", slog.Error(err))
	}
}

// listSkipped names the agents whose conflicts may be missing from a result, and says why.
func listSkipped(result forecast.Result, agents localAgents) []*coordv1.SkippedAgent {
	var skipped []*coordv1.SkippedAgent
	if agents.listed == nil {
		skipped = append(skipped, &coordv1.SkippedAgent{Reason: "the hub does not answer, so it is not known who is there"})
	}
	for _, a := range agents.present {
		if reason := reasonSkipped(result, a.checkout); reason != "" {
			skipped = append(skipped, &coordv1.SkippedAgent{Agent: a.name, Reason: reason})
		}
	}
	slices.SortFunc(skipped, func(a, b *coordv1.SkippedAgent) int { return cmp.Compare(a.GetAgent(), b.GetAgent()) })
	return skipped
}

// reasonSkipped returns why a checkout's conflicts may be missing from a result, or "".
func reasonSkipped(result forecast.Result, checkout string) string {
	if err := result.Unknown[checkout]; err != nil {
		return strings.ToValidUTF8(err.Error(), "")
	}
	switch branch, lacksTarget := result.NoTarget[checkout]; {
	case !lacksTarget:
		return ""
	case branch == "":
		return "there is no target to compare with, as the main checkout is on no branch"
	default:
		return fmt.Sprintf("there is no target to compare with, as the repository has no branch %q with a commit", branch)
	}
}
