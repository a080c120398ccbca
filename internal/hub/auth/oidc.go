package auth

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/agentcoord/coord/internal/identity"
	"github.com/agentcoord/coord/proto/errcode"
)

// leeway allows for the issuer's clock.
const leeway = time.Minute

// Issuer checks the JWTs of an OIDC provider. It fetches the keys when it first
// meets one that it lacks, so it follows their rotation, and a hub can start
// before its provider.
type Issuer struct {
	URL, Audience string
	// KeysURL left empty is found by discovery.
	KeysURL string
	// Workspace is that of a JWT without the claim "workspace".
	Workspace string

	mu       sync.Mutex
	client   *http.Client
	verifier *oidc.IDTokenVerifier
}

type claims struct {
	Username  string  `json:"preferred_username"`
	Client    string  `json:"azp"`
	Workspace string  `json:"workspace"`
	NotBefore float64 `json:"nbf"`
	Realm     struct {
		Roles []string `json:"roles"`
	} `json:"realm_access"`
}

func (i *Issuer) verify(ctx context.Context, jwt string) (*Principal, error) {
	verifier, err := i.connect(ctx)
	if err != nil {
		return nil, err
	}
	token, err := verifier.Verify(ctx, jwt)
	var c claims
	if err == nil {
		err = token.Claims(&c)
	}
	now := time.Now()
	switch {
	case err != nil && strings.Contains(err.Error(), "fetching keys"): // the library wraps no type for this
		return nil, errcode.Unavailable.Errorf("the OIDC issuer's keys cannot be had: %w", err)
	case err != nil:
		return nil, errcode.Unauthenticated.Errorf("the JWT is refused: %.300s", err.Error())
	case now.After(token.Expiry.Add(leeway)):
		return nil, errExpired
	case c.NotBefore > float64(now.Add(leeway).Unix()):
		return nil, errcode.Unauthenticated.Errorf("the JWT is not valid yet; check the issuer's clock")
	}
	p := c.principal(token.Subject, i.Workspace)
	p.ExpiresAt = token.Expiry.Add(leeway).UnixMilli()
	if err := check(p); err != nil {
		return nil, errcode.Unauthenticated.Errorf("the JWT is refused: %s", err.Error())
	}
	return p, nil
}

func (c claims) principal(subject, workspace string) *Principal {
	p := &Principal{Name: cmp.Or(c.Username, c.Client, subject), Workspace: cmp.Or(c.Workspace, workspace)}
	p.ID = digest("jwt\n" + subject + "\n" + p.Name)[:idLength]
	switch {
	case slices.Contains(c.Realm.Roles, identity.Human):
		p.Kind = Person
	case slices.Contains(c.Realm.Roles, Machine):
		p.Kind = Machine
	default:
		p.Kind, p.Agents, p.Roles = Agent, []string{p.Name}, c.Realm.Roles
	}
	return p
}

func (i *Issuer) connect(ctx context.Context) (*oidc.IDTokenVerifier, error) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.verifier != nil {
		return i.verifier, nil
	}
	if i.client == nil {
		i.client = &http.Client{Timeout: 10 * time.Second, Transport: paced{rate.NewLimiter(2, 4)}}
	}
	// The library's own check of the times has another leeway.
	config := &oidc.Config{ClientID: i.Audience, SupportedSigningAlgs: []string{oidc.RS256, oidc.ES256}, SkipExpiryCheck: true}
	lasting := oidc.ClientContext(context.Background(), i.client)
	if i.KeysURL != "" {
		i.verifier = oidc.NewVerifier(i.URL, oidc.NewRemoteKeySet(lasting, i.KeysURL), config)
		return i.verifier, nil
	}
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), i.URL)
	if err != nil {
		return nil, errcode.Unavailable.Errorf("the OIDC issuer cannot be reached: %w", err)
	}
	i.verifier = provider.VerifierContext(lasting, config)
	return i.verifier, nil
}

// paced keeps JWTs with unknown keys from becoming a flood on the issuer.
type paced struct{ limiter *rate.Limiter }

func (p paced) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := p.limiter.Wait(r.Context()); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(r)
}
