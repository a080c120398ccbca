package cli

import (
	"context"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// showClientView prints which resources an editor loads, and why it skips the others.
func (a *app) showClientView(
	ctx context.Context, c *agentsocket.Client, ed *editors.Editor, of *coordv1.GetSnapshotRequest,
) error {
	view, err := c.Context().GetClientView(ctx, &coordv1.GetClientViewRequest{
		Checkout:  of.GetCheckout(),
		Client:    ed.Name,
		LaunchDir: launchDir(),
		Resync:    of.GetResync(),
		Ref:       of.GetRef(),
		Variables: of.GetVariables(),
	})
	if err != nil {
		return err
	}
	return a.print(view, func() {
		a.out.Printf("%s starts here with about %s tokens of context.\n\n", ed.Title, humanize.Comma(view.Tokens))
		table := a.out.Table("STATE", "SOURCE", "TOKENS", "WHY")
		for _, load := range view.Resources {
			table.Row(styledLoadState(load.State), abbreviateHome(load.Source), tokenCount(load.Tokens), load.Reason)
		}
		table.Print()
		a.printOmitted(view.Omitted)
	})
}

func styledLoadState(state string) terminal.Styled {
	switch state {
	case loadrules.Loaded:
		return terminal.Green.Of(state)
	case loadrules.OnDemand:
		return terminal.Plain.Of(state)
	case loadrules.Ignored:
		return terminal.Dim.Of(state)
	}
	return terminal.Yellow.Of(state)
}

// editorVariables returns the variables that would tell an editor where to look if it were started
// from this shell.
func editorVariables() []string { return editors.EnvironmentOf(os.Getenv) }

// launchDir returns the folder in which an editor would start if it were started from this
// shell.
func launchDir() string {
	dir, _ := os.Getwd() // The daemon takes "" for the checkout's root.
	return dir
}
