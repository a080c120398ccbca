package local

// This file finds the instructions that an agent loses with a handover.

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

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
	if from := r.lastEditorAtWork(); err == nil && from != "" {
		before, err = b.loadsOf(ctx, from, r.Tree.Path, dir)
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
			isLost := load.GetKind() == kind && shareSeen(load) < shareSeen(earlier[load.GetId()])
			if isLost && !onlyImports(r.Tree.Path, load.GetSource(), after) {
				sources = append(sources, load.GetSource())
			}
		}
	}
	return sources
}

// onlyImports reports whether a file of a checkout has nothing but lines such as "@AGENTS.md", and an
// editor with those loads sees all that they name.
func onlyImports(checkout, source string, loads []*coordv1.ResourceLoad) bool {
	const maxBytes = 1000 // A longer one has more than that.
	text, err := textfile.Read(filepath.Join(checkout, source), maxBytes)
	for word := range strings.FieldsSeq(text) {
		name, isImport := strings.CutPrefix(word, "@")
		isLoaded := func(load *coordv1.ResourceLoad) bool {
			return load.GetSource() == filepath.Join(filepath.Dir(source), name) && shareSeen(load) == 1
		}
		if !isImport || !slices.ContainsFunc(loads, isLoaded) {
			return false
		}
	}
	return err == nil
}

func (b *backend) loadsOf(ctx context.Context, editor, checkout, dir string) ([]*coordv1.ResourceLoad, error) {
	view, err := b.contexts.GetClientView(ctx, &coordv1.GetClientViewRequest{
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
