package merge

import (
	"context"
	"maps"
	"slices"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/rows"
	"github.com/agentcoord/coord/internal/text/names"
)

// This file merges the rows of agents that have been matched, and the rows that belong to them.

// compareRoles finds the agents whose registration, role and project are taken from them.
func (p *plan) compareRoles() {
	for _, a := range p.roster.sorted() {
		if a.ours == nil || a.theirs == nil {
			continue
		}
		k := recordKey{kind: agentRoleRecord, agentID: a.id}
		if p.chooseTheirRole(k, a) {
			registration := a.theirs.Pick("registered_at", "role", "project", "in_fleet")
			update := rows.Set("agents", rows.Row{"id": a.id}, registration)
			p.versions = append(p.versions, version{key: k, update: update})
		}
	}
}

func (p *plan) chooseTheirRole(k recordKey, a *agent) bool {
	here := isRegistered(a.ours)
	there := isRegistered(a.theirs)
	onlyExpired := func(s *side) bool { return s.expired[k] && s.changes[k] == unchanged }

	switch {
	case here == there && sameColumns(a.ours, a.theirs, "role", "project"):
		return false
	case !here && a.ours.Int("seen_at") == 0:
		// Here, the name has only had mail waiting for it.
		return true
	case there && !here && onlyExpired(p.ours):
		return p.isWorkingThere(a.id) || p.theirs.changes[k] == deliberate
	case here && !there && onlyExpired(p.theirs):
		return false
	case here != there && p.ours.changes[k] == p.theirs.changes[k]:
		// Sessions come and go on both sides, which is no conflict.
		return a.lastSeenThere
	case a.joinedSeparately():
		// The agent that is here goes on as it is.
		return false
	}
	return p.chooseTheirs(k, "the role of "+a.name, true)
}

// addAgents stores the new agents, the new names, and the presence of the agents that
// they have seen last.
func (p *plan) addAgents(context.Context) error {
	presence := []string{"seen_at", "left_at", "activity", "client", "host", "checkout", "in_fleet"}

	// Names are unique and agents can swap them, so all that change are freed first.
	var freeNames, updates rows.Changes
	for _, a := range p.roster.sorted() {
		id := rows.Row{"id": a.id}
		name := rows.Row{"name": a.name, "folded": names.Fold(a.name)}
		removeAlias := rows.Remove("aliases", name.Pick("folded"))

		if a.ours == nil {
			r := maps.Clone(a.theirs)
			maps.Copy(r, name)
			r = p.importRow("agents", r)
			updates = append(updates, rows.Add("agents", r), removeAlias)
			continue
		}
		if a.isNewName() {
			p.added++
			name["provisional"] = false
			// No real name holds a newline.
			freeNames = append(freeNames, rows.Set("agents", id, rows.Row{"folded": "\n" + a.id}))
			updates = append(updates, rows.Set("agents", id, name), removeAlias)
		}
		if a.lastSeenThere && !sameColumns(a.ours, a.theirs, presence...) {
			updates = append(updates, rows.Set("agents", id, a.theirs.Pick(presence...)))
		}
	}
	p.immediate = slices.Concat(p.immediate, freeNames, updates)
	return nil
}

// addAgentRows takes the rows that belong to an agent from the side that has seen it last.
func (p *plan) addAgentRows(ctx context.Context) error {
	for _, t := range p.tablesMergedBy(store.FollowAgent) {
		if err := p.addAgentRowsOf(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) addAgentRowsOf(ctx context.Context, t *rows.Table) error {
	key := t.Key()
	// This holds our rows by their keys, until one of theirs has the same.
	unmatched := map[string]rows.Row{}
	err := p.ours.eachRow(ctx, t, "", nil, func(r rows.Row) error {
		unmatched[joinColumns(r, key)] = r
		return nil
	})
	if err != nil {
		return err
	}

	err = p.theirs.eachRow(ctx, t, "", nil, func(theirs rows.Row) error {
		id := joinColumns(theirs, key)
		ours := unmatched[id]
		delete(unmatched, id)
		if t.Name == "sessions" {
			markInterrupted(theirs)
		}
		if !p.chooseTheirAgentRow(t.Name, ours, theirs) {
			return nil
		}
		remove := rows.Remove(t.Name, theirs.Pick(key...))
		theirs = p.importRow(t.Name, theirs)
		return p.batch.Add(ctx, remove, rows.Add(t.Name, theirs))
	})
	if err != nil {
		return err
	}

	// Some rows hold only while their agent runs. If it has run on the machine that links
	// since, and that lacks such a row, it has ended there.
	if policy, _ := store.PolicyOf(t.Name); !policy.Ephemeral || !p.Linking {
		return nil
	}
	for _, r := range unmatched {
		if a := p.roster.byID[r.Text("agent_id")]; a == nil || !a.lastSeenThere {
			continue
		}
		if err := p.batch.Add(ctx, rows.Remove(t.Name, r.Pick(key...))); err != nil {
			return err
		}
	}
	return nil
}

// markInterrupted detaches a session that is attached on their side, in such a way that
// its bridge can attach again here.
func markInterrupted(session rows.Row) {
	if session.Text("link") != "" {
		session["link"] = ""
		session["interrupted"] = true
	}
}

// chooseTheirAgentRow reports whether their row is to replace ours, which may be nil.
func (p *plan) chooseTheirAgentRow(table string, ours, theirs rows.Row) bool {
	switch {
	case table == "aliases" && p.roster.byName[theirs.Text("folded")] != nil:
		// The former name is an agent's own again.
		return false
	case table == "aliases" && ours == nil:
		return true
	case table == "sessions" && ours.Text("link") != "":
		// The session is attached here.
		return false
	}

	a := p.roster.byID[theirs.Text("agent_id")]
	if a == nil {
		return ours == nil
	}
	return a.lastSeenThere && !sameRow(ours, theirs)
}
