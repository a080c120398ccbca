package oauth

import (
	"context"

	"github.com/agentcoord/coord/internal/host/proc"
	"github.com/agentcoord/coord/proto/errcode"
)

// A Logout describes a login that was deleted.
type Logout struct {
	// Server is the name under which the user had logged in.
	Server string
	// NotRevoked says why the issuer may still accept the tokens. It is nil if it will not.
	NotRevoked error
}

// LogOut ends a server's login.
func (s *Store) LogOut(ctx context.Context, server Server) ([]Logout, error) {
	ended, err := logOut(ctx, server.Env, s.fileOf(server.URL))
	if err == nil && len(ended) == 0 {
		return nil, errcode.NotFound.Errorf("you are not logged in to %q%s", server.Name, s.AdviceOnLeftover(server.Name))
	}
	for i := range ended {
		ended[i].Server = server.Name // Another workspace may call it otherwise.
	}
	return ended, err
}

// AdviceOnLeftover returns the end of a sentence about a login that was made under a name, or
// "" if there is none. It is for an entry that is gone or has another URL by now. The name is
// not enough to end that login, since another workspace may use it for a server of its own.
func (s *Store) AdviceOnLeftover(name string) string {
	files, _ := s.files() // Advice is no reason to fail.
	for _, file := range files {
		if l, _ := file.read(); l.Server == name {
			return "; an earlier entry of that name, or another workspace's, has a login, " +
				"which `coord servers logout --all` ends with all others"
		}
	}
	return ""
}

// LogOutAll ends every login, also those of servers that no config has any more.
func (s *Store) LogOutAll(ctx context.Context, env proc.Env) ([]Logout, error) {
	files, err := s.files()
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errcode.NotFound.Errorf("you are not logged in to any server")
	}
	return logOut(ctx, env, files...)
}

// logOut deletes each login before it asks the issuer, which may be out of reach.
func logOut(ctx context.Context, env proc.Env, files ...loginFile) ([]Logout, error) {
	var ended []Logout
	for _, file := range files {
		var l login
		err := file.withLock(ctx, func(stored login) error {
			l = stored
			return file.remove()
		})
		if err != nil {
			return ended, err
		}
		if l.ID != "" {
			notRevoked := l.revoke(ctx, newWebClient(env, l.OnLoopback))
			ended = append(ended, Logout{Server: l.Server, NotRevoked: notRevoked})
		}
	}
	return ended, nil
}
