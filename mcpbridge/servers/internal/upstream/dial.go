package upstream

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth"
)

// handshakeRevision is the revision of MCP that is asked of a server with a handshake.
const handshakeRevision = "2025-11-25"

// MaxInstructions is how many bytes of a server's instructions are kept.
const MaxInstructions = 32 << 10

// Target is a server to start or dial.
type Target struct {
	// Spec is expanded. Its Env is the whole environment of the process, and its
	// Cwd is absolute.
	mcpconfig.Spec

	// Root is the checkout, which the server may ask for.
	Root string
	// Login, if set, gives requests to a remote server their token.
	Login *oauth.Session
	// Started, if set, is given the id of the server's process before that is spoken to.
	Started func(pid int) error
}

// Info is a server's answer to initialize or server/discover, as far as it matters here.
type Info struct {
	ProtocolVersion string
	Capabilities    Capabilities
	Instructions    string

	InstructionsAreCut bool `json:"-"`
}

// Capabilities says what a server offers. What it lacks is nil.
type Capabilities struct {
	Tools       *Feature
	Prompts     *Feature
	Resources   *Feature
	Completions *Feature
}

// A Feature is one of a server's [Capabilities].
type Feature struct {
	ListChanged bool
	Subscribe   bool
}

// Info returns what the server said of itself in the handshake.
func (c *Conn) Info() Info { return c.info }

// Dial reaches the server and completes the handshake, which ctx bounds.
func Dial(ctx context.Context, t Target) (*Conn, error) {
	if t.Transport == mcpconfig.Stdio {
		return dialProcess(ctx, t)
	}
	return dialRemote(ctx, t)
}

func dialProcess(ctx context.Context, t Target) (*Conn, error) {
	p, err := startProcess(t)
	if err != nil {
		return nil, err
	}
	c := newConn(p, t)
	if t.Started != nil {
		if err := t.Started(p.cmd.Process.Pid); err != nil {
			c.Close()
			return nil, err
		}
	}

	if _, err := c.handshake(ctx); err != nil {
		c.Close()
		if ctx.Err() != nil { // The error of a server that ended has its output already.
			err = p.withOutput(err)
		}
		return nil, err
	}
	return c, nil
}

// handshake returns the revision that was agreed on, or "" if the server is stateless.
// It tries initialize first, since many servers that need it end the session at any
// other opening.
func (c *Conn) handshake(ctx context.Context) (revision string, _ error) {
	client := map[string]string{"name": "coord", "version": "1"}
	info, err := c.requestInfo(ctx, "initialize", map[string]any{
		"protocolVersion": handshakeRevision,
		"clientInfo":      client,
		"capabilities":    map[string]any{"roots": struct{}{}},
	})
	if IsServerError(err) {
		if discoverErr := c.discover(ctx, client); discoverErr == nil {
			return "", nil
		}
	}
	if err != nil {
		return "", err
	}

	c.info = info
	if remote, ok := c.transport.(*remote); ok {
		remote.revision.Store(&info.ProtocolVersion)
	}
	if err := c.transport.Write(ctx, &jsonrpc.Request{Method: "notifications/initialized"}); err != nil {
		return "", c.handleWriteError(err)
	}
	return info.ProtocolVersion, nil
}

func (c *Conn) requestInfo(ctx context.Context, method string, params map[string]any) (Info, error) {
	result, err := c.request(ctx, method, params, nil)
	if err != nil {
		return Info{}, err
	}
	var info Info
	if err := json.Unmarshal(result, &info); err != nil {
		return Info{}, fmt.Errorf("its answer to %s is not that of an MCP server", method)
	}
	info.InstructionsAreCut = len(info.Instructions) > MaxInstructions
	info.Instructions = clipInstructions(info.Instructions)
	return info, nil
}

func clipInstructions(text string) string {
	if len(text) > MaxInstructions {
		text = strings.ToValidUTF8(text[:MaxInstructions], "") + "…"
	}
	return strings.TrimSpace(strings.ReplaceAll(text, "\x00", ""))
}

// IsServerError reports whether err is an answer of the server, and no failure to get one.
func IsServerError(err error) bool {
	_, ok := errors.AsType[*jsonrpc.Error](err)
	return ok
}
