package local

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/editors"
	"github.com/agentcoord/coord/internal/editors/install"
	"github.com/agentcoord/coord/internal/fleet/supervisor"
	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// A handover is the latest move of an agent's work to another editor. Its slice and its map are
// replaced and never changed, since copies of the record share them.
type handover struct {
	At time.Time `json:"at,omitzero"`
	// From is the name of the editor that had worked last, if coord knows it.
	From string `json:"from,omitempty"`
	// Begun are the ids of the tasks that the agent held then.
	Begun []string `json:"begun,omitempty"`
	// NotLoaded are the instructions that the new editor does not load.
	NotLoaded []string `json:"not_loaded,omitempty"`
	// Told says that a hook has shown the prompt that tells the new editor of it.
	Told bool `json:"told,omitempty"`
	// HasWorked says that a hook has shown the new editor's model at work.
	HasWorked bool `json:"has_worked,omitempty"`

	// Serves is set while a fallback's command runs. It is the role whose tasks, prompt and tools the agent keeps.
	Serves string `json:"serves,omitempty"`
	// LimitedUntil says, for each role that it has left at a usage limit, when it can go back.
	LimitedUntil map[string]time.Time `json:"limited_until,omitempty"`
}

// HandOver implements [fleet.LocalBackend].
func (b *backend) HandOver(ctx context.Context, name, roleName string) (*coordv1.HandOverResponse, error) {
	a, unlock, err := b.findAndLockProvisioned(ctx, name, "handed over")
	if err != nil {
		return nil, err
	}
	defer unlock()

	r := a.record()
	p, err := b.makePlanFor(ctx, r, roleName, nil)
	if err != nil {
		return nil, err
	}
	runsRole := names.Fold(r.Role) == names.Fold(p.role.Name) && !r.CustomCommand && editorNameOf(p.argv[0]) == r.Editor
	if runsRole && r.Handover.Serves == "" && supervisor.ReadState(a.supervisorDir).Live() {
		return nil, errcode.Refused.Errorf("agent %q already runs in the role %q; `coord fleet roles` lists the others", r.Name, r.Role)
	}
	if err := b.prepareHandover(ctx, r, p); err != nil {
		return nil, err
	}

	err = b.handOver(ctx, a, &p, "", func(r *record) { r.Prompt = p.role.Prompt })
	if err != nil {
		return nil, err
	}
	if r.leads() && !a.record().leads() {
		p.warn("It no longer has the fleet's tools, since the role %q lacks them.", p.role.Name)
	}
	view := a.describeWithObstacle(ctx)
	view.Warnings = p.warnings
	return &coordv1.HandOverResponse{Agent: view, NotLoaded: a.record().Handover.NotLoaded}, nil
}

// prepareHandover does all that can fail and that leaves the agent's present editor running.
func (b *backend) prepareHandover(ctx context.Context, r record, p plan) error {
	if r.Turn.Step == stepCanceling {
		return errcode.Conflict.Errorf("agent %q is canceling its task; hand it over once it is idle", r.Name)
	}
	if err := r.checkWorktree(); err != nil {
		return err
	}
	if err := b.checkTrust(ctx, p.role, r.Tree.Path); err != nil {
		return err
	}
	if _, err := b.rosterByID(ctx); err != nil {
		return err // Without the bus, the new editor could not take the agent's name.
	}

	dir := b.startFolder(r, &p)
	if err := b.checkProgram(p.argv, dir); err != nil {
		return err
	}
	editor := editors.ForProgram(filepath.Base(p.argv[0]))
	if editor == nil {
		return nil
	}
	coord, err := install.Program()
	if err != nil {
		return err
	}
	return b.wireEditor(ctx, editor, coord, dir)
}

// checkProgram fails if a command that starts in dir has no program that can be run.
func (b *backend) checkProgram(argv []string, dir string) error {
	argv, err := b.resolveCommand(argv)
	if err != nil {
		return err
	}
	path := argv[0]
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if proc.LookPath(filepath.Dir(path), filepath.Base(path)) == "" {
		return errcode.Refused.Errorf("the command %.200q is missing or not executable; check its path and its mode", argv[0])
	}
	return nil
}

// handOver starts a plan's command in place of the agent's. Change is what else becomes of its
// record, and cause is for the audit trail. The caller holds [agent.lock].
func (b *backend) handOver(ctx context.Context, a *agent, p *plan, cause string, change func(*record)) error {
	ctx = context.WithoutCancel(ctx) // The caller may be the editor that is about to end.
	before := a.record()
	process := supervisor.ReadState(a.supervisorDir)
	next := handover{
		At:        time.Now(),
		From:      before.lastEditorAtWork(),
		Begun:     before.begunTasks(),
		NotLoaded: b.findNotLoaded(ctx, before, p),
	}

	err := b.replaceEditor(ctx, a, p, func(r *record) {
		r.Role = p.role.Name
		r.CustomCommand = false
		r.Limit = limit{}
		r.Handover = next
		change(r)
	})
	if err != nil && a.record().Handover.At.Equal(next.At) {
		return b.undoHandover(ctx, a, before, process.Live(), err)
	}
	if err != nil {
		return err
	}

	a.command = rememberedCommand{}
	detail := strings.TrimSpace(fmt.Sprintf("from %s to %s %s", before.Role, p.role.Name, cause))
	if err := a.reportIncident(ctx, "agent.handover", detail, ""); err != nil {
		p.warn("The audit trail lacks this handover: %v.", err)
	}
	return nil
}

// undoHandover gives an agent its role back after a handover has failed with cause, and starts its
// command again if that was running. It returns cause, with what has become of the agent.
func (b *backend) undoHandover(ctx context.Context, a *agent, before record, wasLive bool, cause error) error {
	restore := func(r *record) {
		r.Role = before.Role
		r.Prompt = before.Prompt
		r.Tools = before.Tools
		r.Editor = before.Editor
		r.CustomCommand = before.CustomCommand
		r.Limit = before.Limit
		r.Conversation = before.Conversation
		r.Handover = before.Handover
		r.StoppedAt = time.Now() // Its task is not to fail with a command that never had it.
	}
	if err := errors.Join(a.stopProcesses(ctx), a.update(ctx, restore)); err != nil {
		return errors.Join(cause, err)
	}
	if wasLive && b.startAgain(ctx, a) == nil {
		return fmt.Errorf("%w\n%s goes on in the role %q", cause, before.Name, before.Role)
	}
	return fmt.Errorf("%w\n%s keeps the role %q and its work; see `coord fleet restart %[2]s`", cause, before.Name, before.Role)
}

// startAgain launches the command that a stopped agent's record names.
func (b *backend) startAgain(ctx context.Context, a *agent) error {
	p, err := b.planRestart(ctx, a, a.command.argv)
	if err != nil {
		return err
	}
	return b.relaunch(ctx, a, &p, func(*record) {})
}

// lastEditorAtWork returns the name of the agent's editor or, if that has done nothing since a
// handover, of the one before.
func (r record) lastEditorAtWork() string {
	if r.runsEditor() && !r.Handover.At.IsZero() && !r.Handover.HasWorked {
		return r.Handover.From
	}
	return r.Editor
}

// begunTasks returns the ids of the tasks that the agent holds, or has been handed.
func (r record) begunTasks() []string {
	var ids []string
	if r.Turn.Claimed {
		ids = append(ids, r.Turn.TaskID)
	}
	for _, aside := range r.SetAside {
		ids = append(ids, aside.ID)
	}
	return ids
}

// editorTitle returns "" for a name that is no editor's.
func editorTitle(name string) string {
	e, err := editors.ByName(name)
	if err != nil {
		return ""
	}
	return e.Title
}
