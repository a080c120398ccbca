// Package lockfile owns coord.lock, which pins the context that comes with a
// checkout. It works straight from the files, with no daemon and no store.
package lockfile

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/agentcoord/coord/agentcontext/internal/scan"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/host/git"
	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Name is the lock's file name, at the root of a checkout.
const Name = "coord.lock"

const (
	// formatVersion is the newest version of the file that this coord reads, and the one it writes.
	formatVersion = 1
	maxLockSize   = 64 << 20
	// repinHint ends the errors about a lock that cannot be used.
	repinHint = "run `coord context pin` to write it again"
)

// lockJSON is the content of the file.
type lockJSON struct {
	Version       int            `json:"version"`
	WorkspaceHash string         `json:"workspace_hash"`
	Resources     []resourceJSON `json:"resources"`
}

type resourceJSON struct {
	ID          string `json:"id"`
	Status      string `json:"status"`
	ContentHash string `json:"content_hash"`
	// Files are the hashes of a skill's files, by path.
	Files map[string]string `json:"files,omitempty"`
}

// Pin writes the checkout's lock, and returns what it pinned.
func Pin(ctx context.Context, repo git.Repo) (*coordv1.Snapshot, error) {
	current, _, err := scanRepo(ctx, repo)
	if err != nil {
		return nil, err
	}
	text, err := render(current)
	if err != nil {
		return nil, err
	}
	if err := durable.WriteFile(filepath.Join(repo.Root, Name), text, 0o644); err != nil {
		return nil, fmt.Errorf("write %s: %w", Name, err)
	}
	return current, nil
}

func render(snap *coordv1.Snapshot) ([]byte, error) {
	l := lockJSON{Version: formatVersion, WorkspaceHash: snap.WorkspaceHash, Resources: []resourceJSON{}}
	for _, r := range snap.Resources {
		pinned := resourceJSON{ID: r.Id, Status: r.Status, ContentHash: r.ContentHash, Files: map[string]string{}}
		for _, f := range r.Files {
			pinned.Files[f.Path] = f.ContentHash
		}
		l.Resources = append(l.Resources, pinned)
	}
	text, err := json.MarshalIndent(l, "", "  ")
	return append(text, '\n'), err
}

// scanRepo returns a snapshot of the rows that a lock pins, and the scan that found them.
func scanRepo(ctx context.Context, repo git.Repo) (*coordv1.Snapshot, *scan.Result, error) {
	result, err := scan.Scan(ctx, scan.Request{Checkout: repo.Root, Home: repo.Home})
	if err != nil {
		return nil, nil, err
	}
	snap := snapshot.New(snapshot.Portable(result.Rows))
	snap.Error = strings.Join(result.Warnings, "; ")
	return snap, result, nil
}

func read(file string) (*coordv1.Snapshot, error) {
	text, err := textfile.Read(file, maxLockSize)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errcode.NotFound.Errorf("there is no %s; run `coord context pin` and commit it", file)
	}
	if err != nil {
		return nil, err
	}
	return parse(text)
}

// parse returns the snapshot that a lock pins, after checking it against its own hash.
func parse(text string) (*coordv1.Snapshot, error) {
	var l lockJSON
	if err := json.Unmarshal([]byte(text), &l); err != nil {
		if bad, ok := errors.AsType[*json.SyntaxError](err); ok {
			before := text[:max(bad.Offset-1, 0)]
			err = fmt.Errorf("line %d: %w", 1+strings.Count(before, "\n"), err)
		}
		return nil, errcode.Invalid.Errorf("%s is damaged (%w); %s", Name, err, repinHint)
	}
	if l.Version > formatVersion {
		return nil, errcode.Unsupported.Errorf("%s was written by a newer coord (format %d); upgrade this one", Name, l.Version)
	}

	var rows []*coordv1.Resource
	for _, pinned := range l.Resources {
		r := &coordv1.Resource{Id: pinned.ID, Status: pinned.Status, ContentHash: pinned.ContentHash, Portable: true}
		r.Kind, r.Source, _ = strings.Cut(pinned.ID, ":")
		for name, hash := range pinned.Files {
			r.Files = append(r.Files, &coordv1.SkillFile{Path: name, ContentHash: hash})
		}
		rows = append(rows, r)
	}
	snap := snapshot.New(rows)
	if snap.WorkspaceHash != l.WorkspaceHash {
		return nil, errcode.Invalid.Errorf(
			"the workspace_hash in %s is not that of its resources, as after a merge; %s", Name, repinHint)
	}
	return snap, nil
}
