package git

// This file makes a change of refs outlast a power cut.
//
// By default git syncs no loose object and no ref, and no setting makes it sync a folder. An agent's
// own commits were made in that way too. So the objects are synced here before a ref leads to them.

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/host/durable"
)

// syncedByGit has git sync these files before it renames them, so that none is left empty.
const syncedByGit = "core.fsync=reference,index"

// folders are the places of a repository's objects and refs.
type folders struct {
	objects string
	common  string // the git folder that all worktrees share
	own     string // that of one worktree, which has its HEAD
}

// SyncObjects puts on disk the objects that commit has and since lacks.
func (r Runner) SyncObjects(ctx context.Context, commit, since string) error {
	_, err := r.syncObjectsOf(ctx, []RefUpdate{{ID: commit, Since: since}})
	return err
}

// syncObjectsOf puts on disk the objects that the updates bring. Git syncs those in a pack itself.
func (r Runner) syncObjectsOf(ctx context.Context, updates []RefUpdate) (folders, error) {
	var in folders
	var ids []string
	var group errgroup.Group
	group.Go(func() (err error) {
		in, err = r.findFolders(ctx)
		return err
	})
	group.Go(func() (err error) {
		ids, err = r.listNewObjects(ctx, updates)
		return err
	})
	if err := group.Wait(); err != nil {
		return folders{}, err
	}

	var files []string
	for _, id := range ids {
		files = append(files, filepath.Join(id[:2], id[2:]))
	}
	return in, durable.SyncBelow(in.objects, files...)
}

func (r Runner) findFolders(ctx context.Context) (folders, error) {
	lines, err := r.Lines(ctx, "rev-parse", "--git-path", "objects", "--git-common-dir", "--git-dir")
	if err != nil {
		return folders{}, err
	}
	if len(lines) != 3 {
		return folders{}, fmt.Errorf("the path of the repository at %q has a line break, which git cannot report", r.dir)
	}
	for i, line := range lines {
		if !filepath.IsAbs(line) {
			lines[i] = filepath.Join(r.dir, line)
		}
	}
	return folders{objects: lines[0], common: lines[1], own: lines[2]}, nil
}

// listNewObjects returns what the updates add to their Since, else to their OldID, else to the branches.
func (r Runner) listNewObjects(ctx context.Context, updates []RefUpdate) ([]string, error) {
	flags := []string{"--objects", "--no-object-names", "--ignore-missing", "--missing=allow-any"}
	known := collect(updates, func(u RefUpdate) string { return u.Since })
	if len(known) == 0 {
		known = collect(updates, func(u RefUpdate) string { return u.OldID })
	}
	if len(known) == 0 {
		flags = append(flags, "--not", "--branches", "--not")
	}
	return r.RevList(ctx, collect(updates, func(u RefUpdate) string { return u.ID }), known, flags...)
}

// collect returns one field of each update that has it.
func collect(updates []RefUpdate, field func(RefUpdate) string) []string {
	var values []string
	for _, u := range updates {
		if value := field(u); value != "" {
			values = append(values, value)
		}
	}
	return values
}

// syncRefs puts on disk the names of refs that git has just renamed into place.
func (in folders) syncRefs(updates []RefUpdate) error {
	names := collect(updates, func(u RefUpdate) string { return u.Name })
	if slices.Contains(names, "HEAD") {
		head, _ := os.ReadFile(filepath.Join(in.own, "HEAD")) // Without it, HEAD names no branch.
		if branch, isSymbolic := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: "); isSymbolic {
			names = append(names, branch)
		}
		if err := durable.Sync(in.own); err != nil {
			return err
		}
	}
	return durable.SyncBelow(in.common, append(names, "reftable")...)
}

// syncCheckouts puts on disk the files that have followed a branch, and the name of each index.
func (r Runner) syncCheckouts(ctx context.Context, checkouts []Runner, branch RefUpdate) error {
	if len(checkouts) == 0 {
		return nil
	}
	changes, err := r.DiffTrees(ctx, branch.OldID, branch.ID)
	if err != nil {
		return err
	}
	var files []string
	for _, c := range changes {
		files = append(files, c.Path)
	}

	for _, checkout := range checkouts {
		if err := durable.SyncBelow(checkout.dir, files...); err != nil {
			return err
		}
		if err := durable.Sync(checkout.gitDir); err != nil {
			return err
		}
	}
	return nil
}
