package conflicts

// This file tells agents of their conflicts. An agent counts as told only once the notice is
// confirmed, so whatever fails on the way, it comes again.

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/text/modeltext"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// These keep a notice short. It counts what it leaves out.
const (
	maxNamedSides     = 3
	maxNamedPathBytes = 200
)

// OfferNotice returns what an agent has yet to be told, with the receipt for [Service.Confirm].
// Both are empty if there is nothing. It waits for nothing, since every hook calls it.
func (s *Service) OfferNotice(ctx context.Context, agentID string) (text, receipt string) {
	o := s.tracker.openOffer(ctx, agentID)
	if o == nil {
		return "", ""
	}
	return noticeText(o.records), o.receipt
}

// Confirm records that the notice with this receipt has reached its agent.
func (s *Service) Confirm(ctx context.Context, receipt string) error {
	o := s.tracker.findOffer(receipt)
	if o == nil {
		return nil // It has run out, or the last daemon gave it. The notice only repeats.
	}
	defer s.tracker.closeOffer(o)
	// The agent has the notice whether or not the client waits for this.
	return s.tracker.markTold(context.WithoutCancel(ctx), o)
}

// SetSubagentActive says whether the calls in an agent's name are at present a subagent's.
// The agent never hears what that is told, so meanwhile it gets no notice.
func (s *Service) SetSubagentActive(agentID string, active bool) {
	s.tracker.setSubagentActive(agentID, active)
}

// WatchConflictNotices implements [coordv1.DRPCConflictServiceServer].
func (s *Service) WatchConflictNotices(
	_ *coordv1.WatchConflictNoticesRequest, stream coordv1.DRPCConflictService_WatchConflictNoticesStream,
) error {
	for {
		anyDue, news := s.tracker.watch()
		if err := stream.Send(&coordv1.WatchConflictNoticesResponse{AnyDue: anyDue}); err != nil {
			return err
		}
		select {
		case <-news:
		case <-stream.Context().Done():
			return stream.Context().Err()
		}
	}
}

// TakeConflictNotice implements [coordv1.DRPCConflictServiceServer].
func (s *Service) TakeConflictNotice(
	ctx context.Context, req *coordv1.TakeConflictNoticeRequest,
) (*coordv1.TakeConflictNoticeResponse, error) {
	resp := &coordv1.TakeConflictNoticeResponse{}
	if anyDue, _ := s.tracker.watch(); !anyDue {
		return resp, nil
	}
	agentID, err := s.roster.idOf(ctx, req.GetCaller())
	if err != nil {
		return nil, err
	}
	resp.Notice, resp.Receipt = s.OfferNotice(ctx, agentID)
	return resp, nil
}

// SettleConflictNotice implements [coordv1.DRPCConflictServiceServer].
func (s *Service) SettleConflictNotice(
	ctx context.Context, req *coordv1.SettleConflictNoticeRequest,
) (*coordv1.SettleConflictNoticeResponse, error) {
	if req.GetWritten() {
		return &coordv1.SettleConflictNoticeResponse{}, s.Confirm(ctx, req.GetReceipt())
	}
	if o := s.tracker.findOffer(req.GetReceipt()); o != nil {
		s.tracker.closeOffer(o)
	}
	return &coordv1.SettleConflictNoticeResponse{}, nil
}

// noticeText words one agent's records for its model. It quotes names and paths, since others choose them.
func noticeText(records map[recordKey]record) string {
	var sides []string
	for key, r := range records {
		side := "the work of " + modeltext.QuoteName(r.otherName)
		if key.target != "" {
			side = "the branch " + modeltext.QuoteName(key.target)
		}
		sides = append(sides, "with "+side+" in "+namePaths(r.untold()))
	}
	slices.Sort(sides) // This puts the branch first.
	if more := len(sides) - maxNamedSides; more > 0 {
		sides = append(sides[:maxNamedSides], fmt.Sprintf("with %d more", more))
	}
	return "The work in your checkout would conflict " + strings.Join(sides, "; ") +
		". Take a look before you build on it, and tell any agent named here what you plan. " +
		"`coord conflicts` lists the conflicts that remain."
}

// namePaths names as many paths as fit a notice, and counts the others.
func namePaths(paths []string) string {
	var named []string
	room := maxNamedPathBytes
	for _, path := range paths {
		quoted := modeltext.QuoteName(path)
		room -= len(quoted) + len(", ")
		if room < 0 {
			break
		}
		named = append(named, quoted)
	}
	text := cmp.Or(strings.Join(named, ", "), "a file with a long name")
	if more := len(paths) - max(len(named), 1); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}
