// Package snapshot owns the rows of a context snapshot: their vocabulary, how
// they are hashed, and how they travel in pages. It touches no file, so the
// daemon and the hub share it.
package snapshot

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// The kinds of resource.
const (
	Instructions = editors.KindInstructions
	Skill        = editors.KindSkill
	Subagent     = editors.KindSubagent
	Command      = editors.KindCommand
	MCPConfig    = editors.KindMCPConfig
	MCPServer    = editors.KindMCPServer
	Note         = "note"
	Incoming     = "incoming" // It is a change on the target, which the checkout lacks.
)

// The scopes.
const (
	Workspace = "workspace" // It is in the checkout.
	User      = "user"      // It is elsewhere on this machine.
	Shared    = "shared"    // It is in the store, as a note is.
)

// The statuses. The last two are for servers only.
const (
	OK         = "ok"
	Oversize   = "oversize"
	Unreadable = "unreadable"
	Invalid    = "invalid"
	Excluded   = "excluded"
	Untrusted  = "untrusted"
	Disabled   = "disabled"
)

// The limits.
const (
	// MaxContent is the most that is stored of a file. A larger one is only hashed.
	MaxContent = 1 << 20
	// MaxResources is the most rows that a scan gives.
	MaxResources = 10_000
	// maxText bounds the free text in a row, so that a row always fits a message.
	maxText = 2048
)

// ID returns the id of a resource.
func ID(kind, source string) string { return kind + ":" + source }

// New sorts rows and hashes them. Of rows with the same id, the first is kept.
func New(rows []*coordv1.Resource) *coordv1.Snapshot {
	rows = slices.Clone(rows)
	slices.SortStableFunc(rows, func(a, b *coordv1.Resource) int { return cmp.Compare(a.Id, b.Id) })
	rows = slices.CompactFunc(rows, func(a, b *coordv1.Resource) bool { return a.Id == b.Id })
	return &coordv1.Snapshot{
		AggregateHash: hashAggregate(rows),
		WorkspaceHash: hashWorkspace(Portable(rows)),
		Resources:     rows,
	}
}

// Portable returns the rows that the workspace hash covers.
func Portable(rows []*coordv1.Resource) []*coordv1.Resource {
	return slices.DeleteFunc(slices.Clone(rows), func(r *coordv1.Resource) bool { return !r.Portable })
}

// WithoutResources returns s without its resources.
func WithoutResources(s *coordv1.Snapshot) *coordv1.Snapshot {
	return &coordv1.Snapshot{
		Version:       s.Version,
		AggregateHash: s.AggregateHash,
		WorkspaceHash: s.WorkspaceHash,
		Checkout:      s.Checkout,
		CreatedAt:     s.CreatedAt,
		Error:         s.Error,
		Summary:       s.Summary,
		Search:        s.Search,
		Environments:  s.Environments,
	}
}

// BlobHashes returns the hashes of the files that may be stored for a row. Each is
// the [HashContent] of those bytes. An MCP config has none, since it holds secrets.
func BlobHashes(r *coordv1.Resource) []string {
	var hashes []string
	switch r.GetKind() {
	case Incoming:
		hashes = slices.Concat(BlobHashes(r.GetIncoming().GetBefore()), BlobHashes(r.GetIncoming().GetAfter()))
	case Skill:
		for _, f := range r.Files {
			if !f.Withheld {
				hashes = append(hashes, f.ContentHash)
			}
		}
	case Instructions, Subagent, Command, Note:
		if r.ContentHash != "" && (r.Status == OK || r.Status == Invalid) {
			hashes = append(hashes, r.ContentHash)
		}
	}
	return hashes
}

// SkillEntry returns the SKILL.md among a skill's files, or nil.
func SkillEntry(r *coordv1.Resource) *coordv1.SkillFile {
	i := slices.IndexFunc(r.Files, func(f *coordv1.SkillFile) bool { return strings.EqualFold(f.Path, "SKILL.md") })
	if i < 0 {
		return nil
	}
	return r.Files[i]
}

// EstimateTokens estimates what text costs a model: a token for four ASCII characters,
// and one for each other character.
func EstimateTokens(text string) int64 {
	var quarters int64
	for _, r := range text {
		if r < utf8.RuneSelf {
			quarters++
		} else {
			quarters += 4
		}
	}
	return (quarters + 3) / 4 // It is rounded up.
}

// Clip makes free text fit for a row: short, valid UTF-8 and without NUL.
func Clip(text string) string {
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "")
}
