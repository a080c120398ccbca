package mcpbridge

import (
	"context"
	"time"

	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// landWait is how long the tool follows a landing. Editors give up on a call that takes much longer.
const landWait = 20 * time.Second

func landTools() []tool {
	return []tool{
		asFleetTool(tool{
			name: "land",
			doc: "Put completed work on its target branch, checked, after what it builds on. " +
				"The person is asked first, unless landing is automatic. A task's sender is told the outcome.",
			effect: openWorld,
			params: []param{
				list("names", "Ids of completed tasks, or names of agents").required(),
				text("onto", "Default: the work's target"),
			},
			run: land,
		}),
		asFleetTool(tool{
			name:   "list_landings",
			doc:    "List the completed work that has not landed: ready, queued, waiting, held or sent back.",
			effect: readOnly,
			params: []param{offsetParam()},
			run:    listLandings,
		}),
	}
}

func land(ctx context.Context, c *call) (fields, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stream, err := c.land.Land(ctx, &coordv1.LandRequest{
		Caller:  c.caller(),
		Environ: c.packedEnviron(),
		Names:   c.list("names"),
		Onto:    c.text("onto"),
	})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	last, err := stream.Recv()
	if err != nil {
		return nil, err
	}

	// The work is queued now, and stays so however the stream ends.
	defer time.AfterFunc(landWait, stop).Stop()
	for !last.GetDone() {
		resp, err := stream.Recv()
		if err != nil {
			break
		}
		last = resp
	}

	f := fields{"ok": true, "all_landed": last.GetAllLanded(), "warning": last.GetWarning()}
	if !last.GetDone() {
		f["message"] = "It goes on in the queue; list_landings shows how far it is."
	}
	addPage(f, "landings", last.GetLandings(), 0, landingFields)
	return f, nil
}

func listLandings(ctx context.Context, c *call) (fields, error) {
	resp, err := c.land.ListLandings(ctx, &coordv1.ListLandingsRequest{Caller: c.caller()})
	f := fields{"ok": true}
	addPage(f, "landings", resp.GetLandings(), c.integer("offset"), landingFields)
	return f, err
}

// landingFields shows a piece of work, whose detail it first cuts short in place. Its author gets all of that.
func landingFields(item *coordv1.LandItem) any {
	item.Detail = truncate(item.GetDetail(), resultBudget/8)
	return userjson.Terse(item)
}
