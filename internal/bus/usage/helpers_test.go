package usage_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/bus/identity"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

const hour = 3_600_000

// A fixture is a bus with shorthands for its usage.
type fixture struct {
	*bustest.Bus
	coordv1.DRPCUsageServiceClient

	t *testing.T
}

func newFixture(t *testing.T, b *bustest.Bus) *fixture {
	return &fixture{Bus: b, DRPCUsageServiceClient: coordv1.NewDRPCUsageServiceClient(b), t: t}
}

func onBothEngines(t *testing.T, test func(*testing.T, *fixture)) {
	t.Parallel()
	bustest.Each(t, func(t *testing.T, b *bustest.Bus) { test(t, newFixture(t, b)) })
}

// join registers an agent, and returns its id.
func (f *fixture) join(name string) (id string) {
	f.Join(name, "")
	bustest.Must(0, f.Store.Read(f.t.Context(), func(q store.Querier) error {
		agent, err := identity.Require(q, name)
		if err == nil {
			id = agent.ID
		}
		return err
	}))
	return id
}

// response returns a record with only input tokens.
func response(id, agentID string, at, input int64) *coordv1.UsageRecord {
	return &coordv1.UsageRecord{Id: id, AgentId: agentID, Editor: "ed", Model: "m", At: at, Input: input}
}

func (f *fixture) report(records ...*coordv1.UsageRecord) {
	bustest.Must(f.ReportUsage(f.t.Context(), &coordv1.ReportUsageRequest{Records: records}))
}

func (f *fixture) reportGap(id, agentID, reason string) {
	gap := &coordv1.UsageGap{Id: id, AgentId: agentID, Editor: "ed", Reason: reason}
	bustest.Must(f.ReportUsage(f.t.Context(), &coordv1.ReportUsageRequest{Gaps: []*coordv1.UsageGap{gap}}))
}

// get returns the rows and then the warnings, with "; " between them. A row has its counts from the
// first to the last that is not 0, and its cost if there is one.
func (f *fixture) get(req *coordv1.GetUsageRequest) string {
	resp := bustest.Must(f.GetUsage(f.t.Context(), req))
	var lines []string
	for _, row := range resp.GetRows() {
		line := fmt.Sprintf("%s %d/%d/%d/%d", row.GetKey(), row.GetInput(), row.GetOutput(), row.GetCacheRead(), row.GetCacheWrite())
		for range 3 {
			line = strings.TrimSuffix(line, "/0")
		}
		if row.CostUsd != nil {
			line += fmt.Sprintf(" $%v", row.GetCostUsd())
		}
		lines = append(lines, line)
	}
	return strings.Join(append(lines, resp.GetWarnings()...), "; ")
}

func (f *fixture) by(what string) string { return f.get(&coordv1.GetUsageRequest{By: what}) }
