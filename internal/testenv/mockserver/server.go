package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// pageSize is small, so that a client has to follow cursors to list all the tools.
const pageSize = 3

// newServer returns a server with all the tools, which records each method it receives.
func newServer(o options) *mcp.Server {
	serverOpts := &mcp.ServerOptions{PageSize: pageSize}
	if o.content != "" {
		contentOptions(o, serverOpts)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "mock", Version: "1"}, serverOpts)
	t := addTools(server, o)
	if o.content != "" {
		t.addContent()
	}

	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			o.record(method)
			if method == "initialize" && o.stateless {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "no handshake"}
			}
			if method == "tools/list" && o.announceChanges {
				t.add("pid", "", pid) // The SDK announces a change even if the tool was there.
			}
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params.Name == "raw" {
				return &rawResult{text: call.Params.Arguments}, nil
			}
			return next(ctx, method, req)
		}
	})
	return server
}

// rawResult is sent as the JSON that it holds, so it can be a result that the SDK's types
// cannot express.
type rawResult struct {
	mcp.ResultBase

	text json.RawMessage
}

func (r *rawResult) MarshalJSON() ([]byte, error) { return r.text.MarshalJSON() }

// serveHTTP prints the URL of a free port on loopback, and serves there until it fails.
func serveHTTP(server *mcp.Server, o options) error {
	getServer := func(*http.Request) *mcp.Server { return server }
	var handler http.Handler
	if o.httpTransport == "sse" {
		handler = mcp.NewSSEHandler(getServer, nil)
	} else {
		handler = mcp.NewStreamableHTTPHandler(getServer, &mcp.StreamableHTTPOptions{Stateless: o.stateless})
	}

	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Printf("http://%s/mcp\n", listener.Addr())

	httpServer := &http.Server{Handler: requireToken(handler), ReadHeaderTimeout: time.Minute}
	return httpServer.Serve(listener)
}

// requireToken refuses a request that lacks the bearer token in $TOKEN, if that is set.
func requireToken(next http.Handler) http.Handler {
	token := os.Getenv("TOKEN")
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if token != "" && r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "bad token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
