package merge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/bus/backup"
	"github.com/agentcoord/coord/internal/bus/bustest"
	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/jobs"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (b bus) reportUsage(req *coordv1.ReportUsageRequest) {
	bustest.Must(coordv1.NewDRPCUsageServiceClient(b).ReportUsage(b.t.Context(), req))
}

// use reports that an agent's responses have each used so many tokens.
func (b bus) use(agent string, tokens int64, responseIDs ...string) {
	agentID := b.queryColumn(`SELECT id FROM agents WHERE ws = $1 AND name = $2`, agent)
	req := &coordv1.ReportUsageRequest{}
	for _, id := range responseIDs {
		req.Records = append(req.Records, &coordv1.UsageRecord{Id: id, AgentId: agentID, Input: tokens})
	}
	b.reportUsage(req)
}

// usage returns each agent's tokens, and how many warnings there are.
func (b bus) usage() string {
	resp := bustest.Must(coordv1.NewDRPCUsageServiceClient(b).GetUsage(b.t.Context(), &coordv1.GetUsageRequest{}))
	var text strings.Builder
	for _, row := range resp.GetRows() {
		fmt.Fprint(&text, row.GetKey(), " ", row.GetInput(), ", ")
	}
	return fmt.Sprint(text.String(), len(resp.GetWarnings()), " warnings")
}

func TestAResponseCountsOnceThroughMerges(t *testing.T) {
	before := func(b bus) { b.use("ann", 1, "old", "growing") }
	eachDiverged(t, before, func(ours, theirs bus) {
		// The two have an agent cy each, under ids of their own.
		for id, b := range map[string]bus{"ours": ours, "theirs": theirs} {
			b.Join("cy", "")
			b.use("cy", 1000, id, "forked")
		}
		theirs.use("ann", 10, "growing")
		var many []string
		for i := range jobs.StepRows + 1 {
			many = append(many, fmt.Sprint(i))
		}
		theirs.use("bob", 1, many...)

		const want = "cy 3000, bob 251, ann 11, 0 warnings"
		ours.importFrom(theirs)
		bustest.Equal(ours.t, ours.usage(), want)
		theirs.importFrom(ours)
		bustest.Equal(ours.t, theirs.usage(), want)
	})
}

func TestAnOldBackupReopensNoGap(t *testing.T) {
	eachDiverged(t, noSetup, func(ours, theirs bus) {
		theirs.reportUsage(&coordv1.ReportUsageRequest{Gaps: []*coordv1.UsageGap{{Id: "chat", Reason: "it is cut short"}}})
		ours.importFrom(theirs)
		bustest.Equal(ours.t, ours.usage(), "1 warnings")

		ours.reportUsage(&coordv1.ReportUsageRequest{Gaps: []*coordv1.UsageGap{{Id: "chat"}}})
		ours.importFrom(theirs)
		bustest.Equal(ours.t, ours.usage(), "0 warnings")
	})
}

func TestALinksLastPassBringsTheLatestUsage(t *testing.T) {
	eachDiverged(t, noSetup, func(hub, machine bus) {
		var mark *backup.Watermark
		for _, id := range []string{"first", "second"} {
			machine.use("ann", 5, id)
			var file strings.Builder
			bustest.Must(0, machine.Store.Read(hub.t.Context(), func(q store.Querier) (err error) {
				mark, err = backup.DumpSince(q, &file, mark)
				return err
			}))
			bustest.Must(0, hub.link(file.String(), backup.HubOptions{}, &coordv1.ImportRequest{}))
		}
		bustest.Equal(hub.t, hub.usage(), "ann 10, 0 warnings")
	})
}

func TestABackupWithImpossibleCountsIsRefused(t *testing.T) {
	eachDiverged(t, noSetup, func(ours, theirs bus) {
		theirs.use("ann", 12345, "only")
		_, err := ours.Import(strings.ReplaceAll(theirs.Export(), `"input":12345`, `"input":-1`))
		bustest.Fails(ours.t, err, errcode.Invalid, "counts of tokens")
	})
}
