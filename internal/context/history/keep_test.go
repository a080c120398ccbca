package history

import (
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/internal/store/storetest"
)

func TestAKeptSnapshotOutlivesItsCheckout(t *testing.T) {
	storetest.Each(t, func(t *testing.T, ws *store.Workspace) {
		h := &History{ws: ws, depth: 1}
		save(t, h, "/wt", "before")
		kept := save(t, h, "/wt", "kept")
		for range 2 {
			if err := h.Keep(t.Context(), kept); err != nil {
				t.Fatal(err)
			}
		}
		save(t, h, "/wt", "after")
		if err := h.ForgetAllBut(t.Context(), nil); err != nil {
			t.Fatal(err)
		}

		got, err := h.Load(t.Context(), ".", kept.AggregateHash)
		if err != nil || !proto.Equal(got, kept) {
			t.Errorf("got %v, %v; want %v", got, err, kept)
		}
		if !hasBlob(t, h, "kept") || hasBlob(t, h, "before") || hasBlob(t, h, "after") {
			t.Error("the content that is stored is not that of the kept snapshot alone")
		}
	})
}
