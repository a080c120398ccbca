package oauth

// This file decides as which OAuth client coord appears, and how it proves that.

import (
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// The ways in which a client proves who it is, as RFC 7591 names them.
const (
	noProof        = "none"
	secretInHeader = "client_secret_basic"
	secretInForm   = "client_secret_post"
)

// assertionLifetime is how long a proof by private key is valid.
const assertionLifetime = 5 * time.Minute

// A client is coord's identity at one issuer.
type client struct {
	ID         string `json:"id"`
	Secret     string `json:"secret,omitempty"`
	PrivateKey string `json:"private_key,omitempty"`
	// Proof says where the secret goes. If it is empty, each place is tried.
	Proof string `json:"proof,omitempty"`
	// Given says that the user named the client, which coord did not register.
	Given bool `json:"given,omitempty"`
}

// chooseClient takes the client that the user has named, or else the one of a metadata
// document, or else registers one. It registers anew for each login, since an issuer that
// has dropped a client says so only to the browser.
func (a *attempt) chooseClient(ctx context.Context, issuer *issuerMetadata, scopes []string, redirect string) (client, error) {
	settings := a.Settings
	switch {
	case settings.ClientID != "":
		return a.givenClient(issuer)
	case settings.ClientMetadataURL != "" && issuer.ClientIDMetadataDocumentSupported:
		return client{ID: settings.ClientMetadataURL}, nil
	case issuer.RegistrationEndpoint == "":
		return client{}, errors.New("its issuer registers no clients; " + adviceOnClient)
	}

	registered, err := oauthex.RegisterClient(ctx, issuer.RegistrationEndpoint, &oauthex.ClientRegistrationMetadata{
		ClientName:              "coord",
		ApplicationType:         "native",
		RedirectURIs:            []string{redirect},
		GrantTypes:              grantTypes(issuer),
		ResponseTypes:           []string{"code"},
		Scope:                   strings.Join(scopes, " "),
		TokenEndpointAuthMethod: chooseProof(issuer, noProof, secretInHeader, secretInForm),
	}, a.web)
	if err != nil {
		return client{}, fmt.Errorf("registering a client: %.300s; %s", err.Error(), adviceOnClient)
	}
	return client{ID: registered.ClientID, Secret: registered.ClientSecret, Proof: registered.TokenEndpointAuthMethod}, nil
}

const adviceOnClient = "if it speaks OAuth, register one yourself and pass --client-id"

func grantTypes(issuer *issuerMetadata) []string {
	if issuer.GrantTypesSupported == nil || slices.Contains(issuer.GrantTypesSupported, "refresh_token") {
		return []string{"authorization_code", "refresh_token"}
	}
	return []string{"authorization_code"}
}

// givenClient refuses to show a client to another issuer than at the last login.
func (a *attempt) givenClient(issuer *issuerMetadata) (client, error) {
	given := client{ID: a.Settings.ClientID, Secret: a.Settings.ClientSecret, PrivateKey: a.Settings.PrivateKey, Given: true}
	if a.previous.Client.ID == given.ID && !a.keepsIssuer(issuer) {
		return client{}, fmt.Errorf("its tokens came from %q and would now come from %q; "+
			"if the client %q belongs there too, log out first", a.previous.TokenURL, issuer.TokenEndpoint, given.ID)
	}
	if issuer.TokenEndpointAuthMethodsSupported != nil {
		given.Proof = chooseProof(issuer, secretInHeader, secretInForm)
	}
	return given, nil
}

// chooseProof returns the first of the ways that the issuer supports, or else the first.
func chooseProof(issuer *issuerMetadata, ways ...string) string {
	for _, way := range ways {
		if slices.Contains(issuer.TokenEndpointAuthMethodsSupported, way) {
			return way
		}
	}
	return ways[0]
}

func (c client) authStyle() oauth2.AuthStyle {
	switch {
	case c.Secret == "" || c.Proof == secretInForm || c.Proof == noProof:
		return oauth2.AuthStyleInParams
	case c.Proof == secretInHeader:
		return oauth2.AuthStyleInHeader
	default:
		return oauth2.AuthStyleAutoDetect
	}
}

// addAssertion adds the proof of RFC 7523 to a request, if the client has a private key.
func (c client) addAssertion(form url.Values, issuer string) error {
	if c.PrivateKey == "" {
		return nil
	}
	key, err := parseSigningKey(c.PrivateKey)
	if err != nil {
		return err
	}
	signer, err := jose.NewSigner(key, nil)
	if err != nil {
		return fmt.Errorf("using oauth.private_key: %w", err)
	}
	assertion, err := jwt.Signed(signer).Claims(jwt.Claims{
		ID:       rand.Text(),
		Issuer:   c.ID,
		Subject:  c.ID,
		Audience: jwt.Audience{issuer},
		IssuedAt: jwt.NewNumericDate(time.Now()),
		Expiry:   jwt.NewNumericDate(time.Now().Add(assertionLifetime)),
	}).Serialize()
	if err != nil {
		return fmt.Errorf("signing with oauth.private_key: %w", err)
	}
	form.Set("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer")
	form.Set("client_assertion", assertion)
	return nil
}

func parseSigningKey(text string) (jose.SigningKey, error) {
	var key any
	if block, _ := pem.Decode([]byte(text)); block != nil {
		key, _ = x509.ParsePKCS8PrivateKey(block.Bytes) // The error below says what is wanted.
	}
	switch key.(type) {
	case *rsa.PrivateKey:
		return jose.SigningKey{Algorithm: jose.RS256, Key: key}, nil
	case *ecdsa.PrivateKey:
		return jose.SigningKey{Algorithm: jose.ES256, Key: key}, nil
	case ed25519.PrivateKey:
		return jose.SigningKey{Algorithm: jose.EdDSA, Key: key}, nil
	}
	return jose.SigningKey{}, errors.New("oauth.private_key must be an RSA, P-256 or Ed25519 key in PKCS #8 PEM, " +
		"as `openssl pkey` writes it")
}
