package rpc

import (
	"context"

	"storj.io/drpc"
)

// Left to itself, DRPC spends four writes on a unary call: the request, the
// answer, the answer's end, and a close from the client, which has not waited
// for that end. Each wakes the other process. The functions here make it two.

// invoke makes a unary call on conn.
func invoke(ctx context.Context, conn drpc.Conn, name string, in encoded, enc drpc.Encoding, out drpc.Message) error {
	stream, err := conn.NewStream(ctx, name, enc)
	if err != nil {
		return err
	}
	defer stream.Close()
	if err := sendLast(stream, in); err != nil {
		return err
	}
	if err := stream.MsgRecv(out, enc); err != nil {
		return err
	}
	_ = stream.MsgRecv(nil, in) // the end, which came with the answer
	return nil
}

// sendLast sends msg and the end of the stream's messages in one write.
func sendLast(stream drpc.Stream, msg encoded) error {
	buffered, ok := stream.(interface{ SetManualFlush(on bool) })
	if !ok {
		return stream.MsgSend(nil, msg)
	}
	buffered.SetManualFlush(true)
	if err := stream.MsgSend(nil, msg); err != nil {
		return err
	}
	return stream.CloseSend()
}

func answersOnce(name string) bool {
	method, err := Method(name)
	return err == nil && !method.IsStreamingServer()
}
