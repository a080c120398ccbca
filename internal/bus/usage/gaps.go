package usage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const (
	maxReasonLen = 300
	// maxListed is how many causes of gaps are shown, and how many agents or models in one warning.
	maxListed = 10
)

// A gap says that a transcript could not be counted in full.
type gap struct {
	id      string
	account string
	editor  string
	// reason is empty once the gap has closed.
	reason string
}

func newGap(g *coordv1.UsageGap) gap {
	return gap{
		id:      digestOf(g.GetId()),
		account: label(g.GetAgentId()),
		editor:  label(g.GetEditor()),
		reason:  shortLine(g.GetReason(), maxReasonLen),
	}
}

// save keeps the row of a gap that has closed, so that no merge brings the gap back.
func (g gap) save(tx *store.Tx) error {
	if g.reason == "" {
		return tx.Exec(`UPDATE usage_gaps SET reason = '', at = $3 WHERE ws = $1 AND id = $2 AND reason <> ''`, g.id, tx.Now())
	}
	if _, err := openAccount(tx, g.account); err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO usage_gaps (ws, id, account, editor, reason, at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (ws, id) DO UPDATE SET account = excluded.account, reason = excluded.reason, at = excluded.at`,
		g.id, g.account, g.editor, g.reason, tx.Now())
}

// gapWarnings returns a line for each cause of the gaps that were reported since a time, the latest first.
func gapWarnings(q store.Querier, since int64) ([]string, error) {
	type cause struct{ editor, reason string }
	var causes []cause
	agents := map[cause][]string{}

	rows := q.Query(`SELECT editor, reason, `+nameOfAccount+` FROM usage_gaps u
		WHERE ws = $1 AND reason <> '' AND at >= $2 ORDER BY at DESC, id`, since)
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		var c cause
		var agent string
		if err := row.Scan(&c.editor, &c.reason, &agent); err != nil {
			return nil, err
		}
		if agents[c] == nil {
			causes = append(causes, c)
		}
		agents[c] = append(agents[c], agent)
	}

	var warnings []string
	for i, c := range causes {
		if i == maxListed {
			return append(warnings, fmt.Sprintf("and %d more causes of counts that may be too low", len(causes)-i)), nil
		}
		warnings = append(warnings, fmt.Sprintf("the count for %s (%s) may be too low: %s", listOf(agents[c]), c.editor, c.reason))
	}
	return warnings, nil
}

// listOf joins the first of some names, each once, and says how many more there are.
func listOf(all []string) string {
	all = slices.Compact(slices.Sorted(slices.Values(all)))
	if len(all) <= maxListed {
		return strings.Join(all, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(all[:maxListed], ", "), len(all)-maxListed)
}
