package history

import (
	"testing"

	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// searches saves the snapshots of one checkout, and compares them as for an agent.
type searches struct {
	*History

	t *testing.T
}

func (s searches) save(edition int32, environments []string, rows ...*coordv1.Resource) *coordv1.Snapshot {
	s.t.Helper()
	snap := snapshot.New(rows)
	snap.Search = edition
	snap.Environments = environments
	if err := s.Save(s.t.Context(), s.t.Name(), snap, func(string) ([]byte, bool) { return nil, false }); err != nil {
		s.t.Fatal(err)
	}
	return snap
}

func (s searches) expectChanges(baseline, to *coordv1.Snapshot, want string) {
	s.t.Helper()
	from, err := s.Load(s.t.Context(), s.t.Name(), baseline.AggregateHash)
	if err == nil {
		from, err = s.Widen(s.t.Context(), s.t.Name(), from, to)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	if got := diff.Summary(diff.Between(from.Resources, to.Resources, diff.Options{Client: "any"})); got != want {
		s.t.Errorf("got %q, want %q", got, want)
	}
}

func file(source, place, folder, text string) *coordv1.Resource {
	r := &coordv1.Resource{
		Id:     snapshot.ID(snapshot.Instructions, source),
		Kind:   snapshot.Instructions,
		Source: source,
		Scope:  snapshot.User,
		Place:  place,
		Folder: folder,
	}
	if text != "" {
		r.ContentHash = snapshot.HashContent([]byte(text))
	}
	return r
}

func TestASearchThatReachesFurtherIsNoChange(t *testing.T) {
	const now = loadrules.Edition
	agents := file("AGENTS.md", "AGENTS.md", ".", "a")
	nested := file("api/AGENTS.md", "AGENTS.md", "api", "a")
	late := func(text string) *coordv1.Resource { return file("CONTEXT.md", "CONTEXT.md", ".", text) }
	moved := func(text string) *coordv1.Resource {
		r := file("/moved/AGENTS.md", "", "", text)
		r.Uses = []*coordv1.ResourceUse{{Environment: "key", Effect: &coordv1.SettingsEffect{Place: "~/.codex/AGENTS.md"}}}
		return r
	}

	tests := map[string]func(searches){
		"an upgrade": func(s searches) {
			baseline := s.save(0, nil, agents)
			s.expectChanges(baseline, s.save(now, nil, agents, late("a")), "")
			s.expectChanges(baseline, s.save(now, nil, agents, late("b")), "CONTEXT.md changed")
		},
		"a file that came while no daemon ran": func(s searches) {
			baseline := s.save(0, nil, agents)
			s.expectChanges(baseline, s.save(now, nil, agents, late("a"), nested), "api/AGENTS.md added")
		},
		"an upgrade that finds no more": func(s searches) {
			baseline := s.save(0, nil, agents)
			s.save(now, nil, agents)
			s.expectChanges(baseline, s.save(now, nil, agents, late("a")), "CONTEXT.md added")
		},
		"links that are now followed": func(s searches) {
			const rules = "~/.claude/rules/**/*.md"
			own := func(text string) *coordv1.Resource { return file("/h/CLAUDE.md", "~/.claude/CLAUDE.md", "", text) }
			baseline := s.save(0, nil, own(""), file("/h/rules", rules, "", ""))
			s.expectChanges(baseline, s.save(now, nil, own("a"), file("/h/rules/go.md", rules, "", "a")), "")
		},
		"a config that is now read differently": func(s searches) {
			config := func(source, text string, size int64, imports ...string) *coordv1.Resource {
				r := file(source, source, "", text)
				r.Kind = snapshot.MCPConfig
				r.SizeBytes = size
				r.Imports = imports
				return r
			}
			const settings, state = ".gemini/settings.json", "~/.claude.json"
			named := file("TEAM.md", "", "", "a")
			baseline := s.save(0, nil, config(settings, "a", 1, named.Id), named, config(state, "a", 0))
			s.expectChanges(baseline, s.save(now, nil, config(settings, "a", 1), config(state, "b", 0)), "")
			s.expectChanges(baseline, s.save(now, nil, config(settings, "a", 1), config(state, "c", 0)), state+" changed")
		},
		"another environment": func(s searches) {
			baseline := s.save(now, nil, agents)
			s.expectChanges(baseline, s.save(now, []string{"key"}, agents, moved("a")), "")
			s.expectChanges(baseline, s.save(now, []string{"key"}, agents, moved("b")), "/moved/AGENTS.md changed")
		},
	}
	storetest.Each(t, func(t *testing.T, ws *store.Workspace) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) { test(searches{New(ws), t}) })
		}
	})
}
