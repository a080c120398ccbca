package backup_test

import (
	"bytes"
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agentcoord/coord/internal/backup"
	"github.com/agentcoord/coord/internal/coordination/bustest"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

type exported struct {
	coordv1.DRPCBackupService_ExportStream

	t    *testing.T
	data bytes.Buffer
}

func (e *exported) Context() context.Context { return e.t.Context() }

func (e *exported) Send(piece *coordv1.ExportResponse) error {
	_, err := e.data.Write(piece.GetData())
	return err
}

func TestExportNeedsNoRoomOnDisk(t *testing.T) {
	b := source(t)
	b.Send(bustest.As("bob"), "ann", strings.Repeat("x", 1<<20))
	want := rows(dump(t, b.Store, backup.Everything))
	for _, dir := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		stream := &exported{t: t}
		bustest.Equal(t, backup.Service{Store: b.Store, Dir: dir}.Export(nil, stream), nil)
		if got := rows(stream.data.String()); got != want {
			t.Errorf("through %s the backup has %d bytes that differ from the store's %d", dir, len(got), len(want))
		}
	}
}
