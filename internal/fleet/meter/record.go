package meter

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// newRecord returns a response as the bus takes it. The bus decides whether its counts can be right.
func newRecord(editor string, in stint, r editors.Response) *coordv1.UsageRecord {
	record := &coordv1.UsageRecord{
		Id:            editor + ":" + sendable(r.ID),
		AgentId:       in.AgentID,
		Editor:        editor,
		Model:         sendable(r.Model),
		At:            r.At,
		TurnStartedAt: in.Turn,
		Input:         r.Input,
		Output:        r.Output,
		CacheRead:     r.CacheRead,
		CacheWrite:    r.CacheWrite,
		Replaces:      r.Replaces,
	}
	if r.CostUSD > 0 {
		record.CostUsd = new(r.CostUSD)
	}
	return record
}

// sendable returns a transcript's text without what would have its whole batch refused.
// Long texts that differ still do.
func sendable(text string) string {
	const maxBytes = 200
	if len(text) > maxBytes {
		text = fmt.Sprintf("%s %.12x", text[:maxBytes], sha256.Sum256([]byte(text)))
	}
	return strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "")
}

// mergeCopy gives a record the counts of a later copy of its response, if those are larger or replace them.
func mergeCopy(record, later *coordv1.UsageRecord) {
	if later.GetReplaces() || tokens(later) >= tokens(record) {
		record.Input = later.GetInput()
		record.Output = later.GetOutput()
		record.CacheRead = later.GetCacheRead()
		record.CacheWrite = later.GetCacheWrite()
	}
}

func tokens(r *coordv1.UsageRecord) int64 {
	return r.GetInput() + r.GetOutput() + r.GetCacheRead() + r.GetCacheWrite()
}
