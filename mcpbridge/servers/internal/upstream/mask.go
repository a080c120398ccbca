package upstream

// This file hides a login's tokens in what its server says. A server may quote a request's
// headers, and its words go on to models, to the context and to a hub.

import (
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maskJSON leaves valid JSON valid, since a token can stand only inside a string.
func (c *Conn) maskJSON(text json.RawMessage) json.RawMessage {
	if c.login == nil || text == nil {
		return text
	}
	return json.RawMessage(c.login.Mask(string(text)))
}

// maskError masks the error that a server has answered with. It returns any other as it is.
func (c *Conn) maskError(err error) error {
	answer, isAnswer := errors.AsType[*jsonrpc.Error](err)
	if !isAnswer {
		return err
	}
	return &jsonrpc.Error{Code: answer.Code, Message: c.login.Mask(answer.Message), Data: c.maskJSON(answer.Data)}
}
