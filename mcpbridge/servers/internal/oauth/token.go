package oauth

// This file makes the requests to an issuer's endpoints for tokens and for revocation.

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
)

// renewalLead is how long before its end a token is renewed, unless it is short-lived.
const renewalLead = time.Minute

// An issuerError is an issuer's refusal to give tokens.
type issuerError struct {
	status int
	// code is one of RFC 6749, and may be empty.
	code        string
	description string
}

func (e *issuerError) Error() string {
	text := "the issuer answered " + cmp.Or(e.code, fmt.Sprint("HTTP ", e.status))
	if e.description != "" {
		text += fmt.Sprintf(": %.300s", e.description)
	}
	return text
}

// isPassing reports whether the same request may succeed later.
func (e *issuerError) isPassing() bool {
	busy := e.code == "temporarily_unavailable" || e.code == "server_error"
	return busy || e.status == http.StatusTooManyRequests || e.status >= http.StatusInternalServerError
}

// endsLogin tells the issuer's own refusal from that of a proxy in front of it.
func (e *issuerError) endsLogin() bool {
	isTokenStatus := e.status == http.StatusBadRequest || e.status == http.StatusUnauthorized
	return !e.isPassing() && (e.code != "" || isTokenStatus)
}

func (l *login) clientCredentialsGrant() url.Values {
	params := url.Values{"grant_type": {mcpconfig.ClientCredentials}}
	if len(l.Scopes) > 0 {
		params.Set("scope", strings.Join(l.Scopes, " "))
	}
	return params
}

// requestTokens asks for tokens under the grant in params, and makes them the login's.
func (l *login) requestTokens(ctx context.Context, web *http.Client, params url.Values) error {
	params.Set("resource", l.Resource)
	if err := l.Client.addAssertion(params, l.Issuer); err != nil {
		return err
	}

	// Despite its name this serves any grant, and unlike oauth2.Config it can name the
	// resource in a refresh.
	request := clientcredentials.Config{
		ClientID:       l.Client.ID,
		ClientSecret:   l.Client.Secret,
		AuthStyle:      l.Client.authStyle(),
		TokenURL:       l.TokenURL,
		EndpointParams: params,
	}
	token, err := request.Token(context.WithValue(ctx, oauth2.HTTPClient, web))
	if refused, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		description := mask(refused.ErrorDescription, l.RefreshToken, l.Client.Secret, params.Get("code"))
		return &issuerError{status: refused.Response.StatusCode, code: refused.ErrorCode, description: description}
	}
	if err != nil {
		return err
	}

	l.tokens = tokens{
		AccessToken:  token.AccessToken,
		RefreshToken: cmp.Or(token.RefreshToken, l.RefreshToken),
		ExpiresAt:    token.Expiry,
	}
	if !token.Expiry.IsZero() {
		l.RenewAt = token.Expiry.Add(-min(renewalLead, time.Until(token.Expiry)/4))
	}
	if granted, _ := token.Extra("scope").(string); granted != "" {
		l.Scopes = strings.Fields(granted)
	}
	return nil
}

// revoke asks the issuer to end the login's tokens, as in RFC 7009.
func (l *login) revoke(ctx context.Context, web *http.Client) error {
	if l.AccessToken == "" {
		return nil
	}
	if l.RevocationURL == "" {
		return errors.New("the issuer offers no revocation")
	}
	if l.RefreshToken == "" {
		return l.revokeToken(ctx, web, "access_token", l.AccessToken)
	}
	if err := l.revokeToken(ctx, web, "refresh_token", l.RefreshToken); err != nil {
		return err
	}
	// An issuer need not be able to revoke an access token, which soon expires anyway.
	_ = l.revokeToken(ctx, web, "access_token", l.AccessToken)
	return nil
}

func (l *login) revokeToken(ctx context.Context, web *http.Client, kind, token string) error {
	form := url.Values{"token": {token}, "token_type_hint": {kind}}
	if err := l.Client.addAssertion(form, l.Issuer); err != nil {
		return err
	}
	inHeader := l.Client.authStyle() != oauth2.AuthStyleInParams
	if !inHeader {
		form.Set("client_id", l.Client.ID)
	}
	if !inHeader && l.Client.Secret != "" {
		form.Set("client_secret", l.Client.Secret)
	}

	req, err := http.NewRequestWithContext(ctx, http.MethodPost, l.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if inHeader {
		req.SetBasicAuth(url.QueryEscape(l.Client.ID), url.QueryEscape(l.Client.Secret))
	}
	resp, err := web.Do(req)
	if err != nil {
		return err
	}
	_ = resp.Body.Close()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return &issuerError{status: resp.StatusCode}
	}
	return nil
}
