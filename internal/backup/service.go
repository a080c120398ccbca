package backup

import (
	"bufio"
	"errors"
	"io"
	"io/fs"

	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Service serves backups of a workspace. Each passes through a file, so
// that a slow client holds up no transaction.
type Service struct {
	Store *store.Workspace
	Dir   string // a private folder with room for a backup
	// Options are those of an import, and their scope also that of an export.
	Options Options
	// Limit, if set, is the size of the largest import, in bytes.
	Limit int64
}

var _ coordv1.DRPCBackupServiceServer = Service{}

// Export implements [coordv1.DRPCBackupServiceServer].
func (s Service) Export(_ *coordv1.ExportRequest, stream coordv1.DRPCBackupService_ExportStream) error {
	dump := func(w io.Writer) error {
		return s.Store.Read(stream.Context(), func(q store.Querier) error { return Dump(q, w, s.Options.Scope) })
	}
	send := func(data []byte) error { return stream.Send(&coordv1.ExportResponse{Data: data}) }
	spooled := false
	err := Spool(s.Dir, dump, func(r io.Reader) error {
		spooled = true
		return Send(r, send)
	})
	if _, ofFile := errors.AsType[*fs.PathError](err); ofFile && !spooled {
		return dump(sender(send)) // a full or failing disk is when a backup is needed most
	}
	return err
}

// Import implements [coordv1.DRPCBackupServiceServer].
func (s Service) Import(stream coordv1.DRPCBackupService_ImportStream) error {
	var size int64
	recv := func() (*coordv1.ImportRequest, error) {
		next, err := stream.Recv()
		if size += int64(len(next.GetData())); s.Limit > 0 && size > s.Limit {
			return nil, errcode.TooLarge.Errorf("the history is over the limit of %d MiB", s.Limit>>20)
		}
		return next, err
	}
	// What is no backup is refused at its first line, not once it has filled the disk.
	fill := func(w io.Writer) error {
		r := newReader(bufio.NewReaderSize(io.TeeReader(&receiver[*coordv1.ImportRequest]{recv: recv}, w), pieceSize))
		return r.skim()
	}
	return Spool(s.Dir, fill, func(r io.Reader) error {
		var result *coordv1.ImportResponse
		err := s.Store.Write(stream.Context(), func(tx *store.Tx) (err error) {
			result, err = Load(tx, r, s.Options)
			return err
		})
		if err != nil {
			return err
		}
		return stream.SendAndClose(result)
	})
}
