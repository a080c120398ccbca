package web

import (
	"encoding/json"

	"github.com/agentcoord/coord/internal/ui/diffview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// serveDiff takes the request of WorkService.DiffWork, and answers with a [diffview.Diff].
func serveDiff(v *request) error {
	if _, err := v.authorize(fullName("WorkService.DiffWork")); err != nil {
		return err
	}
	req := &coordv1.DiffWorkRequest{}
	if _, err := v.decode(req); err != nil {
		return err
	}
	diff, err := diffview.Load(v.r.Context(), coordv1.NewDRPCWorkServiceClient(v.Conn), req)
	if err != nil {
		return err
	}
	return json.NewEncoder(v.w).Encode(diff)
}
