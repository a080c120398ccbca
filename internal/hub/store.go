package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/hub/checkouts"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Store is a hub's database, which its operator can also open beside a replica.
type Store struct {
	db   *store.DB
	own  *store.Workspace // holds what belongs to no bus
	id   string
	file string // empty for PostgreSQL
}

// OpenStore opens a PostgreSQL URL or the path of an SQLite file, and brings it
// up to date.
func OpenStore(ctx context.Context, where string) (_ *Store, err error) {
	s := &Store{}
	switch scheme, rest, isURL := strings.Cut(where, "://"); {
	case scheme == "postgres" || scheme == "postgresql":
		s.db, err = store.OpenPostgres(ctx, where)
	case isURL && scheme == "sqlite":
		return OpenStore(ctx, rest)
	case isURL || where == "" || strings.Contains(where, "dbname="):
		return nil, errcode.Invalid.Errorf("the database is neither a postgres:// URL nor the path of an SQLite file")
	default:
		if s.file, err = where, os.MkdirAll(filepath.Dir(where), 0o700); err == nil {
			s.db, err = store.OpenSQLite(ctx, where)
		}
	}
	if err != nil {
		return nil, err
	}
	if s.own, err = s.db.Workspace(ctx, ""); err == nil {
		err = s.own.Write(ctx, s.identify)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) identify(tx *store.Tx) error {
	return errors.Join(
		tx.Exec(`INSERT INTO hub_identity (ws, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, rand.Text()),
		tx.Row(`SELECT id FROM hub_identity WHERE ws = $1`).Scan(&s.id))
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Tokens are the hub's tokens.
func (s *Store) Tokens() auth.Tokens { return auth.Tokens{Store: s.own} }

// claim keeps a second server off an SQLite file, where it could wake nobody.
func (s *Store) claim() (release func() error, _ error) {
	if s.file == "" {
		return func() error { return nil }, nil
	}
	lock := flock.New(s.file + ".lock")
	got, err := lock.TryLock()
	if err == nil && !got {
		err = errcode.Exists.Errorf("another hub serves %s; replicas need PostgreSQL: --db postgres://…", s.file)
	}
	return lock.Close, err
}

func (s *Store) names(ctx context.Context) (names []string, err error) {
	err = s.own.Read(ctx, func(q store.Querier) error {
		names, err = store.Collect(q.Query(`SELECT name FROM workspaces WHERE id <> $1`), store.Value[string])
		return err
	})
	slices.Sort(names)
	return names, err
}

// Workspaces lists those that are wanted, with their checkouts.
func (s *Store) Workspaces(ctx context.Context, wanted func(name string) bool) (*coordv1.ListWorkspacesResponse, error) {
	names, err := s.names(ctx)
	resp := &coordv1.ListWorkspacesResponse{}
	for _, name := range names {
		if !wanted(name) {
			continue
		}
		ws, err := s.db.Workspace(ctx, name)
		if err != nil {
			return nil, err
		}
		all, err := checkouts.New(ws).List(ctx)
		if err != nil {
			return nil, err
		}
		resp.Workspaces = append(resp.Workspaces, &coordv1.HubWorkspace{Name: name, Checkouts: all})
	}
	return resp, err
}
