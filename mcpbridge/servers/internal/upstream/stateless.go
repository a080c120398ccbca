package upstream

// This file speaks the revision of MCP that has no handshake and no sessions.

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agentcoord/coord/internal/rpc/retry"
)

const (
	statelessRevision = "2026-07-28"
	// maxRounds bounds the requests for one call, and roundDelay is the pause between two.
	maxRounds  = 100
	roundDelay = 50 * time.Millisecond
)

// discover takes the place of the handshake.
func (c *Conn) discover(ctx context.Context, client any) error {
	c.statelessMeta = map[string]any{
		mcp.MetaKeyProtocolVersion:    statelessRevision,
		mcp.MetaKeyClientInfo:         client,
		mcp.MetaKeyClientCapabilities: struct{}{},
	}
	info, err := c.requestInfo(ctx, "server/discover", map[string]any{})
	if err != nil {
		return err
	}

	c.info = info
	if wanted := announcedChanges(info.Capabilities); len(wanted) > 0 {
		c.workers.Go(func() { c.listenToLists(wanted) })
	}
	return nil
}

// announcedChanges returns the notifications of changed lists that a server can send.
func announcedChanges(has Capabilities) map[string]bool {
	features := map[string]*Feature{
		"toolsListChanged":     has.Tools,
		"promptsListChanged":   has.Prompts,
		"resourcesListChanged": has.Resources,
	}
	announced := map[string]bool{}
	for name, feature := range features {
		if feature != nil && feature.ListChanged {
			announced[name] = true
		}
	}
	return announced
}

func (c *Conn) isStateless() bool { return c.statelessMeta != nil }

// listenToLists keeps a subscription to changes of the lists open, which a proxy or the
// server may end at any time.
func (c *Conn) listenToLists(wanted map[string]bool) {
	// It fails only when the connection ends.
	_ = retry.Until(c.ctx, time.Minute, func() error {
		params := map[string]any{"notifications": wanted}
		_, err := c.request(c.ctx, "subscriptions/listen", params, nil)
		if IsServerError(err) {
			return nil // A server that refuses still serves the tools that it has.
		}
		return errors.New("the subscription ended")
	})
}

// requestInRounds asks again for as long as the server answers with a state to go on
// from. Such an answer is no result, and must not pass for one.
func (c *Conn) requestInRounds(ctx context.Context, method string, params map[string]any, onProgress func(json.RawMessage)) (json.RawMessage, error) {
	if !c.isStateless() {
		return c.request(ctx, method, params, onProgress)
	}
	for range maxRounds {
		result, err := c.request(ctx, method, params, onProgress)
		var interim struct {
			ResultType    string
			InputRequests map[string]struct{ Method string }
			RequestState  json.RawMessage
		}
		_ = json.Unmarshal(result, &interim) // What is no interim answer goes to the caller as it is.
		if interim.ResultType != "input_required" {
			return result, err
		}
		// There is nobody to ask for input, so any one request for it fails the call.
		for _, request := range interim.InputRequests {
			return nil, unroutableError(request.Method)
		}

		delete(params, "requestState")
		if interim.RequestState != nil {
			params["requestState"] = interim.RequestState
		}
		if err := retry.Sleep(ctx, roundDelay); err != nil {
			return nil, err
		}
	}
	return nil, fmt.Errorf("it gave no result in %d rounds", maxRounds)
}

// cancelsByHangingUp reports whether a request's own stream is all that tells the
// server of a cancel. One that got a notification too might refuse it.
func (c *Conn) cancelsByHangingUp() bool {
	_, overHTTP := c.transport.(*remote)
	return overHTTP && c.isStateless()
}
