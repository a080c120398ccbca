package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/internal/text/shellwords"
)

const (
	// maskedTokens is how many of its latest tokens a session hides.
	maskedTokens = 4
	// shortestMasked keeps a toy server's token, such as "1", from garbling all that it says.
	shortestMasked = 12
)

// A Server is a remote MCP server.
type Server struct {
	// Name is what the user calls it in a command.
	Name string
	// URL is expanded. A login serves this exact address and no other.
	URL string
	// Env has the variables that choose a proxy.
	Env proc.Env
}

// ErrLoginLost is in the error of a request whose connection had a login that has ended.
var ErrLoginLost = errors.New("it no longer accepts the login")

// A Session is one connection's use of its server's login, if there is one. It reads the
// store for each request, and so follows what other processes do. A nil Session adds
// nothing to requests.
type Session struct {
	store  *Store
	server Server
	file   loginFile
	// anonymous keeps the session from using a login.
	anonymous bool

	mu sync.Mutex
	// loginID is that of the login at the start, or at the last call of CatchUp.
	loginID string
	// sent holds the latest tokens that went to the server.
	sent     []string
	answered bool
	// refusal says why the last request was refused, and is nil if it was not.
	refusal error
}

// Open returns a session for a new connection.
func (s *Store) Open(server Server) *Session {
	session := &Session{store: s, server: server, file: s.fileOf(server.URL)}
	session.CatchUp()
	return session
}

// OpenAnonymous returns a session that sends no token, to learn what the server asks for.
func (s *Store) OpenAnonymous(server Server) *Session {
	return &Session{store: s, server: server, file: s.fileOf(server.URL), anonymous: true}
}

// A SendFunc sends a request to the server.
type SendFunc func(*http.Request) (*http.Response, error)

// Send sends a request, which it may change, with the login's token. If the server rejects
// the token, and so has not run the request, it renews the token and sends that once more.
//
// A POST that needs a login, or a wider one, gives an error that tells the user what to run.
func (s *Session) Send(req *http.Request, send SendFunc) (*http.Response, error) {
	if s == nil {
		return send(req)
	}
	resp, err := s.sendWithToken(req, send)
	if err != nil || req.Method == http.MethodDelete { // The answer to a farewell says nothing new.
		return resp, err
	}

	c, isRefusal := challengeOf(resp)
	if !isRefusal {
		s.noteAnswer(nil)
		return resp, nil
	}
	s.store.remember(s.file, c)
	refusal := s.explain(c)
	s.noteAnswer(refusal)
	if req.Method != http.MethodPost { // A server may refuse its stream of events, and still serve.
		return resp, nil
	}
	_ = resp.Body.Close()
	return nil, refusal
}

func (s *Session) sendWithToken(req *http.Request, send SendFunc) (*http.Response, error) {
	if s.anonymous {
		return send(req)
	}
	token, err := s.file.currentToken(req.Context(), s.server.Env)
	if err != nil {
		return nil, err
	}
	resp, err := send(s.authorize(req, token))
	if err != nil || resp.StatusCode != http.StatusUnauthorized || token == "" {
		return resp, err
	}

	renewed, err := s.file.renew(req.Context(), s.server.Env, token)
	if err == nil && (renewed == "" || renewed == token) {
		return resp, nil
	}
	_ = resp.Body.Close()
	if err == nil && req.GetBody != nil {
		req.Body, err = req.GetBody()
	}
	if err != nil {
		return nil, err
	}
	return send(s.authorize(req, renewed))
}

// authorize returns a copy of req that has the token, unless that is empty.
func (s *Session) authorize(req *http.Request, token string) *http.Request {
	if token == "" {
		return req
	}
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+token)

	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Contains(s.sent, token) {
		s.sent = append(s.sent, token)
		s.sent = s.sent[max(0, len(s.sent)-maskedTokens):]
	}
	return req
}

// explain words a refusal. It is read by agents too, who cannot log in.
func (s *Session) explain(c challenge) error {
	s.mu.Lock()
	hadLogin := len(s.sent) > 0
	s.mu.Unlock()

	command := []string{"coord", "servers", "login", s.server.Name}
	switch {
	case c.lacksScope:
		if len(c.scopes) > 0 {
			command = append(command, "--scope", strings.Join(c.scopes, " "))
		}
		return fmt.Errorf("its login does not allow this; a person can run `%s`", shellwords.Join(command...))
	case hadLogin:
		return fmt.Errorf("%w; a person can run `%s`", ErrLoginLost, shellwords.Join(command...))
	}
	advice := "it needs a login; a person can run `" + shellwords.Join(command...) + "`"
	if c.metadataURL == "" { // Nothing shows yet that the server speaks OAuth.
		advice += ", or give its entry a header with a valid token"
	}
	return errors.New(advice)
}

func (s *Session) noteAnswer(refusal error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.answered = true
	s.refusal = refusal
}

// HasAnswer reports whether the server has answered any request, however it did.
func (s *Session) HasAnswer() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.answered
}

// Refusal says why the last request needed a login, or returns nil if it did not.
func (s *Session) Refusal() error {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.refusal
}

// CatchUp reports whether the user has logged in or out since the session began or
// last caught up, and whether there is a login now.
func (s *Session) CatchUp() (changed, loggedIn bool) {
	l, _ := s.file.read() // The next request reports a file that cannot be read.
	s.mu.Lock()
	defer s.mu.Unlock()
	changed = l.ID != s.loginID
	s.loginID = l.ID
	return changed, l.ID != ""
}

// Mask hides the session's tokens in what its server has said.
func (s *Session) Mask(text string) string {
	if s == nil {
		return text
	}
	s.mu.Lock()
	tokens := slices.Clone(s.sent)
	s.mu.Unlock()
	return mask(text, slices.DeleteFunc(tokens, func(token string) bool { return len(token) < shortestMasked })...)
}

func mask(text string, secrets ...string) string {
	for _, secret := range secrets {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return text
}
