package oauth

// This file is the part of a login that goes through the user's browser.

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"golang.org/x/oauth2"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/rpc/tunnel"
)

const pkceMethod = "S256"

// A Prompt is what a person needs in order to allow a login.
type Prompt struct {
	// URL is the page to open.
	URL string
	// Redirect is the address on this machine to which the browser then returns.
	Redirect string
}

// logInByBrowser is the authorization code grant, with PKCE.
func (a *attempt) logInByBrowser(ctx context.Context, issuer *issuerMetadata, l *login) error {
	if err := a.checkAuthorizationEndpoint(issuer); err != nil {
		return err
	}
	back, err := listenForBrowser(ctx, cmp.Or(a.Settings.RedirectURI, mcpconfig.DefaultRedirect))
	if err != nil {
		return err
	}
	defer back.server.Close()
	l.Client, err = a.chooseClient(ctx, issuer, l.Scopes, back.address)
	if err != nil {
		return err
	}
	l.Redirect = a.Settings.RedirectURI

	config := oauth2.Config{
		ClientID:    l.Client.ID,
		Endpoint:    oauth2.Endpoint{AuthURL: issuer.AuthorizationEndpoint},
		RedirectURL: back.address,
		Scopes:      l.Scopes,
	}
	verifier := oauth2.GenerateVerifier()
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(verifier), oauth2.SetAuthURLParam("resource", l.Resource)}
	if slices.Contains(l.Scopes, offlineScope) { // OpenID Connect ignores that scope without this.
		options = append(options, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	if err := a.Ask(Prompt{URL: config.AuthCodeURL(back.state, options...), Redirect: back.address}); err != nil {
		return err
	}

	code, err := back.awaitCode(ctx, issuer)
	if err != nil {
		return err
	}
	return l.requestTokens(ctx, a.web, url.Values{
		"grant_type":    {mcpconfig.AuthorizationCode},
		"code":          {code},
		"code_verifier": {verifier},
		"redirect_uri":  {back.address},
	})
}

func (a *attempt) checkAuthorizationEndpoint(issuer *issuerMetadata) error {
	page, err := url.Parse(issuer.AuthorizationEndpoint)
	if err != nil || issuer.AuthorizationEndpoint == "" {
		return errors.New("its issuer names no page for logging in; set oauth.authorization_url in its entry")
	}
	if !slices.Contains(issuer.CodeChallengeMethodsSupported, pkceMethod) {
		return errors.New("its issuer does not say that it supports PKCE with S256; " +
			"if it does, name its metadata as oauth.metadata_url in the entry")
	}
	return checkAddress(page, a.onLoopback)
}

// A callback is the server on loopback to which the issuer sends the browser back.
type callback struct {
	address string
	// state tells the answer to this login from any other request.
	state   string
	server  *http.Server
	answers chan url.Values
}

// listenForBrowser serves a redirect address, on a free port if that has none.
func listenForBrowser(ctx context.Context, redirect string) (*callback, error) {
	address, err := url.Parse(redirect)
	if err != nil || address.Scheme != "http" || !tunnel.IsLoopback(address.Hostname()) {
		return nil, fmt.Errorf("the redirect address must be one on this machine, such as %s", mcpconfig.DefaultRedirect)
	}
	var config net.ListenConfig
	listener, err := config.Listen(ctx, "tcp", net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "0")))
	if err != nil {
		return nil, fmt.Errorf("waiting for the browser: %w; end what uses the port, or set oauth.redirect_uri in the entry", err)
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	address.Host = net.JoinHostPort(address.Hostname(), port)

	c := &callback{address: address.String(), state: rand.Text(), answers: make(chan url.Values, 1)}
	c.server = &http.Server{Handler: c, ReadHeaderTimeout: requestTimeout}
	go c.server.Serve(listener) //nolint:errcheck // It ends when the server is closed.
	return c, nil
}

func (c *callback) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	answer := req.URL.Query()
	if subtle.ConstantTimeCompare([]byte(answer.Get("state")), []byte(c.state)) != 1 {
		http.Error(w, "This is not the login that coord is waiting for.", http.StatusBadRequest)
		return
	}

	// The page goes out whole before the answer is handed on, which closes the server.
	const page = "coord has the answer. Close this page, and see your terminal for the result.\n"
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("Content-Length", strconv.Itoa(len(page)))
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, page) // The answer counts even if the browser has gone.
	_ = http.NewResponseController(w).Flush()
	select {
	case c.answers <- answer:
	default:
	}
}

// awaitCode waits for the browser, and returns the code that it brings from the issuer.
func (c *callback) awaitCode(ctx context.Context, issuer *issuerMetadata) (string, error) {
	var answer url.Values
	select {
	case answer = <-c.answers:
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}

	// By RFC 9207, a code from one issuer must not be shown to another.
	switch {
	case !answer.Has("iss") && issuer.AuthorizationResponseIssParameterSupported:
		return "", errors.New("the answer does not name its issuer, though the issuer says that it would")
	case answer.Has("iss") && issuer.Issuer != "" && answer.Get("iss") != issuer.Issuer:
		return "", fmt.Errorf("the answer comes from the issuer %.200q, not from %q", answer.Get("iss"), issuer.Issuer)
	case answer.Get("error") != "":
		return "", &issuerError{code: answer.Get("error"), description: answer.Get("error_description")}
	case answer.Get("code") == "":
		return "", errors.New("the answer has no code")
	}
	return answer.Get("code"), nil
}
