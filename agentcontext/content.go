package agentcontext

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/names"
	"github.com/agentcoord/coord/internal/snapshot"
	"github.com/agentcoord/coord/internal/textfile"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (s *Service) GetContent(ctx context.Context, req *coordv1.GetContentRequest) (*coordv1.GetContentResponse, error) {
	v, err := s.open(ctx, req.Checkout, false)
	if err != nil {
		return nil, err
	}
	snap, err := v.at(ctx, req.Ref)
	if err != nil {
		return nil, err
	}
	r, file, err := find(snap.Resources, req.Id, v.sourceOf(req.Id))
	if err != nil {
		return nil, err
	}
	resp, hash := &coordv1.GetContentResponse{Resource: r}, r.ContentHash
	if file = cmp.Or(file, snapshot.SkillEntry(r)); file != nil {
		hash = file.ContentHash
	}
	switch {
	case r.Kind == snapshot.MCPConfig:
		resp.Withheld = "an MCP config may hold secrets, so it is hashed but never stored or shown; see `coord servers`"
	case r.Kind == snapshot.MCPServer && hash != "" && r.Status != snapshot.Oversize:
		resp.Text = toolsText(r.Tools)
	case file.GetWithheld():
		resp.Withheld = "it is large, binary or may hold secrets, so it is hashed but not stored"
	case !slices.Contains(snapshot.Blobs(r), hash):
		resp.Withheld = cmp.Or(r.Error, "it has no content yet")
	default:
		resp.Text, resp.Withheld, err = s.text(ctx, hash)
	}
	return resp, err
}

func (s *Service) text(ctx context.Context, hash string) (text, withheld string, err error) {
	content, ok, err := s.history.Blob(ctx, hash)
	text, _, notText := textfile.Decode(content)
	if !ok || notText != nil {
		withheld = "its text was not kept"
	}
	return text, withheld, err
}

// toolsText is a JSON list with a tool on each line.
func toolsText(tools []*coordv1.Tool) string {
	lines := make([]string, len(tools))
	for i, t := range tools {
		lines[i] = t.Definition.Text
	}
	return "[\n" + strings.Join(lines, ",\n") + "\n]\n"
}

func (s *Service) GetBlobs(ctx context.Context, req *coordv1.GetBlobsRequest) (*coordv1.GetBlobsResponse, error) {
	resp, size := &coordv1.GetBlobsResponse{}, 0
	for _, hash := range req.Hashes {
		content, _, err := s.history.Blob(ctx, hash)
		if err != nil {
			return nil, err
		}
		if size += len(content) + len(hash); size > snapshot.MessageBudget {
			break
		}
		resp.Blobs = append(resp.Blobs, content)
	}
	return resp, nil
}

// sourceOf returns the source that a row for the path would have.
func (v view) sourceOf(name string) string {
	name = filepath.Clean(v.service.expandHome(name))
	if rel, ok := strings.CutPrefix(name, v.root+"/"); ok {
		return rel
	}
	return name
}

// find looks a resource up by its id, else its source, else its name, else the
// path of a file in it.
func find(rows []*coordv1.Resource, name, source string) (*coordv1.Resource, *coordv1.SkillFile, error) {
	for _, matches := range []func(*coordv1.Resource) bool{
		func(r *coordv1.Resource) bool { return r.Id == name },
		func(r *coordv1.Resource) bool { return r.Source == source },
		func(r *coordv1.Resource) bool { return r.Name == name && name != "" },
	} {
		found := slices.DeleteFunc(slices.Clone(rows), func(r *coordv1.Resource) bool { return !matches(r) })
		if len(found) == 1 {
			return found[0], nil, nil
		}
		if len(found) > 1 {
			return nil, nil, errcode.Invalid.Errorf("%q names %d resources; give an id, such as %s or %s", name, len(found), found[0].Id, found[1].Id)
		}
	}
	var known []string
	for _, r := range rows {
		known = append(known, r.Source, r.Id)
		if i := slices.IndexFunc(r.Files, func(f *coordv1.SkillFile) bool { return path.Join(r.Source, f.Path) == source }); i >= 0 {
			return r, r.Files[i], nil
		}
	}
	return nil, nil, errcode.NotFound.Errorf("no resource %q in the context%s", name, cmp.Or(names.Hint(name, known), "; `coord context` lists them"))
}
