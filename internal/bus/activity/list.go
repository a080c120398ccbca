package activity

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

const (
	defaultLimit = 50
	maxLimit     = 500
)

// fromMatching ends a query for the entries of an agent with the name $2 or the id $3,
// whose kind is among the words of $4, that are no older than $5, and whose id is under $6.
// An empty $2 or $4 matches all.
const fromMatching = `FROM local_activity WHERE ws = $1
	AND ($2 = '' OR agent = $2 OR agent_id = $3)
	AND ($4 = '' OR $4 LIKE '%' || kind || '%')
	AND ts >= $5 AND id < $6 `

// ListActivity implements [coordv1.DRPCActivityServiceServer]. It lists the newest entries
// first, and includes all that were added before the call.
func (l *Log) ListActivity(ctx context.Context, req *coordv1.ListActivityRequest) (*coordv1.ListActivityResponse, error) {
	limit := cmp.Or(req.GetLimit(), defaultLimit)
	if limit < 0 || limit > maxLimit || req.GetOffset() < 0 {
		return nil, errcode.Invalid.Errorf("the limit must be from 1 to %d, and the offset not negative", maxLimit)
	}
	// A flush that was canceled would lose its entries.
	if err := l.flush(context.WithoutCancel(ctx)); err != nil {
		return nil, err
	}

	agentID := l.lookUpAgentID(ctx, req.GetAgent())
	beforeID := cmp.Or(req.GetBeforeId(), math.MaxInt64)
	args := []any{req.GetAgent(), agentID, strings.Join(req.GetKinds(), " "), req.GetSince(), beforeID}
	resp := &coordv1.ListActivityResponse{}
	err := l.ws.Read(ctx, func(q store.Querier) (err error) {
		resp.Total, err = store.Value[int64](q.Row(`SELECT COUNT(*) `+fromMatching, args...))
		if err != nil {
			return err
		}
		pageArgs := slices.Concat(args, []any{limit, req.GetOffset()})
		rows := q.Query(`SELECT `+columns+` `+fromMatching+`ORDER BY id DESC LIMIT $7 OFFSET $8`, pageArgs...)
		resp.Entries, err = store.Collect(rows, scanEntry)
		return err
	})
	return resp, err
}

// lookUpAgentID returns the id of the agent with that name, which also finds its entries
// from before a rename. It returns "" if there is no such agent or the hub is
// unreachable, and the name alone then has to do.
func (l *Log) lookUpAgentID(ctx context.Context, name string) string {
	if name == "" {
		return ""
	}
	roster, err := coordv1.NewDRPCAgentServiceClient(l.authority).ListAgents(ctx, &coordv1.ListAgentsRequest{})
	if err != nil {
		return ""
	}
	for _, a := range roster.GetAgents() {
		if names.Fold(a.GetName()) == names.Fold(name) {
			return a.GetId()
		}
	}
	return ""
}
