package hub

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/hub/auth"
	"github.com/agentcoord/coord/internal/hub/checkouts"
	"github.com/agentcoord/coord/internal/store"
	coordv1 "github.com/agentcoord/coord/proto/coord/v1"
	"github.com/agentcoord/coord/proto/errcode"
)

// Store is a hub's database. An operator's command can open it while replicas run.
type Store struct {
	db *store.DB
	// system is the workspace without a name. It holds the rows that belong to no bus,
	// such as tokens and replicas.
	system *store.Workspace
	// hubID is made with the database, and tells this hub from any other.
	hubID string
	// sqlitePath is empty for PostgreSQL.
	sqlitePath string
}

// OpenStore opens and migrates a database. Its location is a PostgreSQL URL or the
// path of an SQLite file.
func OpenStore(ctx context.Context, location string) (*Store, error) {
	db, sqlitePath, err := openDB(ctx, location)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, sqlitePath: sqlitePath}
	if err := s.openSystemWorkspace(ctx); err != nil {
		closeErr := s.Close()
		return nil, errors.Join(err, closeErr)
	}
	return s, nil
}

func openDB(ctx context.Context, location string) (db *store.DB, sqlitePath string, err error) {
	scheme, rest, isURL := strings.Cut(location, "://")
	switch {
	case scheme == "postgres" || scheme == "postgresql":
		db, err = store.OpenPostgres(ctx, location)
		return db, "", err
	case isURL && scheme == "sqlite":
		return openDB(ctx, rest)
	case isURL || location == "" || strings.Contains(location, "dbname="):
		// The last is PostgreSQL's keyword form, which must not become the name of a file.
		return nil, "", errcode.Invalid.Errorf("the database is neither a postgres:// URL nor the path of an SQLite file")
	}

	if err := durable.MkdirAll(filepath.Dir(location), 0o700); err != nil {
		return nil, "", err
	}
	db, err = store.OpenSQLite(ctx, location)
	return db, location, err
}

// openSystemWorkspace also reads the hub's id, and makes one for a new database.
func (s *Store) openSystemWorkspace(ctx context.Context) error {
	system, err := s.db.Workspace(ctx, "")
	if err != nil {
		return err
	}
	s.system = system

	return system.Write(ctx, func(tx *store.Tx) error {
		err := tx.Exec(`INSERT INTO hub_identity (ws, id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, rand.Text())
		if err != nil {
			return err
		}
		s.hubID, err = readHubID(tx)
		return err
	})
}

func readHubID(q store.Querier) (string, error) {
	return store.Value[string](q.Row(`SELECT id FROM hub_identity WHERE ws = $1`))
}

// Close closes the database.
func (s *Store) Close() error { return s.db.Close() }

// Tokens returns the hub's tokens.
func (s *Store) Tokens() auth.Tokens { return auth.Tokens{Store: s.system} }

func (s *Store) isSQLite() bool { return s.sqlitePath != "" }

// ping checks that the database answers a query.
func (s *Store) ping(ctx context.Context) error {
	return s.system.Read(ctx, func(q store.Querier) error {
		_, err := readHubID(q)
		return err
	})
}

// lockForServing keeps a second replica off an SQLite file. SQLite tells one process
// nothing of another's writes, so neither could wake the calls that wait on the other.
func (s *Store) lockForServing() (unlock func(), _ error) {
	if !s.isSQLite() {
		return func() {}, nil
	}
	lock := flock.New(s.sqlitePath + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, errcode.Exists.Errorf("another hub serves %s; replicas need PostgreSQL: --db postgres://…",
			s.sqlitePath)
	}
	// An error is ignored, since the lock also ends with the process.
	return func() { _ = lock.Close() }, nil
}

// workspaceNames returns the sorted names of all workspaces but the system's.
func (s *Store) workspaceNames(ctx context.Context) ([]string, error) {
	var names []string
	err := s.system.Read(ctx, func(q store.Querier) (err error) {
		names, err = store.OtherWorkspaces(q)
		return err
	})
	slices.Sort(names)
	return names, err
}

// ListWorkspaces returns the wanted workspaces, with their checkouts.
func (s *Store) ListWorkspaces(
	ctx context.Context, isWanted func(name string) bool,
) (*coordv1.ListWorkspacesResponse, error) {
	names, err := s.workspaceNames(ctx)
	if err != nil {
		return nil, err
	}

	var listed []*coordv1.HubWorkspace
	for _, name := range names {
		if !isWanted(name) {
			continue
		}
		ws, err := s.db.Workspace(ctx, name)
		if err != nil {
			return nil, err
		}
		linked, err := checkouts.New(ws).List(ctx)
		if err != nil {
			return nil, err
		}
		listed = append(listed, &coordv1.HubWorkspace{Name: name, Checkouts: linked})
	}
	return &coordv1.ListWorkspacesResponse{Workspaces: listed}, nil
}
