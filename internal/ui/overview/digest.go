package overview

// This file reads from the audit trail what has happened in a while.

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/agentcoord/coord/internal/bus/audit"
	"github.com/agentcoord/coord/internal/text/failure"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// eventsPerPage is the most that the audit trail gives at once.
const eventsPerPage = 1000

// Digest returns what has happened since a time, which is in Unix milliseconds.
func (s Source) Digest(ctx context.Context, since int64) (*coordv1.Digest, error) {
	d := &coordv1.Digest{Since: since}
	for _, add := range []func(context.Context, *coordv1.Digest) error{s.addOutcomes, s.addIncidents} {
		if err := add(ctx, d); err != nil {
			return nil, err
		}
	}
	s.addSpent(ctx, d)
	return d, ctx.Err()
}

// eventsSince returns the events whose action has a noun, oldest first.
func (s Source) eventsSince(ctx context.Context, noun string, since int64) ([]*coordv1.AuditEvent, error) {
	req := &coordv1.ListEventsRequest{Filter: &coordv1.AuditFilter{Action: noun, SinceTs: since}, Limit: eventsPerPage}
	var pages [][]*coordv1.AuditEvent
	for {
		resp, err := coordv1.NewDRPCAuditServiceClient(s.Conn).ListEvents(ctx, req)
		if err != nil {
			return nil, err
		}
		pages = append(pages, resp.GetEvents())
		if !resp.GetMore() {
			slices.Reverse(pages)
			return slices.Concat(pages...), nil
		}
		req.BeforeSeq = resp.GetEvents()[0].GetSeq()
	}
}

// addIncidents adds what happened to agents.
func (s Source) addIncidents(ctx context.Context, d *coordv1.Digest) error {
	events, err := s.eventsSince(ctx, "agent", d.GetSince())
	if err != nil {
		return err
	}

	var limits, crashes, handovers entrySet
	openLimits := map[string]*coordv1.DigestEntry{}
	for _, e := range events {
		name := e.GetSubject()
		entry := &coordv1.DigestEntry{Agent: name, Text: e.GetDetail(), At: e.GetTs()}
		// A person's "agent.budget" sets a budget of wake-ups.
		ranOutOfTokens := e.GetAction() == "agent.budget" && e.GetActor() == audit.System
		switch {
		case e.GetAction() == "agent.limited":
			entry.Text = limitInWords(e.GetDetail())
			entry.Command = "coord who"
			limits.add(name, entry)
			openLimits[name] = entry
		case e.GetAction() == "agent.unlimited" && openLimits[name] != nil:
			limit := openLimits[name]
			// An agent can leave a limit that goes on, as by a fallback. So this says what ended it.
			lasted := terminal.ShortDuration(time.Duration(e.GetTs()-limit.GetAt()) * time.Millisecond)
			limit.Text += "; ended after " + lasted + ", as " + e.GetDetail()
			delete(openLimits, name)
		case ranOutOfTokens:
			entry.Text, _, _ = strings.Cut(e.GetDetail(), "; ") // While the remedy is needed, a concern has it.
			entry.Command = showSpending(e.GetDetail())
			limits.add(name, entry)
		case e.GetAction() == "agent.crash":
			entry.Command = "coord fleet show " + name
			crashes.add(name, entry)
		case e.GetAction() == "agent.handover":
			entry.Command = "coord fleet log " + name
			handovers.add(name, entry)
		}
	}
	d.Limited = limits.entries()
	d.Crashed = crashes.entries()
	d.HandedOver = handovers.entries()
	return nil
}

// limitInWords takes the detail of an event, which starts with the cause.
func limitInWords(detail string) string {
	cause, _, _ := strings.Cut(detail, ",")
	return failure.Name(cause)
}

// addSpent adds the usage or, since the rest is worth having without it, why there is none.
func (s Source) addSpent(ctx context.Context, d *coordv1.Digest) {
	usage, err := coordv1.NewDRPCUsageServiceClient(s.Conn).GetUsage(ctx, &coordv1.GetUsageRequest{Since: d.GetSince()})
	d.Spent = usage.GetRows()
	d.Warnings = usage.GetWarnings()
	if err != nil {
		d.Warnings = []string{"the usage is missing: " + err.Error()}
	}
	d.SpentCommand = "coord usage --since " + durationFlag(time.Since(time.UnixMilli(d.GetSince())))
}

// durationFlag writes a duration in whole minutes as a person would type it, such as "8h" or "90m".
func durationFlag(d time.Duration) string {
	minutes := max(d.Round(time.Minute)/time.Minute, 1)
	if minutes%60 == 0 {
		return fmt.Sprintf("%dh", minutes/60)
	}
	return fmt.Sprintf("%dm", minutes)
}
