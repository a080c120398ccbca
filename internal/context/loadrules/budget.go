package loadrules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentcoord/coord/internal/context/snapshot"
)

// applyBudget cuts off the files that have a limit of their own, and then spends the editor's
// bytes from the root down to the launch folder.
func (v *viewBuilder) applyBudget() {
	budget := v.rules.InstructionBudget
	var counted []*item
	for _, it := range v.items {
		if kept := it.effect.GetKeptBytes(); kept > 0 && it.load.State == Loaded {
			v.truncate(it, kept, "keeps only the start of such a file, so it ")
		}
		if countsTowardsBudget(it) {
			counted = append(counted, it)
			budget = cmp.Or(it.effect.GetBudget(), budget)
		}
	}
	if budget != 0 {
		v.spend(max(budget, 0), counted)
	}
}

func countsTowardsBudget(it *item) bool {
	isOfProject := it.row.Kind == snapshot.Instructions && it.row.Scope == snapshot.Workspace && it.folder != ""
	return isOfProject && it.place.Pattern != "" && it.load.State != Shadowed && it.effect.GetSkipped() == ""
}

func (v *viewBuilder) spend(budget int64, items []*item) {
	slices.SortStableFunc(items, func(a, b *item) int { return cmp.Compare(folderDepth(a.folder), folderDepth(b.folder)) })

	stops := "stops at " + describeSize(budget) + ", so it "
	left := budget
	lastFolder := "" // that of the last file which was loaded
	for _, it := range items {
		switch {
		case left <= 0 && isWithin(it.folder, lastFolder):
			v.setState(it, CutOff, stops+"never sees "+it.row.Source)
		case it.load.State == Loaded:
			if it.row.SizeBytes > left {
				v.truncate(it, left, stops)
			}
			left -= it.row.SizeBytes
			lastFolder = it.folder
		}
	}
}

// truncate says that the model gets only the first bytes of a file. The cause starts the reason.
func (v *viewBuilder) truncate(it *item, kept int64, cause string) {
	r := it.row
	v.setState(it, Truncated, fmt.Sprintf("%smisses the last %d bytes of %s", cause, r.SizeBytes-kept, r.Source))
	it.load.KeptBytes = kept
	it.load.Tokens = r.Tokens * kept / max(r.SizeBytes, 1)
}

func describeSize(bytes int64) string {
	const kib = 1 << 10
	if bytes > 0 && bytes%kib == 0 {
		return fmt.Sprintf("%d KiB", bytes/kib)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
