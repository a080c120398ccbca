package link

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/git"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// sharing is the person's choice of which private context goes to the hub.
type sharing struct {
	// home shares what lies outside the checkouts, such as files in the home folder.
	home bool
	// ignored shares what git ignores inside the checkouts.
	ignored bool
	// gitEnv holds the variables by which git finds the person's own ignore rules, one
	// NAME=VALUE a line. It is stored because another program may start the daemon later.
	gitEnv string
}

func sharingOf(req *coordv1.LinkRequest) sharing {
	return sharing{
		home:    req.GetShareHome(),
		ignored: req.GetShareIgnored(),
		gitEnv:  strings.Join(git.ConfigEnv(req.GetGitEnv()), "\n"),
	}
}

// filter strips snap of all that may not leave the machine, and returns it. The
// aggregate hash still covers everything, so that it is the one that agents know.
func (s sharing) filter(ctx context.Context, root string, snap *coordv1.Snapshot) (*coordv1.Snapshot, error) {
	if s.home && s.ignored {
		return snap, nil
	}
	private, err := s.privateItems(ctx, root, inventory(snap))
	if err != nil {
		return nil, err
	}
	isPrivate := func(id string) bool { return private[item{id: id}] }

	var shared []*coordv1.Resource
	for _, r := range snap.GetResources() {
		if isPrivate(r.GetId()) || isPrivateServer(r, isPrivate) {
			continue
		}
		r.Imports = slices.DeleteFunc(r.Imports, isPrivate)
		r.Configs = slices.DeleteFunc(r.Configs, isPrivate)
		r.Files = slices.DeleteFunc(r.Files, func(f *coordv1.SkillFile) bool {
			return private[item{id: r.GetId(), file: f.GetPath()}]
		})
		if !s.home {
			dropHomePaths(r, root)
		}
		shared = append(shared, r)
	}
	snap.Resources = shared
	if err := s.filterUses(ctx, root, shared, isPrivate); err != nil {
		return nil, err
	}

	// The hub checks this hash against the resources. It differs from the scan's only
	// where the person has an ignore rule that the scan did not see.
	snap.WorkspaceHash = snapshot.New(shared).GetWorkspaceHash()
	// These two texts can name any file, private or not.
	snap.Error = ""
	snap.Summary = ""
	return snap, nil
}

// isPrivateServer reports whether r is an MCP server that only private configs
// declare, or whose name or error gives away the path of such a config.
func isPrivateServer(r *coordv1.Resource, isPrivate func(id string) bool) bool {
	if r.GetKind() != snapshot.MCPServer {
		return false
	}
	declaredInPublic := false
	for _, config := range r.GetConfigs() {
		_, source, _ := strings.Cut(config, ":")
		switch {
		case !isPrivate(config):
			declaredInPublic = true
		case strings.Contains(r.GetName(), source), strings.Contains(r.GetError(), source):
			return true
		}
	}
	return !declaredInPublic
}

// dropHomePaths clears the fields through which a resource of the checkout can name
// a path outside it.
func dropHomePaths(r *coordv1.Resource, root string) {
	if rel, err := filepath.Rel(root, r.GetSourcePath()); err != nil || !filepath.IsLocal(rel) {
		r.SourcePath = ""
	}
	// If a file's status is OK, its error is only a warning. One such warning says
	// that it imports a file in the home folder, and so shows that this file exists.
	if r.GetStatus() == snapshot.OK && (r.GetKind() == snapshot.MCPConfig || r.GetKind() == snapshot.Instructions) {
		r.Error = ""
	}
}

// inventory names a snapshot's resources and their files, as a hub would list them.
func inventory(snap *coordv1.Snapshot) []*coordv1.Upload {
	var all []*coordv1.Upload
	for _, r := range snap.GetResources() {
		all = append(all, &coordv1.Upload{Id: r.GetId(), Portable: r.GetPortable()})
		for _, f := range r.GetFiles() {
			all = append(all, &coordv1.Upload{Id: r.GetId(), File: f.GetPath(), Portable: r.GetPortable()})
		}
	}
	return all
}
