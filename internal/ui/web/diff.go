package web

import (
	"encoding/json"
	"slices"

	"github.com/agentcoord/coord/internal/ui/diffview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// serveDiff answers with the [diffview.Diff] of the query's task. With a path, and for a renamed
// file its old_path, it keeps to that file.
func serveDiff(v *request) error {
	if _, err := v.authorize(fullName("WorkService.DiffWork")); err != nil {
		return err
	}
	query := v.r.URL.Query()
	paths := []string{query.Get("path"), query.Get("old_path")}
	diff, err := diffview.Load(v.r.Context(), coordv1.NewDRPCWorkServiceClient(v.Conn), &coordv1.DiffWorkRequest{
		TaskId:  query.Get("task"),
		Paths:   slices.DeleteFunc(paths, func(path string) bool { return path == "" }),
		Environ: v.Environ,
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(v.w).Encode(diff)
}
