package hooks

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/repopath"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// checkEdits asks whether others have reserved the files, and returns why the
// edit is denied, or else a warning, or nothing.
func (s *Service) checkEdits(ctx context.Context, st *seat, files []string) (explanation string, denied bool) {
	if len(files) == 0 {
		return "", false
	}
	for checkout, paths := range byCheckout(s.opts.Checkouts(), files) {
		caller := proto.CloneOf(st.session())
		caller.Origin.Checkout = checkout
		got, err := s.reservations.CheckEdit(ctx, &coordv1.CheckEditRequest{Caller: caller, Paths: paths, Repository: repopath.Repository(checkout)})
		s.warn(ctx, "check an edit", err)
		if got.GetDenied() {
			return got.GetExplanation(), true
		}
		explanation += got.GetExplanation()
	}
	return explanation, false
}

// byCheckout sorts files into the innermost checkouts that hold them, as a
// worktree can lie inside another.
func byCheckout(checkouts, files []string) map[string][]string {
	slices.SortFunc(checkouts, func(a, b string) int { return len(b) - len(a) })
	paths := map[string][]string{}
	for _, file := range files {
		for _, checkout := range checkouts {
			if relative, inside := repopath.File(checkout, checkout, file); inside {
				paths[checkout] = append(paths[checkout], relative)
				break
			}
		}
	}
	return paths
}
