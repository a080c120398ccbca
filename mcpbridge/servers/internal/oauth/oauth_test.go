package oauth

import (
	"context"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/mcpbridge/servers/internal/oauth/oauthtest"
)

// A fixture is a store, and a server that it can log in to.
type fixture struct {
	*oauthtest.Server

	t      *testing.T
	store  *Store
	remote Server
}

func newFixture(t *testing.T) fixture {
	t.Parallel()
	server := oauthtest.Start(t)
	return fixture{server, t, NewStore(t.TempDir()), Server{Name: "db", URL: server.URL}}
}

func (f fixture) get(address string) (status int) {
	req, _ := http.NewRequestWithContext(f.t.Context(), http.MethodGet, address, nil)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		f.t.Fatal(err)
	}
	_ = resp.Body.Close()
	return resp.StatusCode
}

// ping makes a request that needs the scope "read".
func (f fixture) ping(ctx context.Context, session *Session) error {
	req, _ := http.NewRequestWithContext(ctx, http.MethodPost, f.URL, strings.NewReader("{}"))
	resp, err := session.Send(req, http.DefaultTransport.RoundTrip)
	if err != nil {
		return err
	}
	return resp.Body.Close()
}

func (f fixture) mustPing() {
	f.t.Helper()
	if err := f.ping(f.t.Context(), f.store.Open(f.remote)); err != nil {
		f.t.Fatal(err)
	}
}

func (f fixture) tryLogIn(settings mcpconfig.OAuth, browser func(Prompt)) (Result, error) {
	_ = f.ping(f.t.Context(), f.store.OpenAnonymous(f.remote))
	return f.store.LogIn(f.t.Context(), Request{Server: f.remote, Settings: settings, Ask: func(p Prompt) error {
		browser(p)
		return nil
	}})
}

func (f fixture) allow(p Prompt) { f.get(p.URL) }

func (f fixture) logIn(settings mcpconfig.OAuth) Result {
	f.t.Helper()
	result, err := f.tryLogIn(settings, f.allow)
	if err != nil {
		f.t.Fatal(err)
	}
	return result
}

func (f fixture) answerWith(path string, status int, body map[string]any) {
	f.Override(path, func(w http.ResponseWriter, _ *http.Request) { oauthtest.Reply(w, status, body) })
}

func (f fixture) changeMetadata(key string, value any) {
	metadata := f.Metadata()
	metadata[key] = value
	f.answerWith(issuerMetadataPath, http.StatusOK, metadata)
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got %v, want an error with %q", err, part)
	}
}

func TestOneCallerRenewsForAll(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{})
	f.Expire()

	var callers sync.WaitGroup
	for range 30 {
		session := NewStore(f.store.dir).Open(f.remote) // It shares only the folder, as another daemon would.
		callers.Go(func() {
			if err := f.ping(t.Context(), session); err != nil {
				t.Error(err)
			}
		})
	}
	callers.Wait()
	if n := f.Refreshes(); n != 1 {
		t.Errorf("%d refreshes", n)
	}
}

func TestATokenIsRenewedBeforeTheServerRefusesIt(t *testing.T) {
	f := newFixture(t)
	f.SetLifetime(-1)
	f.logIn(mcpconfig.OAuth{})
	f.SetLifetime(3600)
	f.mustPing()
	f.mustPing()
	if n := f.Refreshes(); n != 1 {
		t.Errorf("%d refreshes", n)
	}
}

func TestACallerThatLeavesLosesNoToken(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{})
	f.Expire()
	ctx, leave := context.WithCancel(t.Context())
	f.Override("/token", func(w http.ResponseWriter, _ *http.Request) {
		leave()
		oauthtest.Reply(w, http.StatusOK, map[string]any{"access_token": "a", "refresh_token": "the only one"})
	})
	_ = f.ping(ctx, f.store.Open(f.remote))
	if l, _ := f.store.fileOf(f.URL).read(); l.RefreshToken != "the only one" {
		t.Errorf("stored %q", l.RefreshToken)
	}
}

func TestAnIssuersFaultDoesNotEndTheLogin(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{})
	f.Expire()
	f.answerWith("/token", http.StatusForbidden, nil) // A proxy answers like this.
	wantError(t, f.ping(t.Context(), f.store.Open(f.remote)), "renewing its login: the issuer answered HTTP 403")

	f.Override("/token", func(w http.ResponseWriter, _ *http.Request) {
		f.Override("/token", nil)
		w.WriteHeader(http.StatusServiceUnavailable)
	})
	f.mustPing()
}

func TestALoginThatTheIssuerEndedIsTriedOnce(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{})
	f.EndLogins()
	session := f.store.Open(f.remote)
	for range 3 {
		if err := f.ping(t.Context(), session); !errors.Is(err, ErrLoginLost) {
			t.Errorf("got %v", err)
		}
	}
	if n := f.Refreshes(); n != 1 {
		t.Errorf("%d refreshes", n)
	}
}

func TestATokenIsOnlyForItsURL(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{})
	other := f.store.Open(Server{Name: "db", URL: f.URL + "?tenant=b"})
	wantError(t, f.ping(t.Context(), other), "it needs a login; a person can run `coord servers login db`")
}

func TestLoggingInMendsADamagedFile(t *testing.T) {
	f := newFixture(t)
	if err := os.WriteFile(string(f.store.fileOf(f.URL))+fileSuffix, []byte(`{"access_to`), 0o644); err != nil {
		t.Fatal(err)
	}
	wantError(t, f.ping(t.Context(), f.store.Open(f.remote)), "it needs a login")
	f.logIn(mcpconfig.OAuth{})
	f.mustPing()
}

func TestANewLoginRevokesTheOldAndAFailedOneKeepsIt(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{})
	f.logIn(mcpconfig.OAuth{})
	f.answerWith("/register", http.StatusForbidden, nil)
	_, err := f.tryLogIn(mcpconfig.OAuth{}, f.allow)
	wantError(t, err, "--client-id")
	f.mustPing()
	if logins := f.Logins(); len(logins) != 1 {
		t.Errorf("the issuer has the logins %q", logins)
	}
}

func TestAClientOfItsOwnRenewsWithItsKey(t *testing.T) {
	f := newFixture(t)
	public, private, _ := ed25519.GenerateKey(nil)
	encoded, _ := x509.MarshalPKCS8PrivateKey(private)
	f.Override("/token", func(w http.ResponseWriter, req *http.Request) {
		var claims jwt.Claims
		assertion, err := jwt.ParseSigned(req.FormValue("client_assertion"), []jose.SignatureAlgorithm{jose.EdDSA})
		if err != nil || assertion.Claims(public, &claims) != nil || !claims.Audience.Contains(f.Issuer) {
			t.Errorf("the proof is wrong: %v, %+v", err, claims)
		}
		oauthtest.Reply(w, http.StatusOK, map[string]any{"access_token": claims.ID})
	})

	settings := mcpconfig.OAuth{Grant: mcpconfig.ClientCredentials, ClientID: "job", PrivateKey: "no key"}
	_, err := f.tryLogIn(settings, nil)
	wantError(t, err, "PKCS #8")
	settings.PrivateKey = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encoded}))
	f.logIn(settings)

	file := f.store.fileOf(f.URL)
	first, _ := file.currentToken(t.Context(), nil)
	if second, err := file.renew(t.Context(), nil, first); err != nil || second == first || second == "" {
		t.Errorf("after %q came %q, %v", first, second, err)
	}
}

func TestTheEntrysScopesAreALimit(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{Scope: "read write"})
	if got := f.logIn(mcpconfig.OAuth{Scope: "list"}).Scopes; !slices.Equal(got, []string{"list"}) {
		t.Errorf("got %q", got)
	}
}

func TestAGivenClientIsKeptForItsIssuer(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{ClientID: "mine", ClientSecret: "hush"})
	f.logIn(mcpconfig.OAuth{})
	if logins := f.Logins(); !slices.Equal(logins, []string{"mine", "mine"}) {
		t.Errorf("the issuer has the logins %q", logins)
	}

	other := oauthtest.Start(t).Issuer
	_, err := f.tryLogIn(mcpconfig.OAuth{Issuer: f.Issuer, AuthorizationURL: other, TokenURL: other}, f.allow)
	wantError(t, err, "log out first")

	f.answerWith("/metadata", http.StatusOK, map[string]any{"resource": f.URL, "authorization_servers": []string{other}})
	_, err = f.tryLogIn(mcpconfig.OAuth{}, f.allow)
	wantError(t, err, "log out first")
}

func TestTheEntryCanNameWhatIsNotDiscovered(t *testing.T) {
	f := newFixture(t)
	f.Override("/metadata", http.NotFound)
	f.logIn(mcpconfig.OAuth{MetadataURL: f.Issuer + issuerMetadataPath})
	f.logIn(mcpconfig.OAuth{Issuer: f.Issuer})
	f.logIn(mcpconfig.OAuth{ClientID: "mine", AuthorizationURL: f.Issuer + "/authorize", TokenURL: f.Issuer + "/token"})
	f.Expire()
	f.mustPing()
}

func TestWhatCannotBeTrustedIsRefusedBeforeABrowserOpens(t *testing.T) {
	for want, spoil := range map[string]func(fixture){
		"not its own address": func(f fixture) {
			f.answerWith("/metadata", http.StatusOK, map[string]any{"resource": f.Issuer})
		},
		"the metadata of another issuer": func(f fixture) {
			f.Override("/metadata", http.NotFound)
			f.changeMetadata("issuer", f.Issuer) // The server now has this document too.
		},
		"does not match issuer": func(f fixture) { f.changeMetadata("issuer", f.URL) },
		"supports PKCE":         func(f fixture) { f.changeMetadata("code_challenge_methods_supported", []string{"plain"}) },
		"no https:// address":   func(f fixture) { f.changeMetadata("authorization_endpoint", "app://localhost/open") },
		"registers no clients":  func(f fixture) { f.changeMetadata("registration_endpoint", "") },
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t)
			spoil(f)
			_, err := f.tryLogIn(mcpconfig.OAuth{}, func(Prompt) { t.Fatal("a browser was opened") })
			wantError(t, err, want)
		})
	}
}

func TestOnlyTheIssuersAnswerCounts(t *testing.T) {
	for answer, want := range map[string]string{
		"error=access_denied&error_description=no": "the issuer answered access_denied: no",
		"code=c&iss=other":                         `comes from the issuer "other"`,
		"code=guessed":                             "invalid_grant",
		"code=":                                    "has no code",
	} {
		t.Run(want, func(t *testing.T) {
			f := newFixture(t)
			_, err := f.tryLogIn(mcpconfig.OAuth{}, func(p Prompt) {
				if status := f.get(p.Redirect + "?state=stale&error=ignored"); status != http.StatusBadRequest {
					t.Errorf("an answer to another login got HTTP %d", status)
				}
				page, _ := url.Parse(p.URL)
				f.get(fmt.Sprintf("%s?state=%s&%s", p.Redirect, page.Query().Get("state"), answer))
			})
			wantError(t, err, want)
		})
	}
}

func TestSecretsFollowNoRedirect(t *testing.T) {
	f := newFixture(t)
	f.Override("/token", http.RedirectHandler("/elsewhere", http.StatusTemporaryRedirect).ServeHTTP)
	f.Override("/elsewhere", func(http.ResponseWriter, *http.Request) { t.Error("the code was passed on") })
	_, err := f.tryLogIn(mcpconfig.OAuth{}, f.allow)
	wantError(t, err, "HTTP 307")
}

func TestLogoutDeletesTokensThatItCannotRevoke(t *testing.T) {
	f := newFixture(t)
	f.logIn(mcpconfig.OAuth{})
	f.answerWith("/revoke", http.StatusServiceUnavailable, nil)
	ended, err := f.store.LogOutAll(t.Context(), nil)
	if err != nil || len(ended) != 1 {
		t.Fatalf("got %v, %v", ended, err)
	}
	wantError(t, ended[0].NotRevoked, "HTTP 503")
	wantError(t, f.ping(t.Context(), f.store.Open(f.remote)), "it needs a login")
}

func TestCheckAddress(t *testing.T) {
	for _, tc := range []struct {
		address          string
		serverOnLoopback bool
		allowed          bool
	}{
		{"https://id.test/token", false, true},
		{"http://id.test/token", true, false},
		{"http://localhost:1/token", true, true},
		{"http://[::1]:1/token", false, false},
		{"https://127.0.0.1/token", false, false},
		{"file:///page", true, false},
	} {
		address, _ := url.Parse(tc.address)
		if err := checkAddress(address, tc.serverOnLoopback); (err == nil) != tc.allowed {
			t.Errorf("%+v: got %v", tc, err)
		}
	}
}

func TestCovers(t *testing.T) {
	address, _ := url.Parse("https://db.test/a/mcp?project=1")
	for resource, want := range map[string]bool{
		"https://db.test/a/mcp":   true,
		"https://db.test/a/mcp/":  true,
		"https://DB.test:443":     true,
		"https://db.test/a/m":     false,
		"https://db.test/b":       false,
		"https://db.test.example": false,
		"http://db.test/a/mcp":    false,
	} {
		if got := covers(resource, address); got != want {
			t.Errorf("%s: got %t", resource, got)
		}
	}
}
