package local

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/fleet/worktree"
	"github.com/agentcoord/coord/internal/host/trust"
	"github.com/agentcoord/coord/internal/host/workspace"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// worktrees returns the manager of the agents' worktrees. Its folders hold work, so they are
// outside the workspace's state folder, which a person can drop.
func (b *backend) worktrees() *worktree.Manager {
	ws := b.opts.Workspace
	repositories, _ := ws.Repositories()
	return &worktree.Manager{
		Env:          b.neutralEnv(),
		Root:         filepath.Join(ws.Home, "worktrees", ws.Name),
		Kept:         filepath.Join(ws.Home, "kept", ws.Name),
		Repositories: repositories,
		Lock:         &b.sharedFilesMu,
	}
}

// makeWorktree gives a new agent a worktree that is ready to work in. What that lacks is a warning.
func (b *backend) makeWorktree(ctx context.Context, a *agent, p *plan, req *coordv1.CreateFleetAgentRequest) error {
	recordTree := func(tree worktree.Tree) error {
		return a.update(ctx, func(r *record) {
			r.Tree = tree
			r.Subfolder = subfolderOf(p.checkout, req.GetDirectory())
		})
	}
	warnings, err := b.worktrees().AddFrom(ctx, p.checkout, req.GetFrom(), agentKey(req.GetName()), recordTree)
	if err != nil {
		return err
	}
	lacks := worktree.Prepare(ctx, b.neutralEnv(), workspace.MainCheckout(p.checkout), a.record().Tree.Path)
	p.warnings = slices.Concat(p.warnings, warnings, lacks)
	return b.reservePorts(ctx, a, p)
}

// reservePorts gives an agent ports of its own, unless it has some.
func (b *backend) reservePorts(ctx context.Context, a *agent, p *plan) error {
	port, err := worktree.PortsIn(b.opts.Workspace.Home).Reserve(ctx, a.record().Tree.Path)
	if err != nil {
		p.warn("It has no ports of its own, so COORD_PORT is not set: %v.", err)
	}
	return a.update(ctx, func(r *record) { r.Port = port })
}

func (b *backend) releasePorts(r record) {
	_ = worktree.PortsIn(b.opts.Workspace.Home).Release(r.Tree.Path) // They are free anyway once the worktree is gone.
}

// subfolderOf returns where dir is in a checkout, or "" for its top and for a folder outside it.
func subfolderOf(checkout, dir string) string {
	subfolder, inside := workspace.RelativeFile(checkout, checkout, dir)
	if !inside || subfolder == "." || workspace.GitDirOf(checkout) == "" {
		return ""
	}
	return subfolder
}

// startFolder returns where the agent's command starts: in the subfolder that its creator was in, if it can.
func (b *backend) startFolder(r record, p *plan) string {
	top := r.Tree.Path
	dir := filepath.Join(top, r.Subfolder)
	_, inside := workspace.RelativeFile(top, top, dir) // It may be a link.
	switch info, err := os.Stat(dir); {
	case r.Subfolder == "":
	case err != nil || !info.IsDir() || !inside:
		p.warn("It starts at the top of its worktree, which has no folder %s.", r.Subfolder)
	case !p.isCustom && (b.namesFile(p.role.Command, top, top) || b.namesFile(p.role.Command, top, dir)):
		// From another folder, the command would miss its file, or run one that nobody has trusted.
		p.warn("It starts at the top of its worktree and not in %s, since its role's command names a file from there.",
			r.Subfolder)
	default:
		return dir
	}
	return top
}

// namesFile reports whether a command that runs in dir would use a file of the worktree at top.
func (b *backend) namesFile(command []string, top, dir string) bool {
	if len(command) == 0 {
		return false
	}
	// Trust knows the files that a program implies, such as a Makefile, but leaves out those with mere data.
	scripts := b.opts.Trust.Fingerprint(trust.Subject{Checkout: top, Dir: dir, Argv: command}).Scripts()
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n=\"'", r) }
	words := strings.FieldsFunc(strings.Join(command[1:], " "), isSeparator)
	return slices.ContainsFunc(scripts, func(name string) bool { return isFile(filepath.Join(top, name)) }) ||
		slices.ContainsFunc(words, func(word string) bool { return isFile(filepath.Join(dir, word)) })
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
