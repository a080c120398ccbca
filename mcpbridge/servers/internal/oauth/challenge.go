package oauth

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// maxScopes bounds what a server can make a daemon remember.
const maxScopes = 1000

// A challenge is what a server asks for when it refuses a request.
type challenge struct {
	// metadataURL leads to the server's description of itself.
	metadataURL string
	scopes      []string
	// lacksScope says that the token was valid, but did not allow the request.
	lacksScope bool
}

// challengeOf reports whether a response is a refusal that a login might mend.
func challengeOf(resp *http.Response) (_ challenge, isRefusal bool) {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return challenge{}, false
	}

	// A header that does not parse leaves the well-known addresses to go by.
	offered, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate"))
	var params map[string]string
	if i := slices.IndexFunc(offered, func(c oauthex.Challenge) bool { return c.Scheme == "bearer" }); i >= 0 {
		params = offered[i].Params
	}
	c := challenge{
		metadataURL: params["resource_metadata"],
		scopes:      strings.Fields(params["scope"]),
		lacksScope:  params["error"] == "insufficient_scope",
	}
	return c, resp.StatusCode == http.StatusUnauthorized || c.lacksScope
}

// remember adds a challenge to those since the last login.
func (s *Store) remember(file loginFile, c challenge) {
	s.mu.Lock()
	defer s.mu.Unlock()
	earlier := s.challenges[file]
	scopes := union(earlier.scopes, c.scopes)
	s.challenges[file] = challenge{
		metadataURL: cmp.Or(c.metadataURL, earlier.metadataURL),
		scopes:      scopes[:min(len(scopes), maxScopes)],
	}
}

// takeChallenge returns the sum of the challenges since the last try to log in. It forgets
// them, so that a scope which the issuer rejects does not spoil every later try.
func (s *Store) takeChallenge(file loginFile) challenge {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := s.challenges[file]
	delete(s.challenges, file)
	return c
}

// union returns the scopes of all lists, sorted and each once.
func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
