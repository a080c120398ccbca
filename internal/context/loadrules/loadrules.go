// Package loadrules joins the context rules of all editors into one table of the
// places where they look for instructions, skills, subagents, commands and MCP
// servers. [View] says what one editor does with the rows found there.
//
// It is pure, and names no editor: the data is each one's [editors.ContextRules].
package loadrules

import (
	"cmp"
	"slices"
	"sync"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/editors"
)

// MaxHops is the longest chain of imports that a scan follows. No editor goes further.
const MaxHops = 5

// OwnConfig is the place of coord's own config.
const OwnConfig = ".coord.toml"

// Place is a pattern under which editors find one kind of resource.
type Place struct {
	editors.Place

	// Kind is the kind of the resource. A skill is the folder of the match.
	Kind string
	// SkillDepth is the greatest among the editors that look there.
	SkillDepth int
	// readers are those editors, each with the traits that the place has for it.
	readers map[*editors.Editor]editors.Traits
}

// As returns the place with the traits that it has for an editor, and whether that looks there.
// Its own traits also have the reach of every such editor.
func (p *Place) As(e *editors.Editor) (editors.Place, bool) {
	traits, ok := p.readers[e]
	return editors.Place{Pattern: p.Pattern, Traits: traits}, ok
}

func (p *Place) addReader(e *editors.Editor, traits editors.Traits) {
	p.readers[e] = traits
	if p.Kind == snapshot.Skill {
		p.SkillDepth = max(p.SkillDepth, e.Context.SkillDepth)
	}
}

// All returns every place, in the order in which a scan searches them. The caller
// must not change the result.
func All() []Place { return table().places }

// Find returns the place with that pattern, or nil.
func Find(pattern string) *Place { return table().byPattern[pattern] }

type placeTable struct {
	places    []Place
	byPattern map[string]*Place
}

// table is built on first use, which keeps it out of coord's start-up time.
var table = sync.OnceValue(func() placeTable {
	var t placeTable
	add := func(kind string, places []editors.Place, readers ...*editors.Editor) {
		for _, p := range places {
			place := Place{Place: p, Kind: kind, readers: map[*editors.Editor]editors.Traits{}}
			for _, e := range readers {
				place.addReader(e, p.Traits)
			}
			t.places = append(t.places, place)
		}
	}
	// coord reads its own config on behalf of every editor.
	add(snapshot.MCPConfig, []editors.Place{{Pattern: OwnConfig}}, editors.All()...)
	add(snapshot.Skill, editors.SharedSkills)
	for _, e := range editors.All() {
		add(snapshot.Instructions, e.Context.Instructions, e)
		add(snapshot.Skill, e.Context.Skills, e)
		add(snapshot.Subagent, e.Context.Subagents, e)
		add(snapshot.Command, e.Context.Commands, e)
		add(snapshot.MCPConfig, e.Context.MCPConfigs, e)
	}
	slices.SortStableFunc(t.places, compareSearchOrder)

	t.byPattern = make(map[string]*Place, len(t.places))
	for i := range t.places {
		t.byPattern[t.places[i].Pattern] = &t.places[i]
	}
	for _, e := range editors.All() {
		for _, pattern := range e.Context.AlsoReads {
			if p := t.byPattern[pattern]; p != nil {
				p.addReader(e, p.Traits)
			}
		}
	}
	t.applyOwnTraits()
	return t
})

// applyOwnTraits comes last, so that one editor's reach does not pass to the others.
func (t placeTable) applyOwnTraits() {
	for _, e := range editors.All() {
		for _, own := range e.Context.OwnTraits {
			if p := t.byPattern[own.Pattern]; p != nil {
				p.addReader(e, own.Traits)
				p.Traits |= own.Traits & (editors.Nested | editors.Above)
			}
		}
	}
}

// kindOrder is the order in which the kinds are searched.
var kindOrder = []string{snapshot.Instructions, snapshot.Skill, snapshot.Subagent, snapshot.Command, snapshot.MCPConfig}

// compareSearchOrder sorts by kind, and then puts the checkout before the home folder.
// Places that tie stay in the order of their editors.
//
// The order is part of the hashes, and so must not change. A file belongs to the
// first row that imports it, and a scan that is over its limit drops what comes last.
func compareSearchOrder(a, b Place) int {
	return cmp.Or(
		cmp.Compare(slices.Index(kindOrder, a.Kind), slices.Index(kindOrder, b.Kind)),
		cmp.Compare(scopeRank(a), scopeRank(b)),
		cmp.Compare(instructionRank(a), instructionRank(b)),
	)
}

func scopeRank(p Place) int {
	if _, inHome := p.InHome(); inHome {
		return 1
	}
	return 0
}

// instructionRank puts the instructions that apply most widely first.
func instructionRank(p Place) int {
	_, inHome := p.InHome()
	switch {
	case p.Kind != snapshot.Instructions:
		return 0
	case p.Has(editors.OptIn):
		return 3
	case inHome:
		return 0
	case p.Has(editors.Rule):
		return 2
	case !p.Has(editors.Nested), p.Has(editors.LaunchFolderOnly | editors.Incidental):
		return 1
	}
	return 0
}
