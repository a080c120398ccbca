package servers

// This file keeps in the store each server's last set of tools, so that it is in the
// context before the server runs, and the definitions that were accepted.

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// loadTools gives a server its stored tools and instructions. No other goroutine may have the server yet.
func (m *Manager) loadTools(ctx context.Context, s *server) error {
	return m.opts.Store.Read(ctx, func(q store.Querier) error {
		row := q.Row(`SELECT tools, instructions FROM server_tools WHERE ws = $1 AND seal = $2 AND checkout = $3`,
			s.seal.ID, s.root)
		var text string
		err := row.Scan(&text, &s.info.Instructions)
		if errors.Is(err, store.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}

		var definitions []json.RawMessage
		if err := json.Unmarshal([]byte(text), &definitions); err != nil {
			return err
		}
		s.tools, err = snapshot.NewToolSet(definitions)
		if err != nil {
			return err
		}

		accepted, err := selectAccepted(q, s.seal.ID)
		if err != nil {
			return err
		}
		m.cacheAccepted(s.seal.ID, accepted)
		return nil
	})
}

// saveTools accepts the tools and instructions that are seen for the first time. It stores
// them as the server's if they came from its primary instance.
func (m *Manager) saveTools(ctx context.Context, s *server, set *snapshot.ToolSet, instructions string, isPrimary bool) error {
	var accepted acceptedTools
	err := m.opts.Store.Write(ctx, func(tx *store.Tx) (err error) {
		accepted, err = selectAccepted(tx, s.seal.ID)
		if err != nil {
			return err
		}
		isKnown := func(t *coordv1.Tool) bool { return accepted[t.GetName()] != nil }
		unknown := slices.DeleteFunc(vetted(set, instructions), isKnown)
		if err := insertAccepted(tx, s.seal.ID, unknown, accepted); err != nil {
			return err
		}

		if !isPrimary {
			return nil
		}
		return upsertTools(tx, s, set, instructions)
	})
	if err != nil {
		return err
	}
	m.cacheAccepted(s.seal.ID, accepted)
	return nil
}

// acceptTools lets agents call tools as they are now defined.
func (m *Manager) acceptTools(ctx context.Context, sealID string, tools []*coordv1.Tool) error {
	added := acceptedTools{}
	err := m.opts.Store.Write(ctx, func(tx *store.Tx) error { return insertAccepted(tx, sealID, tools, added) })
	if err != nil {
		return err
	}
	m.cacheAccepted(sealID, added)
	return nil
}

// cacheAccepted adds stored definitions to those in memory. Since they are only ever
// added, the order in which readers and writers get here does not matter.
func (m *Manager) cacheAccepted(sealID string, stored acceptedTools) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.accepted[sealID] == nil {
		m.accepted[sealID] = acceptedTools{}
	}
	cached := m.accepted[sealID]
	for tool, definitions := range stored {
		for _, definition := range definitions {
			if !slices.Contains(cached[tool], definition) {
				cached[tool] = append(cached[tool], definition)
			}
		}
	}
	m.broadcast()
}

func upsertTools(tx *store.Tx, s *server, set *snapshot.ToolSet, instructions string) error {
	definitions := make([]string, len(set.All()))
	for i, t := range set.All() {
		definitions[i] = t.GetDefinition().GetText()
	}
	list := "[" + strings.Join(definitions, ",") + "]"
	return tx.Exec(`
		INSERT INTO server_tools (ws, seal, checkout, tools, instructions) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (ws, seal, checkout) DO UPDATE SET tools = excluded.tools, instructions = excluded.instructions`,
		s.seal.ID, s.root, list, instructions)
}

func selectAccepted(q store.Querier, sealID string) (acceptedTools, error) {
	rows := q.Query(`
		SELECT tool, definition FROM server_accepted
		WHERE ws = $1 AND seal = $2
		ORDER BY accepted_at, hash`,
		sealID)

	accepted := acceptedTools{}
	for row, err := range rows {
		if err != nil {
			return nil, err
		}
		var tool, definition string
		if err := row.Scan(&tool, &definition); err != nil {
			return nil, err
		}
		accepted[tool] = append(accepted[tool], definition)
	}
	return accepted, nil
}

// insertAccepted stores the tools' definitions, and adds them to accepted.
func insertAccepted(tx *store.Tx, sealID string, tools []*coordv1.Tool, accepted acceptedTools) error {
	for _, t := range tools {
		definition := t.GetDefinition().GetText()
		err := tx.Exec(`
			INSERT INTO server_accepted (ws, seal, hash, tool, definition, accepted_at)
			VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT DO NOTHING`,
			sealID, snapshot.HashContent([]byte(definition)), t.GetName(), definition, tx.Now())
		if err != nil {
			return err
		}
		accepted[t.GetName()] = append(accepted[t.GetName()], definition)
	}
	return nil
}
