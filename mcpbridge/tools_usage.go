package mcpbridge

import (
	"context"
	"time"

	"github.com/agentcoord/coord/internal/text/tally"
	"github.com/agentcoord/coord/internal/text/terminal"
	"github.com/agentcoord/coord/internal/text/userjson"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func usageTools() []tool {
	return []tool{
		asFleetTool(tool{
			name:   "show_usage",
			doc:    "Sum the tokens that agents have used, largest first. A row with no key is outside any task.",
			effect: readOnly,
			params: []param{
				text("by", "Default: agent").oneOf(tally.Groupings()...),
				text("since", "Such as 8h, 7d, today or a date"),
				offsetParam(),
			},
			run: showUsage,
		}),
	}
}

func showUsage(ctx context.Context, c *call) (fields, error) {
	since, err := parseSince(c.text("since"))
	if err != nil {
		return nil, err
	}
	resp, err := c.usage.GetUsage(ctx, &coordv1.GetUsageRequest{Caller: c.caller(), By: c.text("by"), Since: since})
	if err != nil {
		return nil, err
	}

	f := fields{"ok": true, "total": userjson.Terse(tally.Sum("", resp.GetRows()))}
	if warnings := resp.GetWarnings(); len(warnings) > 0 {
		f["warnings"] = truncateNames(warnings)
	}
	addPage(f, "rows", resp.GetRows(), c.integer("offset"), func(row *coordv1.UsageRow) any { return userjson.Terse(row) })
	return f, nil
}

// parseSince returns the time that the argument stands for, or 0 for no text.
func parseSince(since string) (int64, error) {
	if since == "" {
		return 0, nil
	}
	at, err := terminal.ParseSince(since, time.Now())
	if err != nil {
		return 0, errcode.Invalid.Errorf("since: %w", err)
	}
	return at.UnixMilli(), nil
}
