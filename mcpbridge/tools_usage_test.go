package mcpbridge

import (
	"testing"
	"time"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func TestALeadSeesWhatWasUsed(t *testing.T) {
	m := newMachine(t)
	report := &coordv1.ReportUsageRequest{Records: []*coordv1.UsageRecord{
		{Id: "old", Model: "big", At: time.Now().Add(-72 * time.Hour).UnixMilli(), Input: 100},
		{Id: "new", Model: "small", At: time.Now().UnixMilli(), Output: 7, CostUsd: new(0.5)},
	}}
	if _, err := coordv1.NewDRPCUsageServiceClient(m.dial()).ReportUsage(t.Context(), report); err != nil {
		t.Fatal(err)
	}

	lead := connect(t, m.dial(), Options{Bound: "lead", Sets: Fleet})
	lead.call("show_usage", `{}`, `"total":{"input":100,"output":7,"cache_read":0,"cache_write":0}`)
	const recent = `"rows":[{"key":"small","input":0,"output":7,"cache_read":0,"cache_write":0,"cost_usd":0.5}]`
	for _, since := range []string{"2d", "yesterday", time.Now().Add(-time.Hour).Format(time.RFC3339)} {
		lead.call("show_usage", `{"by":"model","since":"`+since+`"}`, recent)
	}
	lead.fails("show_usage", `{"since":"last night"}`, "such as 90d or 12h")
}
