package build

import "github.com/agentcoord/coord/torture/internal/check/landcheck"

// A FleetPlant is a [Plant] for the run of a fleet.
type FleetPlant struct {
	Edit

	Breaks landcheck.Guarantee
	Fault  string
}

// FleetPlants returns a plant for each guarantee on tasks' code.
func FleetPlants() []FleetPlant {
	return []FleetPlant{{
		Breaks: landcheck.Reachable,
		Fault:  "a task's refs keep only the base of its work",
		Edit: Edit{
			File: "internal/fleet/change/change.go",
			Old:  `"/commit", ID: commit`,
			New:  `"/commit", ID: base`,
		},
	}, {
		Breaks: landcheck.Once,
		Fault:  "a new daemon commits again what the last one had just landed",
		Edit: Edit{
			File: "internal/fleet/landing/attempt.go",
			Old:  "return a.recordAsLanded(ctx, c.Commit, c.Work)",
			New: `if outcome, err := a.findWork(ctx); err != nil || outcome.state != "" {
					return outcome, err
				}
				var again mergeResult
				again.Tree = a.target.Tip + "^{tree}"
				return a.commitAndLand(ctx, again, nil, "")`,
		},
	}, {
		Breaks: landcheck.Green,
		Fault:  "a landing checks the work, and not its merge with the target",
		Edit: Edit{
			File: "internal/fleet/landing/check.go",
			Old:  "Commit: commit, Without: a.target.Tip",
			New:  "Commit: a.work.GetCommit(), Without: a.target.Tip",
		},
	}, {
		Breaks: landcheck.Untouched,
		Fault:  "a landing leaves it to git to find the files in its way",
		Edit: Edit{
			File: "internal/fleet/landing/checkout.go",
			Old:  "if len(files) > 0 {",
			New:  "if len(files) < 0 {",
		},
	}}
}
