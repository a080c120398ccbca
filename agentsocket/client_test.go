package agentsocket

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cdr.dev/slog/v3"
	"github.com/google/uuid"
	"storj.io/drpc/drpcctx"

	"github.com/agentcoord/coord/internal/rpc"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// recorder keeps the reads that it gets, and hangs up on as many as a read's limit says.
type recorder struct {
	coordv1.DRPCMessageServiceUnimplementedServer
	coordv1.DRPCDaemonServiceUnimplementedServer
	reads chan *coordv1.ReadRequest
}

func (*recorder) Hello(context.Context, *coordv1.HelloRequest) (*coordv1.HelloResponse, error) {
	return &coordv1.HelloResponse{}, nil
}

func (r *recorder) Read(ctx context.Context, req *coordv1.ReadRequest) (*coordv1.ReadResponse, error) {
	r.reads <- req
	if conn, _ := drpcctx.Transport(ctx); len(r.reads) <= int(req.GetLimit()) {
		_ = conn.Close()
	}
	return &coordv1.ReadResponse{}, nil
}

func newClient(t *testing.T, opts Options) *Client {
	opts.Dir, opts.Home = t.TempDir(), t.TempDir()
	c, err := New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func serveRecorder(t *testing.T, opts Options) (coordv1.DRPCMessageServiceClient, chan *coordv1.ReadRequest) {
	opts.NoStart = true
	c, r, router := newClient(t, opts), &recorder{reads: make(chan *coordv1.ReadRequest, 10)}, rpc.NewRouter(nil)
	ws := c.ws.Load()
	err := errors.Join(ws.Create(), coordv1.DRPCRegisterMessageService(router, r), coordv1.DRPCRegisterDaemonService(router, r))
	ln, listenErr := Listen(ws.Sockets()...)
	if err != nil || listenErr != nil {
		t.Fatal(err, listenErr)
	}
	served := make(chan error)
	go func() { served <- rpc.Serve(t.Context(), slog.Make(), ln, router) }()
	t.Cleanup(func() { <-served })
	return coordv1.NewDRPCMessageServiceClient(c), r.reads
}

func TestCallerIsFilledInACopy(t *testing.T) {
	t.Setenv("CODEX_THREAD_ID", "thread-1")
	messages, reads := serveRecorder(t, Options{Name: "default", Session: "s", Bound: "b", Editor: "codex"})
	req := &coordv1.ReadRequest{Caller: &coordv1.Caller{Name: "given"}, Room: "general"}
	for range 2 {
		if _, err := messages.Read(t.Context(), req); err != nil {
			t.Fatal(err)
		}
	}
	first, second := <-reads, <-reads
	caller, origin := first.GetCaller(), first.GetCaller().GetOrigin()
	if key, _ := uuid.Parse(caller.GetKey()); key.Version() != 7 || second.GetCaller().GetKey() == caller.GetKey() {
		t.Errorf("keys: %q and %q", caller.GetKey(), second.GetCaller().GetKey())
	}
	if caller.GetName()+caller.GetSession()+caller.GetBound()+first.GetRoom() != "givensbgeneral" ||
		origin.GetClient() != "codex" || origin.GetThread() != "thread-1" || !filepath.IsAbs(origin.GetCheckout()) ||
		origin.GetHost() == "" || origin.GetLogin() == "" || int(origin.GetLineage()[0].GetPid()) != os.Getppid() {
		t.Errorf("got %v", first)
	}
}

func TestLostCallIsRepeatedUnderItsKey(t *testing.T) {
	messages, reads := serveRecorder(t, Options{})
	if _, err := messages.Read(t.Context(), &coordv1.ReadRequest{Limit: 1}); err != nil || len(reads) != 2 {
		t.Fatalf("%d attempts, then %v", len(reads), err)
	}
	if first, second := (<-reads).GetCaller().GetKey(), (<-reads).GetCaller().GetKey(); first != second {
		t.Errorf("keys: %q and %q", first, second)
	}
}

func TestRepeatsAreBounded(t *testing.T) {
	for want, ctx := range map[int]context.Context{maxAttempts: t.Context(), 1: WithoutRetry(t.Context())} {
		messages, reads := serveRecorder(t, Options{})
		_, err := messages.Read(ctx, &coordv1.ReadRequest{Limit: 9})
		if errcode.Of(err) != errcode.Unavailable || len(reads) != want {
			t.Errorf("%d attempts, want %d; then %v", len(reads), want, err)
		}
	}
}

func TestRepeatedWaitKeepsItsEnd(t *testing.T) {
	for given, want := range map[int64]int64{0: 0, 5000: 3000, 1000: 1} {
		if got := rpc.WithTimeSpent(&coordv1.ReadRequest{WaitMs: given}, 2*time.Second).(*coordv1.ReadRequest); got.GetWaitMs() != want {
			t.Errorf("%d ms: got %d, want %d", given, got.GetWaitMs(), want)
		}
	}
}

func TestWhyNoDaemonAnswers(t *testing.T) {
	for says, opts := range map[string]Options{
		"is not running":                  {NoStart: true},
		"cannot run the daemon's program": {Program: filepath.Join(t.TempDir(), "absent")},
		"ended at once (exit status 1)":   {Program: "false"},
	} {
		_, err := newClient(t, opts).Daemon().Hello(t.Context(), &coordv1.HelloRequest{})
		if errcode.Of(err) != errcode.Unavailable || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestPeerMustBeThisUser(t *testing.T) {
	ws := newClient(t, Options{}).ws.Load()
	ln, err := Listen(ws.Sockets()...)
	if err != nil {
		t.Fatal(err)
	}
	defer ln.Close()
	conn, err := dial(t.Context(), []string{ln.Addr().String()})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := checkPeer(conn, os.Getuid()+1); err == nil {
		t.Error("this user passed for another")
	}
}

func TestListenRefusesALinkedFolder(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(t.TempDir(), link); err != nil {
		t.Fatal(err)
	}
	if _, err := Listen(filepath.Join(link, "s")); err == nil || !strings.Contains(err.Error(), "not a folder of this user") {
		t.Errorf("got %v", err)
	}
}

func TestFallbackStartsTheDaemonWhenItsProgramIsMissing(t *testing.T) {
	var startedIn string
	c := newClient(t, Options{
		Program: filepath.Join(t.TempDir(), "absent"),
		Fallback: func(_ context.Context, dir string) error {
			startedIn = dir
			return errors.New("no luck either")
		},
	})
	_, err := c.Daemon().Hello(t.Context(), &coordv1.HelloRequest{})
	if startedIn != c.Checkout() || !strings.Contains(fmt.Sprint(err), "cannot start the daemon: no luck either") {
		t.Errorf("it was started in %q, and then: %v", startedIn, err)
	}
}

func TestStopStartsNoDaemon(t *testing.T) {
	if _, err := newClient(t, Options{Program: "false"}).Stop(t.Context()); !errors.Is(err, ErrNotRunning) {
		t.Errorf("got %v", err)
	}
}

func TestWhichDaemonIsOutdated(t *testing.T) {
	c := newClient(t, Options{})
	ws := c.ws.Load()
	gone := filepath.Join(t.TempDir(), "gone")
	for root, want := range map[string]bool{ws.Root: false, t.TempDir(): false, gone: true} {
		if got := c.isOutdated(ws, &coordv1.HelloResponse{Root: root}); got != want {
			t.Errorf("a daemon in %s: got %v", root, got)
		}
	}
	if newClient(t, Options{NoStart: true}).isOutdated(ws, &coordv1.HelloResponse{Root: gone}) {
		t.Error("a client that starts no daemon would replace one")
	}
}
