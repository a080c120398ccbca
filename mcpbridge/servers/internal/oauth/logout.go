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
		return nil, errcode.NotFound.Errorf("you are not logged in to %q", server.Name)
	}
	for i := range ended {
		ended[i].Server = server.Name // Another workspace may call it otherwise.
	}
	return ended, err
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
