// Package usage owns the counts of the tokens that agents have used.
//
// Each response of a model is one row, under a digest of its id. It therefore counts once, in
// however many transcripts, machines and backups it is found. Queries read sums by the hour, and
// single responses only for the hour that they start in.
//
// Rows name an account, which is the id that their agent had at the time. Two agents thus become
// one without a change to their history.
package usage

import (
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// Service implements UsageService.
type Service struct {
	ws *store.Workspace
}

var _ coordv1.DRPCUsageServiceServer = (*Service)(nil)

// New returns the service of ws.
func New(ws *store.Workspace, agents *identity.Registry) *Service {
	agents.Observe(identity.Observer{Merged: mergeAccounts})
	return &Service{ws: ws}
}

// indexed returns the SQL for a table that is to be read through an index. SQLite has no
// statistics here, and would rather read all of the workspace's rows by their key.
func indexed(q store.Querier, table, index string) string {
	if q.Dialect() == store.SQLite {
		return table + ` INDEXED BY ` + index
	}
	return table
}
