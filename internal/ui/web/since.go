package web

// This file serves what has happened, and what was used, since the time in the parameter "since".

import (
	"encoding/json"
	"strconv"
	"time"

	"github.com/agentcoord/coord/internal/text/userjson"
	"github.com/agentcoord/coord/internal/ui/chart"
	"github.com/agentcoord/coord/internal/ui/overview"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// serveDigest answers with the digest of "coord status --since".
func serveDigest(v *request) error {
	since, err := v.number("since")
	if err != nil {
		return err
	}
	digest, err := overview.Source{Conn: v.Conn}.Digest(v.r.Context(), since)
	if err != nil {
		return err
	}
	_, err = v.w.Write(userjson.Snake(digest))
	return err
}

// serveChart answers with the budgets and a chart of the usage. "by" is as for "coord usage", "width" is in
// pixels, and "zone" is how many minutes the visitor's clock is ahead of UTC.
func serveChart(v *request) error {
	since, err := v.number("since")
	if err != nil {
		return err
	}
	width, err := v.number("width")
	if err != nil {
		return err
	}
	zone, err := v.number("zone")
	if err != nil {
		return err
	}

	req := &coordv1.GetUsageSeriesRequest{By: v.r.URL.Query().Get("by"), Since: since}
	usage, err := coordv1.NewDRPCUsageServiceClient(v.Conn).GetUsageSeries(v.r.Context(), req)
	if err != nil {
		return err
	}
	drawn, err := chart.Draw(usage, int(width), time.FixedZone("", int(zone)*60))
	if err != nil {
		return err
	}
	return json.NewEncoder(v.w).Encode(struct {
		chart.Chart
		Usage json.RawMessage `json:"usage"`
	}{drawn, userjson.Snake(usage)})
}

// number returns a parameter that must be a whole number.
func (v *request) number(name string) (int64, error) {
	n, err := strconv.ParseInt(v.r.URL.Query().Get(name), 10, 64)
	if err != nil {
		return 0, errcode.Invalid.Errorf("%q in the address must be a whole number", name)
	}
	return n, nil
}
