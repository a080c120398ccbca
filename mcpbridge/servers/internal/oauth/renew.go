package oauth

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/agentcoord/coord/internal/editors/mcpconfig"
	"github.com/agentcoord/coord/internal/host/proc"
)

// renewalTries is how often an issuer that is busy or out of reach is asked.
const renewalTries = 3

// currentToken returns the access token, which it renews if that is due. It returns ""
// if there is no login.
func (f loginFile) currentToken(ctx context.Context, env proc.Env) (string, error) {
	l, err := f.read()
	if err != nil || !l.canRenew() || l.RenewAt.IsZero() || time.Now().Before(l.RenewAt) {
		return l.AccessToken, err
	}
	token, err := f.renew(ctx, env, l.AccessToken)
	if err != nil && time.Now().Before(l.ExpiresAt) {
		return l.AccessToken, nil
	}
	return token, err
}

func (l login) canRenew() bool {
	return l.RefreshToken != "" || (l.Grant == mcpconfig.ClientCredentials && l.AccessToken != "")
}

// renew returns the token that takes the place of stale, which is "" if the login has ended.
// An issuer may allow a refresh token one use, and end the login at a second. So callers
// take turns, and all but the first find the new token stored.
func (f loginFile) renew(ctx context.Context, env proc.Env, stale string) (token string, _ error) {
	err := f.withLock(ctx, func(l login) error {
		token = l.AccessToken
		if token != stale || !l.canRenew() {
			return nil
		}

		// The answer must be stored even if the caller leaves, as it may hold the only refresh token.
		err := l.refresh(context.WithoutCancel(ctx), env)
		if refused, ok := errors.AsType[*issuerError](err); ok && refused.endsLogin() {
			l.tokens = tokens{}
		} else if err != nil {
			return fmt.Errorf("renewing its login: %w", err)
		}
		token = l.AccessToken
		return f.write(l)
	})
	return token, err
}

// refresh gives the login new tokens. It takes no longer than [requestTimeout].
func (l *login) refresh(ctx context.Context, env proc.Env) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	web := newWebClient(env, l.OnLoopback)

	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		params := url.Values{"grant_type": {"refresh_token"}, "refresh_token": {l.RefreshToken}}
		if l.Grant == mcpconfig.ClientCredentials {
			params = l.clientCredentialsGrant()
		}
		err := l.requestTokens(ctx, web, params)
		if refused, ok := errors.AsType[*issuerError](err); ok && !refused.isPassing() {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxTries(renewalTries))
	return err
}
