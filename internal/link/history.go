package link

import (
	"context"
	"errors"
	"io"

	"github.com/agentcoord/coord/internal/backup"
	"github.com/agentcoord/coord/internal/hubclient"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

func (m *Manager) upload(ctx context.Context, client *hubclient.Client) (rows int64, err error) {
	err = backup.Spool(m.opts.Dir, func(w io.Writer) error {
		return m.opts.Store.Read(ctx, func(q store.Querier) error { return backup.Dump(q, w, backup.Coordination) })
	}, func(r io.Reader) error {
		stream, err := coordv1.NewDRPCBackupServiceClient(client).Import(ctx)
		if err != nil {
			return err
		}
		defer stream.Close()
		sendErr := backup.Send(r, func(data []byte) error { return stream.Send(&coordv1.ImportRequest{Data: data}) })
		if sendErr != nil && !errors.Is(sendErr, io.EOF) { // at EOF the reason follows
			return sendErr
		}
		resp, err := stream.CloseAndRecv()
		rows = resp.GetAdded()
		return err
	})
	return rows, err
}

// download ends the link in the transaction that stores the history.
func (m *Manager) download(ctx context.Context, client *hubclient.Client) (rows int64, err error) {
	err = backup.Spool(m.opts.Dir, func(w io.Writer) error {
		stream, err := coordv1.NewDRPCBackupServiceClient(client).Export(ctx, &coordv1.ExportRequest{})
		if err != nil {
			return err
		}
		defer stream.Close()
		return backup.Receive(w, stream.Recv)
	}, func(r io.Reader) error {
		return m.opts.Store.Write(ctx, func(tx *store.Tx) error {
			resp, err := backup.Load(tx, r, backup.Options{Scope: backup.Coordination, Replace: true})
			rows = resp.GetAdded()
			return errors.Join(err, dropSettings(tx))
		})
	})
	return rows, err
}
