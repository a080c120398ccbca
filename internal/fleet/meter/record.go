package meter

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"

	"github.com/agentcoord/coord/internal/editors"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	// maxCount is far above any model's window, and low enough that no sum overflows.
	maxCount = 1e10
	// maxCost is the same for the cost of one response, in dollars.
	maxCost = 1e6

	maxIDBytes    = 100
	maxModelRunes = 200
)

// isPlausible reports whether a response could be one that a model has given.
func isPlausible(r editors.Response) bool {
	return r.ID != "" &&
		min(r.Input, r.Output, r.CacheRead, r.CacheWrite) >= 0 &&
		max(r.Input, r.Output, r.CacheRead, r.CacheWrite) <= maxCount &&
		r.CostUSD >= 0 && r.CostUSD <= maxCost
}

// newRecord returns a response as the bus takes it.
func newRecord(editor string, in stint, r editors.Response) *coordv1.UsageRecord {
	record := &coordv1.UsageRecord{
		Id:            recordID(editor, r.ID),
		AgentId:       in.AgentID,
		Editor:        editor,
		Model:         modelName(r.Model),
		At:            r.At,
		TurnStartedAt: in.Turn,
		Input:         r.Input,
		Output:        r.Output,
		CacheRead:     r.CacheRead,
		CacheWrite:    r.CacheWrite,
	}
	if r.CostUSD > 0 {
		record.CostUsd = new(r.CostUSD)
	}
	return record
}

// recordID returns a short and printable id. It hashes only where it has to, since many ids
// rise with time, which makes them cheaper to store.
func recordID(editor, id string) string {
	isOdd := func(c rune) bool { return c <= ' ' || c > '~' }
	if len(id) > maxIDBytes || strings.ContainsFunc(id, isOdd) {
		id = fmt.Sprintf("%.16x", sha256.Sum256([]byte(id)))
	}
	return editor + ":" + id
}

// modelName returns a transcript's name for a model as one short line of text.
func modelName(name string) string {
	name = strings.Map(func(c rune) rune {
		if unicode.IsPrint(c) {
			return c
		}
		return unicode.ReplacementChar
	}, name)
	if len(name) <= maxModelRunes {
		return name
	}
	return fmt.Sprintf("%.*s", maxModelRunes, name)
}
