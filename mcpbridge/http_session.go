package mcpbridge

// This file decides how long a session lasts over HTTP, where no one connection
// stands for it.

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/agentcoord/coord/internal/text/names"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// presenceTimeout is how long a client that keeps no stream open stays online after
// its last call. It is as long as a heartbeat lasts.
const presenceTimeout = 5 * time.Minute

// httpPresence tracks the requests that keep a session online.
type httpPresence struct {
	// openRequests counts the session's calls and event streams.
	openRequests int
	// streamEnded says that its event stream has ended, and no call has begun since.
	streamEnded bool
	expiry      *time.Timer
}

// findHTTPSession is [call.findSession] for a call that came over HTTP.
func (c *call) findHTTPSession(ctx context.Context, req clientRequest, actor, thread string) error {
	x := req.GetExtra().TokenInfo.Extra[exchangeKey].(*exchange) //nolint:forcetypeassert // serveWithToken put it there.

	key := sessionKey{mcpSession: req.GetSession().ID(), thread: thread}
	if key.mcpSession == "" {
		key.subject = x.grant.Subject
	}
	onlyNameIdentifies := key.mcpSession == "" && x.grant.Agent == "" && thread == ""
	if onlyNameIdentifies {
		key.agent = names.Fold(c.claimedName)
		if key.agent == "" && actor != noActor {
			return errcode.Invalid.Errorf("argument %q is required, since this revision of MCP "+
				"has no session to remember it and the token is shared", actor)
		}
	}

	c.session = c.acquireSession(key, x.grant, editorName(req.ClientInfo()))
	c.reply = x.openReply(ctx)
	c.reply.onFinish(func(bool) { c.releaseSession(c.session, false) })
	return nil
}

// acquireSession returns the session of key, and keeps it online until releaseSession.
func (b *Bridge) acquireSession(key sessionKey, grant Grant, editor string) *session {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.sessions[key]
	if s == nil {
		s = newHTTPSession(key, grant, editor)
		b.startSession(s)
	}

	s.presence.openRequests++
	s.presence.streamEnded = false
	if s.presence.expiry != nil {
		s.presence.expiry.Stop()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.bound = grant.Agent // The token may have been given to another name since.
	if editor != "" {
		s.editor = editor
	}
	return s
}

func newHTTPSession(key sessionKey, grant Grant, editor string) *session {
	s := newSession(key)
	s.bound = grant.Agent
	s.editor = editor
	s.anonymous = grant.Agent == "" && key == sessionKey{subject: key.subject}
	// Without a lineage of its own, it would be given this server's.
	s.lineage = []*coordv1.Process{{Name: "http"}}
	if key.mcpSession != "" {
		// With the same id, a client that returns after a silence is still bound to its name.
		sum := sha256.Sum256([]byte(key.mcpSession + "\x00" + key.thread))
		s.id = fmt.Sprintf("%.16x", sum)
	}
	return s
}

// releaseSession ends one call or event stream. A client that held a stream and has
// let go of everything is offline at once, and any other after presenceTimeout.
func (b *Bridge) releaseSession(s *session, isStream bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p := &s.presence
	p.openRequests--
	if isStream {
		p.streamEnded = true
	}

	switch {
	case p.openRequests > 0:
	case p.streamEnded:
		b.endSession(s)
	default:
		p.expiry = time.AfterFunc(presenceTimeout, func() {
			b.mu.Lock()
			defer b.mu.Unlock()
			if p.openRequests == 0 {
				b.endSession(s)
			}
		})
	}
}

// endSession takes a session offline. The caller holds b.mu.
func (b *Bridge) endSession(s *session) {
	if b.sessions[s.key] == s {
		delete(b.sessions, s.key)
	}
	// The server ends leases with their session, so those that are being confirmed go first.
	b.startWorker(func(ctx context.Context) {
		s.awaitLeases(ctx, func(*lease) bool { return true })
		s.end()
	})
}

// endMCPSession ends the sessions of all conversations in one MCP session.
func (b *Bridge) endMCPSession(id string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, s := range b.sessions {
		if key.mcpSession == id {
			b.endSession(s)
		}
	}
}

// rekeySession moves a session to its agent's new name, if it is found by that name.
func (b *Bridge) rekeySession(s *session, name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if s.key.agent == "" {
		return
	}
	delete(b.sessions, s.key)
	s.key.agent = names.Fold(name)
	if other := b.sessions[s.key]; other != nil {
		b.endSession(other)
	}
	b.sessions[s.key] = s
}
