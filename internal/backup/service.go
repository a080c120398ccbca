package backup

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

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

// sender writes to a stream.
type sender func([]byte) error

func (send sender) Write(data []byte) (int, error) {
	if err := Send(bytes.NewReader(data), send); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Import implements [coordv1.DRPCBackupServiceServer].
func (s Service) Import(stream coordv1.DRPCBackupService_ImportStream) error {
	var size int64
	recv := func() (*coordv1.ImportRequest, error) {
		piece, err := stream.Recv()
		if size += int64(len(piece.GetData())); s.Limit > 0 && size > s.Limit {
			return nil, errcode.TooLarge.Errorf("the history is over the limit of %d MiB", s.Limit>>20)
		}
		return piece, err
	}
	return Spool(s.Dir, func(w io.Writer) error { return Receive(w, recv) }, func(r io.Reader) error {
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

// Spool hands drain what fill wrote, through a file in dir that nobody else can open.
func Spool(dir string, fill func(io.Writer) error, drain func(io.Reader) error) error {
	f, err := os.CreateTemp(dir, "backup")
	if err != nil {
		return fmt.Errorf("make room for the backup: %w", err)
	}
	defer f.Close()
	if err := os.Remove(f.Name()); err != nil { // now, so that a crash leaves nothing
		return err
	}
	if err := fill(f); err != nil {
		return err
	}
	if _, err := f.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return drain(f)
}

// Send hands r to send in pieces that suit a stream.
func Send(r io.Reader, send func([]byte) error) error {
	piece := make([]byte, 256<<10)
	for {
		n, err := r.Read(piece)
		if n > 0 {
			if err := send(piece[:n]); err != nil {
				return err
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// Receive writes a stream's pieces to w.
func Receive[M interface{ GetData() []byte }](w io.Writer, recv func() (M, error)) error {
	for {
		piece, err := recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			_, err = w.Write(piece.GetData())
		}
		if err != nil {
			return err
		}
	}
}
