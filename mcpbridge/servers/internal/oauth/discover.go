package oauth

// This file finds out who issues a server's tokens: by RFC 9728 and RFC 8414, or as the
// entry says.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const (
	resourceMetadataPath = "/.well-known/oauth-protected-resource"
	issuerMetadataPath   = "/.well-known/oauth-authorization-server"
)

type (
	resourceMetadata = oauthex.ProtectedResourceMetadata
	issuerMetadata   = oauthex.AuthServerMeta
)

// findResource returns the server's description of itself. For a server that has none,
// as under the revision 2025-03-26, it returns one that names no issuer.
func (a *attempt) findResource(ctx context.Context) (resourceMetadata, error) {
	origin := originOf(a.address)
	places := []string{
		a.challenge.metadataURL,
		origin + resourceMetadataPath + strings.TrimSuffix(a.address.EscapedPath(), "/"),
		origin + resourceMetadataPath,
	}
	for _, place := range slices.Compact(places) {
		if place == "" {
			continue
		}
		var found resourceMetadata
		err := getJSON(ctx, a.web, place, &found)
		switch {
		case errors.Is(err, errNoDocument), err == nil && found.Resource == "":
		case err != nil:
			return found, fmt.Errorf("reading its metadata: %w", err)
		case a.Settings.Resource == "" && !covers(found.Resource, a.address):
			return found, fmt.Errorf("it asks for a token for %q, which is not its own address; "+
				"if that is right, set oauth.resource in its entry", found.Resource)
		default:
			return found, nil
		}
	}
	return resourceMetadata{Resource: origin + a.address.EscapedPath()}, nil
}

// covers reports whether a resource is the server at address, or a folder above it. A
// server that could name any other would be handed tokens that are good elsewhere.
func covers(resource string, address *url.URL) bool {
	named, err := url.Parse(resource)
	if err != nil || !strings.EqualFold(withoutDefaultPort(named), withoutDefaultPort(address)) {
		return false
	}
	return strings.HasPrefix(address.Path+"/", strings.TrimSuffix(named.Path, "/")+"/")
}

func withoutDefaultPort(address *url.URL) string {
	if address.Scheme == "https" {
		return strings.TrimSuffix(originOf(address), ":443")
	}
	return strings.TrimSuffix(originOf(address), ":80")
}

// findIssuer returns the endpoints of the resource's issuer, and what that can do.
func (a *attempt) findIssuer(ctx context.Context, resource resourceMetadata) (*issuerMetadata, error) {
	name := a.Settings.Issuer
	if name == "" && len(resource.AuthorizationServers) > 0 {
		name = resource.AuthorizationServers[0]
	}

	issuer, err := a.readIssuer(ctx, name)
	if err != nil {
		return nil, err
	}
	issuer.AuthorizationEndpoint = cmp.Or(a.Settings.AuthorizationURL, issuer.AuthorizationEndpoint)
	issuer.TokenEndpoint = cmp.Or(a.Settings.TokenURL, issuer.TokenEndpoint)
	if issuer.TokenEndpoint == "" {
		return nil, errors.New("its issuer names no endpoint for tokens; set oauth.token_url in its entry")
	}
	return issuer, nil
}

// readIssuer reads the metadata of an issuer. With no name, that is the server itself.
func (a *attempt) readIssuer(ctx context.Context, name string) (*issuerMetadata, error) {
	if place := a.Settings.MetadataURL; place != "" {
		issuer := &issuerMetadata{}
		if err := getJSON(ctx, a.web, place, issuer); err != nil {
			return nil, fmt.Errorf("reading oauth.metadata_url: %w", err)
		}
		return assumePKCE(issuer), nil
	}

	issuer, err := a.discoverIssuer(ctx, name)
	switch {
	case a.Settings.TokenURL != "" && issuer != nil && issuer.TokenEndpoint == a.Settings.TokenURL:
		return assumePKCE(issuer), nil
	case a.Settings.TokenURL != "": // What was found, if anything, is about another issuer.
		return assumePKCE(&issuerMetadata{Issuer: a.Settings.Issuer}), nil
	case err != nil:
		return nil, fmt.Errorf("reading its issuer's metadata: %w; oauth.metadata_url in its entry can name that", err)
	case issuer == nil:
		return nil, fmt.Errorf("its issuer %q has no metadata; set oauth.authorization_url and oauth.token_url in its entry", name)
	}
	return issuer, nil
}

// discoverIssuer looks in the well-known places, and returns nil if those have nothing. With
// no name it follows the revision 2025-03-26, in which the server's own host is the issuer.
func (a *attempt) discoverIssuer(ctx context.Context, name string) (*issuerMetadata, error) {
	if name != "" {
		return auth.GetAuthServerMetadata(ctx, name, a.web)
	}

	origin := originOf(a.address)
	issuer := &issuerMetadata{}
	err := getJSON(ctx, a.web, origin+issuerMetadataPath, issuer)
	switch {
	case errors.Is(err, errNoDocument), err == nil && issuer.TokenEndpoint == "":
		return assumePKCE(&issuerMetadata{
			Issuer:                origin,
			AuthorizationEndpoint: origin + "/authorize",
			TokenEndpoint:         origin + "/token",
			RegistrationEndpoint:  origin + "/register",
		}), nil
	case err != nil:
		return nil, err
	case !strings.HasPrefix(issuer.Issuer+"/", origin+"/"):
		return nil, fmt.Errorf("%s has the metadata of another issuer, %.200q", origin, issuer.Issuer)
	}
	return issuer, nil
}

// assumePKCE is for an issuer that the user has named, or that has no way to say.
func assumePKCE(issuer *issuerMetadata) *issuerMetadata {
	if issuer.CodeChallengeMethodsSupported == nil {
		issuer.CodeChallengeMethodsSupported = []string{pkceMethod}
	}
	return issuer
}
