package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/proto"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// MessageBudget is how many bytes of items a response carries. It leaves room
// under DRPC's 4 MiB, past which a message kills its connection.
const MessageBudget = 3 << 20

// FitInMessage returns the leading items that fit in one message, and at least the first.
func FitInMessage[M proto.Message](items []M) []M {
	const framing = 5 // An item comes with a tag and a length.
	size := 0
	for i, item := range items {
		size += proto.Size(item) + framing
		if size > MessageBudget && i > 0 {
			return items[:i]
		}
	}
	return items
}

// Page answers req from the snapshot that load returns for a ref. Later pages
// name the version of the first, so a change in between does not mix two.
func Page(req *coordv1.GetSnapshotRequest, load func(ref string) (*coordv1.Snapshot, error)) (*coordv1.GetSnapshotResponse, error) {
	ref, offset, err := parsePageToken(req.Page)
	if err != nil {
		return nil, err
	}
	whole, err := load(cmp.Or(req.Ref, ref))
	if err != nil {
		return nil, err
	}
	resp := &coordv1.GetSnapshotResponse{Snapshot: WithoutResources(whole)}
	if req.HashesOnly {
		return resp, nil
	}

	rest := whole.Resources[min(offset, len(whole.Resources)):]
	resp.Snapshot.Resources = FitInMessage(rest)
	if n := len(resp.Snapshot.Resources); n < len(rest) {
		resp.NextPage = fmt.Sprintf("v%d+%d", whole.Version, offset+n)
	}
	return resp, nil
}

// parsePageToken reads a next_page such as "v7+3000": a version, and how many of its
// rows to skip. An empty token is the start of the current version.
func parsePageToken(token string) (ref string, offset int, err error) {
	if token == "" {
		return "", 0, nil
	}
	ref, number, _ := strings.Cut(token, "+")
	offset, err = strconv.Atoi(number)
	if err != nil || offset < 0 {
		return "", 0, errcode.Invalid.Errorf("%q is not the next_page of a snapshot", token)
	}
	return ref, offset, nil
}

// Getter is the part of the context service that [Fetch] needs.
type Getter interface {
	GetSnapshot(context.Context, *coordv1.GetSnapshotRequest) (*coordv1.GetSnapshotResponse, error)
}

// Fetch returns the whole snapshot that req asks for, through all its pages.
func Fetch(ctx context.Context, from Getter, req *coordv1.GetSnapshotRequest) (*coordv1.Snapshot, error) {
	var rows []*coordv1.Resource
	for {
		resp, err := from.GetSnapshot(ctx, req)
		if err != nil {
			return nil, err
		}
		rows = append(rows, resp.Snapshot.Resources...)
		if resp.NextPage == "" {
			resp.Snapshot.Resources = rows
			return resp.Snapshot, nil
		}
		req = &coordv1.GetSnapshotRequest{Checkout: req.Checkout, Ref: req.Ref, Page: resp.NextPage}
	}
}
