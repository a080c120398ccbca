package supervisor

import (
	"context"
	"strings"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/tmux"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// LastOutput returns the last lines of text in a pane, with the secrets of its command masked.
func LastOutput(ctx context.Context, pane *coordv1.Pane, argv []string, env proc.Env) (string, error) {
	output, err := tmux.At(pane).RecentOutput(ctx, pane.GetTarget(), scrollbackRows)
	if err != nil {
		return "", err
	}

	var lines []string
	for line := range strings.Lines(fleet.Mask(output, argv, env)) {
		line = strings.TrimRight(line, " \n")
		if line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines[max(0, len(lines)-outputLines):], "\n"), nil
}
