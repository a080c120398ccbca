package cli

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/host/workspace"
	"github.com/agentcoord/coord/internal/rpc/access"
	"github.com/agentcoord/coord/internal/ui/web"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
)

// pageFlags are the flags of "coord ui".
type pageFlags struct {
	noOpen bool
	port   uint16
}

func (a *app) uiCommand() *cobra.Command {
	var f pageFlags
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the workspace's live page, and open it in a browser",
		Long: "Serve the page on loopback until interrupted. Its address is the first line on stdout, and holds\n" +
			"a token that lets whoever has it act as you. Started by an agent, the page is read-only.",
		Example: "  coord ui\n  coord ui --no-open --port 7777   # then: ssh -L 7777:127.0.0.1:7777 HOST",
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, _ []string) error {
			return a.servePage(ctx, c, f)
		}),
	}
	cmd.Flags().BoolVar(&f.noOpen, "no-open", false, "print the address without opening a browser")
	cmd.Flags().Uint16Var(&f.port, "port", 0, "listen on this `PORT` of 127.0.0.1 instead of a free one")
	return cmd
}

// servePage prints the page's address and serves it until ctx ends.
func (a *app) servePage(ctx context.Context, c *agentsocket.Client, f pageFlags) error {
	token := rand.Text()
	page, err := a.pageHandler(ctx, c, token)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", f.port))
	if err != nil {
		return fmt.Errorf("%w; choose another --port, or leave it out", err)
	}
	server := newHTTPServer(page)
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	url := web.Address(listener.Addr().String(), token)
	if err := a.announcePage(ctx, url, f.noOpen); err != nil {
		return err
	}
	if a.errOut.IsTerminal() {
		a.errOut.Printf("Press Ctrl-C to stop.\n")
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
		return nil
	}
}

// pageHandler returns the handler of the workspace's live page, for visitors who have
// token.
func (a *app) pageHandler(ctx context.Context, c *agentsocket.Client, token string) (http.Handler, error) {
	hello, err := c.Daemon().Hello(ctx, &coordv1.HelloRequest{})
	if err != nil {
		return nil, err
	}
	name := hello.GetWorkspace()
	if folder := filepath.Base(hello.GetRoot()); strings.HasPrefix(name, folder+"-") {
		name = folder // The title leaves out the suffix that tells folders of the same name apart.
	}
	home, err := workspace.Home()
	if err != nil {
		return nil, err
	}

	local := web.Local{
		Conn:      c,
		Workspace: name,
		Token:     token,
		Home:      home,
		Checkouts: c.Checkouts,
		IsAgent:   func() bool { return a.checkPermission(ctx, access.Action{Level: access.PersonOnly}) != nil },
	}
	page, readOnly, err := local.Start(ctx)
	if readOnly != "" {
		a.warn("the page is read-only: " + readOnly)
	}
	return page, err
}

// announcePage prints the page's address and, unless noOpen is set, opens it in a browser.
func (a *app) announcePage(ctx context.Context, url string, noOpen bool) error {
	if err := a.printURL(url); err != nil {
		return err
	}
	if noOpen {
		return nil
	}
	if err := openBrowser(ctx, url); err != nil {
		a.warn(fmt.Sprintf("no browser was opened (%v); open the address above yourself", err))
	}
	return nil
}

// openBrowser shows the page at address.
func openBrowser(ctx context.Context, address string) error {
	url, err := web.OneTimeAddress(ctx, address)
	if err != nil {
		return err
	}
	return startBrowser(ctx, url)
}

// startBrowser opens a URL, and leaves the browser running when the command ends.
func startBrowser(ctx context.Context, url string) error {
	cmd := exec.CommandContext(context.WithoutCancel(ctx), browserProgram(), url)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // In its own session, Ctrl-C does not reach it.
	if err := cmd.Start(); err != nil {
		return err
	}
	return cmd.Process.Release()
}

// browserProgram returns the program that opens a URL.
func browserProgram() string {
	if program := os.Getenv("BROWSER"); program != "" {
		return program
	}
	if runtime.GOOS == "darwin" {
		return "open"
	}
	return "xdg-open"
}
