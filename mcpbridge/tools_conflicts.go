package mcpbridge

import (
	"cmp"
	"context"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func conflictTools() []tool {
	return []tool{asFleetTool(tool{
		name: "list_conflicts",
		doc: "List the agents on this machine whose work, uncommitted edits included, would not merge " +
			"with another's or with the target branch, and the files that clash.",
		effect: readOnly,
		params: []param{offsetParam()},
		run:    listConflicts,
	})}
}

func listConflicts(ctx context.Context, c *call) (fields, error) {
	req := &coordv1.ListConflictsRequest{Caller: c.caller(), Environ: c.packedEnviron()}
	resp, err := c.conflicts.ListConflicts(ctx, req)
	if err != nil {
		return nil, err
	}
	f := fields{}
	if len(resp.GetSkipped()) > 0 {
		var reasons []string
		for _, skipped := range resp.GetSkipped() {
			who := cmp.Or(skipped.GetAgent(), "agents outside the fleet")
			reasons = append(reasons, who+": "+skipped.GetReason())
		}
		f["skipped"] = truncateNames(reasons)
	}
	addPage(f, "conflicts", resp.GetConflicts(), c.integer("offset"), showConflict)
	return f, nil
}

func showConflict(conflict *coordv1.MergeConflict) any {
	paths := truncateNames(conflict.GetPaths())
	f := fields{"between": conflict.GetBetween(), "paths": paths}
	setNonZero(f, "more_paths", conflict.GetMorePaths()+int64(len(conflict.GetPaths())-len(paths)))
	return f
}
