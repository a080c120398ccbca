package history

// This file builds the responses of the ContextService that a daemon and a hub give alike.

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/context/diff"
	"github.com/agentcoord/coord/internal/context/loadrules"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/names"
	"github.com/agentcoord/coord/internal/text/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Diff compares two snapshots. Unless brief is set, the changes have patches of the
// stored content.
func (h *History) Diff(
	ctx context.Context, from, to *coordv1.Snapshot, opts diff.Options, brief bool,
) (*coordv1.DiffSnapshotsResponse, error) {
	resp := &coordv1.DiffSnapshotsResponse{From: snapshot.WithoutResources(from), To: snapshot.WithoutResources(to)}
	if from == to {
		return resp, nil
	}

	var firstErr error
	if !brief {
		opts.Blob = func(hash string) ([]byte, bool) {
			content, ok, err := h.Blob(ctx, hash)
			if firstErr == nil {
				firstErr = err
			}
			return content, ok
		}
	}
	changes := diff.Between(from.Resources, to.Resources, opts)
	resp.Summary = diff.Summary(changes)
	resp.Changes = snapshot.FitInMessage(changes)
	resp.Omitted = int32(len(changes) - len(resp.Changes))
	return resp, firstErr
}

// View returns what one start of an editor loads of a snapshot.
func View(snap *coordv1.Snapshot, start loadrules.Start) *coordv1.GetClientViewResponse {
	loads := start.View(snap.Resources)
	resp := &coordv1.GetClientViewResponse{
		Client:        start.Editor.Name,
		AggregateHash: snap.AggregateHash,
		Resources:     snapshot.FitInMessage(loads),
	}
	resp.Omitted = int32(len(loads) - len(resp.Resources))
	for _, load := range loads {
		resp.Tokens += load.Tokens
	}
	return resp
}

// Content returns one resource of snap with its text, or with the reason why that is
// withheld. Name is what the user asked for, and source is the same read as a path.
func (h *History) Content(
	ctx context.Context, snap *coordv1.Snapshot, name, source string,
) (*coordv1.GetContentResponse, error) {
	r, file, err := findResource(snap.Resources, name, source)
	if err != nil {
		return nil, err
	}
	if incoming := r.GetIncoming(); incoming != nil {
		if incoming.GetAfter() == nil {
			withheld := "it has been removed on " + incoming.GetBranch()
			return &coordv1.GetContentResponse{Resource: r, Withheld: withheld}, nil
		}
		r = incoming.GetAfter()
	}
	if file == nil {
		file = snapshot.SkillEntry(r) // It stays nil unless r is a skill.
	}
	hash := r.ContentHash
	if file != nil {
		hash = file.ContentHash
	}

	resp := &coordv1.GetContentResponse{Resource: r}
	switch {
	case r.Kind == snapshot.MCPConfig:
		resp.Withheld = "an MCP config may hold secrets, so it is hashed but never stored or shown; see `coord servers`"
	case r.Kind == snapshot.MCPServer && hash != "" && r.Status != snapshot.Oversize:
		resp.Text = toolsText(r.Tools)
	case file.GetWithheld():
		resp.Withheld = "it is large, binary or may hold secrets, so it is hashed but not stored"
	case !slices.Contains(snapshot.BlobHashes(r), hash):
		resp.Withheld = cmp.Or(r.Error, "it has no content yet")
	default:
		resp.Text, resp.Withheld, err = h.readText(ctx, hash)
	}
	return resp, err
}

// readText returns a blob as text, or the reason why there is none.
func (h *History) readText(ctx context.Context, hash string) (text, withheld string, _ error) {
	content, stored, err := h.Blob(ctx, hash)
	if err != nil {
		return "", "", err
	}
	// The resource's own warning tells the reader if bytes are replaced.
	decoded, decodeErr := textfile.DecodeLossy(content)
	if !stored || decodeErr != nil {
		withheld = "its text was not kept"
	}
	return decoded.Content, withheld, nil
}

// toolsText returns a JSON list with one tool on each line.
func toolsText(tools []*coordv1.Tool) string {
	lines := make([]string, len(tools))
	for i, t := range tools {
		lines[i] = t.Definition.Text
	}
	return "[\n" + strings.Join(lines, ",\n") + "\n]\n"
}

// findResource looks a resource up by its id, then by its source, then by its name, and
// last by the path of one of its files. Only in the last case does it return a file.
func findResource(all []*coordv1.Resource, name, source string) (*coordv1.Resource, *coordv1.SkillFile, error) {
	matchers := []func(*coordv1.Resource) bool{
		func(r *coordv1.Resource) bool { return r.Id == name },
		func(r *coordv1.Resource) bool { return r.Source == source },
		func(r *coordv1.Resource) bool { return r.Name == name && name != "" },
	}
	for _, matches := range matchers {
		var found []*coordv1.Resource
		for _, r := range all {
			if matches(r) {
				found = append(found, r)
			}
		}
		if len(found) == 1 {
			return found[0], nil, nil
		}
		if len(found) > 1 {
			return nil, nil, errcode.Invalid.Errorf("%q names %d resources; give an id, such as %s or %s",
				name, len(found), found[0].Id, found[1].Id)
		}
	}

	var knownNames []string
	for _, r := range all {
		for _, file := range r.Files {
			if path.Join(r.Source, file.Path) == source {
				return r, file, nil
			}
		}
		knownNames = append(knownNames, r.Source, r.Id)
	}
	advice := cmp.Or(names.DidYouMean(name, knownNames), "; `coord context` lists them")
	return nil, nil, errcode.NotFound.Errorf("no resource %q in the context%s", name, advice)
}
