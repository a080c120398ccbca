package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/rpc/tunnel"
)

// offlineScope asks an issuer that knows it for a refresh token.
const offlineScope = "offline_access"

// A Request asks for a login.
type Request struct {
	Server Server
	// Settings are expanded.
	Settings mcpconfig.OAuth
	// MoreScopes are asked for beside the usual ones.
	MoreScopes []string
	// Ask tells the person which page to open. It does not wait for them.
	Ask func(Prompt) error
}

// A Result describes a new login.
type Result struct {
	Issuer string
	Scopes []string
	// Renews says that the login outlasts its first token.
	Renews bool
}

// An attempt is one try to log in.
type attempt struct {
	Request

	address    *url.URL
	onLoopback bool
	web        *http.Client
	challenge  challenge
	previous   login
}

// LogIn makes a login, which replaces any that the server has. It goes by what the server
// has asked of sessions since the last try. A failure leaves the old login as it was.
func (s *Store) LogIn(ctx context.Context, req Request) (Result, error) {
	file := s.fileOf(req.Server.URL)
	a, err := newAttempt(req, file, s.takeChallenge(file))
	if err != nil {
		return Result{}, err
	}
	l, err := a.run(ctx)
	if err != nil {
		return Result{}, errors.New(mask(err.Error(), a.Settings.ClientSecret))
	}

	var replaced login
	err = file.withLock(ctx, func(stored login) error {
		replaced = stored
		return file.write(l)
	})
	if err != nil {
		return Result{}, err
	}
	// With the same client, an issuer might end the new tokens with the old.
	if replaced.Client.ID != l.Client.ID {
		_ = replaced.revoke(ctx, a.web) // Nobody has these tokens any more.
	}
	return Result{Issuer: l.Issuer, Scopes: l.Scopes, Renews: l.canRenew()}, nil
}

func newAttempt(req Request, file loginFile, c challenge) (*attempt, error) {
	address, err := url.Parse(req.Server.URL)
	if err != nil {
		return nil, err
	}
	if err := checkAddress(address, true); err != nil {
		return nil, err
	}
	previous, err := file.read()
	if err != nil {
		return nil, err
	}

	a := &attempt{Request: req, address: address, challenge: c, previous: previous}
	a.onLoopback = tunnel.IsLoopback(address.Hostname())
	a.web = newWebClient(req.Server.Env, a.onLoopback)
	a.keepGivenClient()
	return a, nil
}

// keepGivenClient spares the user from naming a client, or its secret, at every login.
func (a *attempt) keepGivenClient() {
	earlier := a.previous.Client
	if !earlier.Given || cmp.Or(a.Settings.ClientID, earlier.ID) != earlier.ID {
		return
	}
	a.Settings.ClientID = earlier.ID
	a.Settings.RedirectURI = cmp.Or(a.Settings.RedirectURI, a.previous.Redirect)
	if a.Settings.PrivateKey == "" {
		a.Settings.ClientSecret = cmp.Or(a.Settings.ClientSecret, earlier.Secret)
	}
}

func (a *attempt) run(ctx context.Context) (login, error) {
	resource, err := a.findResource(ctx)
	if err != nil {
		return login{}, err
	}
	issuer, err := a.findIssuer(ctx, resource)
	if err != nil {
		return login{}, err
	}

	l := login{
		ID:            rand.Text(),
		Server:        a.Server.Name,
		OnLoopback:    a.onLoopback,
		Issuer:        issuerName(issuer),
		TokenURL:      issuer.TokenEndpoint,
		RevocationURL: issuer.RevocationEndpoint,
		Resource:      cmp.Or(a.Settings.Resource, resource.Resource),
		Grant:         a.Settings.Grant,
		Scopes:        a.chooseScopes(resource, issuer),
	}
	if l.Grant == mcpconfig.ClientCredentials {
		err = a.logInAsClient(ctx, issuer, &l)
	} else {
		err = a.logInByBrowser(ctx, issuer, &l)
	}
	return l, err
}

// issuerName stands in the endpoint for an issuer that the entry gives by endpoints alone.
func issuerName(issuer *issuerMetadata) string { return cmp.Or(issuer.Issuer, issuer.TokenEndpoint) }

// keepsIssuer reports whether the last login was at the same issuer. The name alone
// proves nothing, since an entry can give any.
func (a *attempt) keepsIssuer(issuer *issuerMetadata) bool {
	return a.previous.Issuer == issuerName(issuer) && a.previous.TokenURL == issuer.TokenEndpoint
}

// chooseScopes takes the entry's scopes, which are the user's limit. If it has none, it
// takes those that the server asks for, and keeps those of the last login.
func (a *attempt) chooseScopes(resource resourceMetadata, issuer *issuerMetadata) []string {
	scopes := strings.Fields(a.Settings.Scope)
	if len(scopes) == 0 {
		scopes = a.challenge.scopes
		if len(scopes) == 0 {
			scopes = resource.ScopesSupported
		}
		if a.keepsIssuer(issuer) {
			scopes = union(scopes, a.previous.Scopes)
		}
	}
	scopes = union(scopes, a.MoreScopes)

	// With no scope at all the issuer takes its default, which this one would displace.
	wantsRefresh := len(scopes) > 0 && a.Settings.Grant != mcpconfig.ClientCredentials
	if wantsRefresh && slices.Contains(issuer.ScopesSupported, offlineScope) {
		scopes = union(scopes, []string{offlineScope})
	}
	return scopes
}

// logInAsClient is the client credentials grant, which needs no person.
func (a *attempt) logInAsClient(ctx context.Context, issuer *issuerMetadata, l *login) (err error) {
	if a.Settings.ClientID == "" || a.Settings.ClientSecret+a.Settings.PrivateKey == "" {
		return errors.New("its grant needs oauth.client_id, and oauth.client_secret or oauth.private_key")
	}
	l.Client, err = a.givenClient(issuer)
	if err != nil {
		return err
	}
	return l.requestTokens(ctx, a.web, l.clientCredentialsGrant())
}
