package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agentcoord/coord/agentsocket"
	"github.com/agentcoord/coord/internal/context/snapshot"
	"github.com/agentcoord/coord/internal/text/terminal"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

func (a *app) serversLoginCommand() *cobra.Command {
	var (
		req     coordv1.LogInRequest
		noOpen  bool
		timeout time.Duration
	)
	cmd := &cobra.Command{
		Use:   "login NAME",
		Short: "Log in to a remote server, once for all editors",
		Long: `Log in to a trusted remote server by OAuth, in your browser. The login serves every
editor and workspace on this machine, and coord renews it.

If the browser is on another machine, it ends on a page that does not load. Paste the
address of that page here. A client's secret is read from COORD_CLIENT_SECRET.`,
		Example: "  coord servers login tracker\n  coord servers login tracker --scope issues:write\n" +
			"  coord servers login tracker --no-open --client-id 8f2a",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeWith(serverNames),
		PreRunE: func(cmd *cobra.Command, _ []string) error {
			_, err := positiveMs(cmd, "timeout", timeout)
			return err
		},
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req.Server = args[0]
			req.Environ = packedEnviron()
			req.ClientSecret = os.Getenv("COORD_CLIENT_SECRET")
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()

			login, err := a.logIn(ctx, c, &req, noOpen)
			if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
				a.printError(fmt.Sprintf("the login was not finished in %v; try again, or raise --timeout", timeout))
				return exitTimedOut
			}
			if err != nil {
				return err
			}
			return a.print(login, func() { a.printLogin(args[0], login) })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&req.ClientId, "client-id", "", "a client that you have registered with the server's issuer")
	flags.StringVar(&req.RedirectUri, "redirect-uri", "", "that client's redirect address, on this machine")
	flags.StringArrayVar(&req.Scopes, "scope", nil, "a scope to ask for beside the usual ones; repeatable")
	flags.BoolVar(&noOpen, "no-open", false, "print the address, and open no browser")
	flags.DurationVar(&timeout, "timeout", 10*time.Minute, "wait at most this long, then exit with 124")
	return cmd
}

func (a *app) logIn(ctx context.Context, c *agentsocket.Client, req *coordv1.LogInRequest, noOpen bool) (*coordv1.Login, error) {
	stream, err := c.Logins().LogIn(ctx, req)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	for {
		step, err := stream.Recv()
		if errcode.Of(err) == errcode.Unavailable {
			return nil, fmt.Errorf("%w; try again", err)
		}
		if err != nil || step.GetLogin() != nil {
			return step.GetLogin(), err
		}
		a.showLoginPrompt(ctx, step.GetPrompt(), noOpen)
	}
}

// showLoginPrompt prints the page's address, on stderr if stdout is for JSON.
func (a *app) showLoginPrompt(ctx context.Context, prompt *coordv1.LoginPrompt, noOpen bool) {
	screen := a.out
	if a.json {
		screen = a.errOut
	}
	screen.Printf("Log in on this page:\n\n  %s\n\n", terminal.CleanLine(prompt.GetUrl()))

	if !noOpen {
		if err := startBrowser(ctx, prompt.GetUrl()); err != nil {
			a.warn(fmt.Sprintf("no browser was opened (%v); open the address above yourself", err))
		}
	}
	if noOpen || stdinIsTerminal() {
		screen.Printf("If the browser ends on a page that does not load, paste that page's address here.\n")
		go a.relayPastedAddresses(ctx, prompt.GetRedirectUri())
	}
}

// relayPastedAddresses does what a browser on another machine cannot: it brings the issuer's
// answer to the daemon. A read of stdin cannot be cancelled, so it may end only with the process.
func (a *app) relayPastedAddresses(ctx context.Context, redirect string) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan() && ctx.Err() == nil; {
		pasted := strings.TrimSpace(lines.Text())
		if pasted == "" {
			continue
		}
		if relayAnswer(ctx, redirect, pasted) {
			return
		}
		a.warn("that is not this login's answer; paste the whole address that begins with " + redirect)
	}
}

// relayAnswer reports whether the daemon took the answer in a pasted address. Only its query
// is used, so whatever is pasted, the request goes to the daemon.
func relayAnswer(ctx context.Context, redirect, pasted string) bool {
	answer, err := url.Parse(pasted)
	if err != nil {
		return false
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, redirect, nil)
	if err != nil {
		return false
	}
	req.URL.RawQuery = answer.RawQuery
	direct := &http.Transport{DisableKeepAlives: true} // It has no proxy.
	resp, err := direct.RoundTrip(req)
	if err != nil {
		return ctx.Err() != nil // The login has ended, perhaps by this answer.
	}
	_ = resp.Body.Close()
	return resp.StatusCode == http.StatusOK
}

func (a *app) printLogin(name string, login *coordv1.Login) {
	shown := terminal.Bold.Of(terminal.CleanLine(name))
	switch s := login.GetServer(); {
	case s == nil:
		a.out.Printf("Logged in to %s.\n", shown)
	case s.GetState() == "starting":
		a.out.Printf("Logged in to %s, which is still starting.\n", shown)
	case s.GetStatus() != snapshot.OK:
		a.out.Printf("Logged in to %s, but %s: %s\n", shown, terminal.Red.Of("it failed"), terminal.CleanLine(s.GetError()))
	default:
		a.out.Printf("Logged in to %s: %s.\n", shown, plural(s.GetTools(), "tool"))
	}
	a.out.Printf("  issuer: %s\n", terminal.CleanLine(login.GetIssuer()))
	if len(login.GetScopes()) > 0 {
		a.out.Printf("  scopes: %s\n", terminal.CleanLine(strings.Join(login.GetScopes(), " ")))
	}
	if !login.GetRenews() {
		a.out.Printf("The issuer gave no refresh token, so log in again if this one expires.\n")
	}
}

func (a *app) serversLogoutCommand() *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:               "logout NAME | --all",
		Short:             "Delete a server's login, and revoke its tokens",
		Long:              "Delete a login for every editor and workspace, and ask its issuer to revoke the tokens.",
		Example:           "  coord servers logout tracker",
		Args:              cobra.MatchAll(namesOrAll("servers", &all), cobra.MaximumNArgs(1)),
		ValidArgsFunction: a.completeWith(serverNames),
		RunE: a.withClient(func(ctx context.Context, c *agentsocket.Client, args []string) error {
			req := &coordv1.LogOutRequest{All: all, Environ: packedEnviron()}
			if !all {
				req.Server = args[0]
			}
			resp, err := c.Logins().LogOut(ctx, req)
			if err != nil {
				return err
			}
			return a.print(resp, func() { a.printLogouts(resp.GetLogouts()) })
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "every login on this machine, also of servers that no config has any more")
	return cmd
}

func (a *app) printLogouts(logouts []*coordv1.Logout) {
	for _, logout := range logouts {
		a.out.Printf("Logged out of %s.\n", terminal.Bold.Of(terminal.CleanLine(logout.GetServer())))
		if !logout.GetRevoked() {
			a.warn("its tokens are deleted here, but were not revoked: " + terminal.CleanLine(logout.GetError()))
		}
	}
}
