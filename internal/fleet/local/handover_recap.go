package local

// This file has what an editor is told of the handover that started it.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// maxNamedBytes is how much of a prompt can go to the names of instructions that are not loaded.
const maxNamedBytes = 600

// UseContexts gives the fleet the service that knows what each editor loads. It comes before [Fleet.Run].
func (f *Fleet) UseContexts(service coordv1.DRPCContextServiceServer) { f.handovers.contexts = service }

// handoverOptions are the services that a handover needs.
type handoverOptions struct {
	contexts coordv1.DRPCContextServiceServer
}

// handoverRecap is [worker.recap] for the first prompt after a handover. It is empty for any other.
func (a *agent) handoverRecap(ctx context.Context, r record) (words, quoted string) {
	h := r.Handover
	if h.At.IsZero() || r.IntroducedAt.After(h.At) {
		return "", ""
	}
	words = describeNotLoaded(h.NotLoaded)
	// A task that a stop has given back is not among the begun ones, but comes as a resumed one.
	if !r.Turn.Resumed && !slices.Contains(h.Begun, r.Turn.TaskID) {
		return words, ""
	}
	takeOver := fmt.Sprintf("You take it over from %s, whose work so far is in this worktree. Go on from there. ",
		cmp.Or(h.From, "another editor"))
	return strings.TrimSpace(takeOver + words), a.quoteWorkSoFar(ctx, r)
}

func describeNotLoaded(sources []string) string {
	if len(sources) == 0 {
		return ""
	}
	var named []string
	size := 0
	for i, source := range sources {
		name := modeltext.QuoteName(source)
		size += len(name)
		if size > maxNamedBytes {
			named = append(named, fmt.Sprintf("%d more that get_context lists", len(sources)-i))
			break
		}
		named = append(named, name)
	}
	return "Your editor does not load these instructions, so read those that bear on your work: " + strings.Join(named, ", ") + "."
}

// findNotLoaded returns the instruction files, and then the skills, that an agent's editor has and
// the plan's will lack in whole or in part. If it cannot tell, it warns.
func (b *backend) findNotLoaded(ctx context.Context, r record, p *plan) []string {
	editor := editorNameOf(p.argv[0])
	if editor == "" {
		p.warn("Its command is no editor that coord knows, so the instructions that it loads are not known.")
		return nil
	}
	dir := b.startFolder(r, &plan{role: p.role}) // The launch gives any warning about the folder.
	after, err := b.loadsOf(ctx, editor, r.Tree.Path, dir)
	var before []*coordv1.ResourceLoad
	if err == nil && r.runsEditor() {
		before, err = b.loadsOf(ctx, r.Editor, r.Tree.Path, dir)
	}
	if err != nil {
		p.warn("The instructions that it will not load are not known: %v.", err)
		return nil
	}

	// A command that coord does not know may have read anything.
	earlier := map[string]*coordv1.ResourceLoad{}
	for _, load := range before {
		earlier[load.GetId()] = load
	}
	var sources []string
	for _, kind := range []string{"instruction_file", "skill"} {
		for _, load := range after {
			if load.GetKind() == kind && shareSeen(load) < shareSeen(earlier[load.GetId()]) {
				sources = append(sources, load.GetSource())
			}
		}
	}
	return sources
}

func (b *backend) loadsOf(ctx context.Context, editor, checkout, dir string) ([]*coordv1.ResourceLoad, error) {
	view, err := b.handovers.contexts.GetClientView(ctx, &coordv1.GetClientViewRequest{
		Checkout:  checkout,
		Client:    editor,
		LaunchDir: dir,
		Resync:    true,
	})
	return view.GetResources(), err
}

// shareSeen says roughly how much of a resource an editor sees. Nil counts as all of it.
func shareSeen(load *coordv1.ResourceLoad) float64 {
	switch load.GetState() {
	case "shadowed", "cut_off", "ignored":
		return 0
	case "truncated":
		return 0.5
	}
	return 1
}
