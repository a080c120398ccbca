// Package toolcall is the caller's end of a request to a shared server. The bridge
// and the command "coord servers call" both use it.
package toolcall

import (
	"context"
	"encoding/json"
	"errors"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"storj.io/drpc"

	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Do makes the call and returns the server's result as it was sent. If the
// server answered with an error, that is a *jsonrpc.Error. A call is never
// repeated, since it may have had its effect. OnProgress, if set, gets the params
// of each progress notification.
func Do(ctx context.Context, conn drpc.Conn, req *coordv1.CallServerToolRequest, onProgress func(params json.RawMessage)) (json.RawMessage, error) {
	req.Progress = onProgress != nil
	stream, err := coordv1.NewDRPCServerServiceClient(conn).CallServerTool(ctx, req)
	if err != nil {
		return nil, err
	}
	defer stream.Close()

	return receiveAnswer(func() (answerPart, error) {
		event, err := stream.Recv()
		if event.GetProgress() != nil && onProgress != nil {
			onProgress(json.RawMessage(event.GetProgress().GetText()))
		}
		return event, err
	})
}

// Read is [Do] for a prompt, a resource or a completion.
func Read(ctx context.Context, conn drpc.Conn, req *coordv1.ReadSharedRequest) (json.RawMessage, error) {
	stream, err := coordv1.NewDRPCServerServiceClient(conn).ReadShared(ctx, req)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	return receiveAnswer(func() (answerPart, error) { return stream.Recv() })
}

// An answerPart is one of the events in which a long answer comes.
type answerPart interface {
	GetAnswer() []byte
	GetLast() bool
	GetIsError() bool
}

func receiveAnswer(next func() (answerPart, error)) (json.RawMessage, error) {
	var answer []byte
	for {
		part, err := next()
		if errors.Is(err, io.EOF) {
			return nil, errcode.Unavailable.Errorf("the call ended without an answer, and may or may not have had its effect")
		}
		if err != nil {
			return nil, err
		}

		answer = append(answer, part.GetAnswer()...)
		if !part.GetLast() {
			continue
		}
		if part.GetIsError() {
			return nil, decodeError(answer)
		}
		return answer, nil
	}
}

func decodeError(answer []byte) error {
	serverErr := &jsonrpc.Error{}
	if err := json.Unmarshal(answer, serverErr); err != nil {
		return err
	}
	return serverErr
}
