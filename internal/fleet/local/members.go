package local

import (
	"context"

	"github.com/agentcoord/coord/internal/fleet"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/proto/errcode"
)

var _ fleet.Members = (*Fleet)(nil)

// All implements [fleet.Members].
func (f *Fleet) All() []fleet.Member {
	var members []fleet.Member
	for _, a := range f.all() {
		if r := a.record(); r.ID != "" && r.Stage != stageDeleting {
			members = append(members, r.member())
		}
	}
	return members
}

// ByID implements [fleet.Members].
func (f *Fleet) ByID(id string) (fleet.Member, bool) {
	a := f.findByID(id)
	if a == nil {
		return fleet.Member{}, false
	}
	return a.record().member(), true
}

// ByName implements [fleet.Members].
func (f *Fleet) ByName(name string) (fleet.Member, error) {
	a, err := f.find(name)
	if err != nil {
		return fleet.Member{}, err
	}
	return a.record().member(), nil
}

// Env implements [fleet.Members].
func (f *Fleet) Env(ctx context.Context, id string) (proc.Env, error) {
	a := f.findByID(id)
	if a == nil {
		return nil, errcode.NotFound.Errorf("its agent is not in this machine's fleet")
	}
	return supervisor.Environment(ctx, a.supervisorDir)
}

// SetTarget implements [fleet.Members].
func (f *Fleet) SetTarget(ctx context.Context, id, branch string) error {
	a := f.findByID(id)
	if a == nil {
		return nil
	}
	return a.update(ctx, func(r *record) { r.Tree.Target = branch })
}

// OnChange implements [fleet.Members].
func (f *Fleet) OnChange(fn func()) { f.onChange = append(f.onChange, fn) }

// membersChanged calls the functions that were given to [Fleet.OnChange].
func (f *Fleet) membersChanged() {
	for _, fn := range f.onChange {
		fn()
	}
}

// findByID returns nil if no agent of the fleet has that id on the bus.
func (f *Fleet) findByID(id string) *agent {
	for _, a := range f.all() {
		if id != "" && a.record().ID == id {
			return a
		}
	}
	return nil
}

func (r record) member() fleet.Member {
	return fleet.Member{
		ID:         r.ID,
		Name:       r.Name,
		Repository: workspace.RepositoryOf(r.Tree.Path),
		Path:       r.Tree.Path,
		Branch:     r.Tree.Branch,
		Base:       r.Tree.Base,
		Target:     r.Tree.Target,
		Busy:       r.Turn.Step != stepNone || len(r.SetAside) > 0,
	}
}
