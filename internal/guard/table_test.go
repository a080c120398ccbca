package guard_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"storj.io/drpc"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/rpc"
	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/rpc/tunnel"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// validRequests has a request for each RPC that rejects an empty one before it
// looks at the caller.
var validRequests = map[string]string{
	"DecideApproval":  `{"id":"a","decision":"approved"}`,
	"EraseMessages":   `{"ids":["a"]}`,
	"Notify":          `{"target":"ann","message":"a"}`,
	"PostStatus":      `{"status":"a"}`,
	"RequestApproval": `{"reason":"a"}`,
	"Reserve":         `{"paths":["a"]}`,
	"Send":            `{"to":"ann","text":"a"}`,
	"SendBackTask":    `{"id":"abcdef12","note":"a"}`,
	"SendTask":        `{"target":"ann","description":"a"}`,
	"ShareNote":       `{"name":"a","text":"a"}`,
	"UpdateRoom":      `{"room":"general","topic":"a"}`,
}

// eachRPC calls try with every RPC whose level is below the given one.
func eachRPC(m *machine, below access.Level, try func(name string, call func(drpc.Conn) error)) {
	for file := range protoregistry.GlobalFiles.RangeFiles {
		for i := range file.Services().Len() {
			service := file.Services().Get(i)
			for j := range service.Methods().Len() {
				method := service.Methods().Get(j)
				name := fmt.Sprintf("/%s/%s", service.FullName(), method.Name())
				rule, err := access.Lookup(name)
				m.must(err)
				if rule.Level < below {
					try(name, func(conn drpc.Conn) error { return m.invoke(conn, name, method) })
				}
			}
		}
	}
}

func (m *machine) invoke(conn drpc.Conn, name string, method protoreflect.MethodDescriptor) error {
	req, resp := rpc.NewMessage(method.Input()), rpc.NewMessage(method.Output())
	if valid, ok := validRequests[string(method.Name())]; ok {
		m.must(protojson.Unmarshal([]byte(valid), req))
	}
	return conn.Invoke(m.t.Context(), name, rpc.Encoding{}, req, resp)
}

func TestEveryRPCHoldsAPausedAgentToItsRow(t *testing.T) {
	m := newMachine(t)
	ann := m.Client(agentsocket.Options{Session: "s", Bound: "ann", Editor: "claude"})
	m.Run("--as", "ann", "join", "ann")
	m.Run("pause", "ann")
	m.link()
	// From here on the test runs in an editor. Only the person could stop the daemon.
	defer os.RemoveAll(filepath.Join(m.State, "sessions"))
	stream, err := ann.Agents().Attach(t.Context(), &coordv1.AttachRequest{})
	m.must(err)
	_, err = stream.Recv()
	m.must(err)
	_, err = ann.Agents().Register(t.Context(), &coordv1.RegisterRequest{})
	m.must(err)
	eachRPC(m, access.WhilePaused, func(name string, call func(drpc.Conn) error) {
		if got := fmt.Sprint(call(ann)); !strings.Contains(got, "was paused by") && !strings.Contains(got, "only the person") {
			t.Errorf("%s answered a paused agent with: %s", name, got)
		}
	})
}

func TestAReadOnlyTokenCanOnlyLook(t *testing.T) {
	m := newMachine(t)
	m.link()
	m.Run("join", "ann")
	var link struct{ URLs []string }
	m.JSON(&link, "hub", "status")
	token := strings.TrimSpace(m.Run("hub", "token", "create", "dashboard", "--read-only"))
	hub, err := tunnel.NewClient(&coordv1.HubAccess{Urls: link.URLs, Token: token, Workspace: "shop"}, tunnel.ClientOptions{})
	m.must(err)
	defer hub.Close()
	eachRPC(m, access.ReadOnly, func(name string, call func(drpc.Conn) error) {
		if err := call(hub); errcode.Of(err) != errcode.Forbidden {
			t.Errorf("%s answered a read-only token with: %v", name, err)
		}
	})
	roster, err := coordv1.NewDRPCAgentServiceClient(hub).ListAgents(t.Context(), &coordv1.ListAgentsRequest{})
	m.must(err)
	m.has(roster.String(), "ann")
}

func TestNoAgentExportsTheMaskingSecret(t *testing.T) {
	m := newMachine(t)
	m.Run("masking", "on")
	m.link()
	ann := m.Client(agentsocket.Options{Session: "s", Bound: "ann", Editor: "claude"})
	defer os.RemoveAll(filepath.Join(m.State, "sessions")) // as above
	stream, err := ann.Agents().Attach(t.Context(), &coordv1.AttachRequest{})
	m.must(err)
	_, err = stream.Recv()
	m.must(err)
	export, err := ann.Backup().Export(t.Context(), &coordv1.ExportRequest{Secrets: true})
	m.must(err)
	if _, err := export.Recv(); errcode.Of(err) != errcode.Forbidden {
		t.Errorf("got %v", err)
	}
}
