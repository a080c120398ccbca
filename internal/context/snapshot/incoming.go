package snapshot

// This file has the rows of the kind [Incoming]. Each stands in a worktree's snapshot for a
// resource that has changed on its target, so that the change has a hash like any other.

import (
	"cmp"
	"slices"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// A Bundle is a list of rows with the content of their files. Nothing changes one that has been handed on.
type Bundle struct {
	Rows []*coordv1.Resource
	// Contents has the bytes that may be stored, by their hash.
	Contents map[string][]byte
}

// IncomingRow makes the row for a resource that has changed on a branch. Either side may be nil.
func IncomingRow(branch string, before, after *coordv1.Resource) *coordv1.Resource {
	branch = Clip(branch)
	source := branch + ":" + cmp.Or(after, before).GetSource()
	return &coordv1.Resource{
		Id:          ID(Incoming, source),
		Kind:        Incoming,
		Source:      source,
		Scope:       Workspace,
		Status:      OK,
		ContentHash: after.GetContentHash(),
		SizeBytes:   after.GetSizeBytes(),
		Incoming:    &coordv1.Incoming{Branch: branch, Before: before, After: after},
	}
}

// SubjectOf returns the resource that an incoming row is about.
func SubjectOf(r *coordv1.Resource) *coordv1.Resource {
	return cmp.Or(r.GetIncoming().GetAfter(), r.GetIncoming().GetBefore())
}

// SplitIncoming returns a checkout's own rows and the incoming ones.
func SplitIncoming(rows []*coordv1.Resource) (own, incoming []*coordv1.Resource) {
	own = make([]*coordv1.Resource, 0, len(rows))
	for _, r := range rows {
		if r.Kind == Incoming {
			incoming = append(incoming, r)
		} else {
			own = append(own, r)
		}
	}
	return own, incoming
}

// ApplyIncoming returns the rows, sorted by id, with the target's state of each resource in place
// of the checkout's. That is what an agent knows once it has looked at them all.
func ApplyIncoming(rows []*coordv1.Resource) []*coordv1.Resource {
	own, incoming := SplitIncoming(rows)
	byID := ByID(own)
	for _, r := range incoming {
		byID[SubjectOf(r).GetId()] = r.GetIncoming().GetAfter()
	}
	return Sorted(byID)
}

// Sorted is the reverse of [ByID]. It leaves out what is nil.
func Sorted(byID map[string]*coordv1.Resource) []*coordv1.Resource {
	rows := make([]*coordv1.Resource, 0, len(byID))
	for _, r := range byID {
		if r != nil {
			rows = append(rows, r)
		}
	}
	slices.SortFunc(rows, func(a, b *coordv1.Resource) int { return cmp.Compare(a.Id, b.Id) })
	return rows
}

// ByID returns rows by their ids.
func ByID(rows []*coordv1.Resource) map[string]*coordv1.Resource {
	byID := make(map[string]*coordv1.Resource, len(rows))
	for _, r := range rows {
		byID[r.Id] = r
	}
	return byID
}

// SameContent reports whether two states of a resource read alike. Nil stands for one that is absent.
func SameContent(a, b *coordv1.Resource) bool {
	return a.GetStatus() == b.GetStatus() && a.GetContentHash() == b.GetContentHash()
}

// WithoutIncoming returns a snapshot of the checkout's own rows in s, which is s if it has no others.
func WithoutIncoming(s *coordv1.Snapshot) *coordv1.Snapshot {
	own, incoming := SplitIncoming(s.Resources)
	if len(incoming) == 0 {
		return s
	}
	onDisk := New(own)
	onDisk.Version = s.Version
	onDisk.Checkout = s.Checkout
	onDisk.CreatedAt = s.CreatedAt
	onDisk.Error = s.Error
	onDisk.Search = s.Search
	onDisk.Environments = s.Environments
	return onDisk
}
