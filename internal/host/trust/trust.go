// Package trust remembers exactly what the user allowed to run: one entry, with
// the scripts that it names, in one repository. Anything else needs asking again.
//
// It lives in the daemon's own store. Trust never comes from a hub.
package trust

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/agentcoord/coord/internal/store"
	"github.com/agentcoord/coord/proto/errcode"
)

// Store holds one workspace's grants.
type Store struct {
	ws           *store.Workspace
	repositoryID func(checkout string) string

	mu        sync.Mutex
	listeners []func()
}

// New returns the store of ws. RepositoryID identifies the repository that a
// checkout belongs to, in a way that another one at the same path does not share.
func New(ws *store.Workspace, repositoryID func(checkout string) string) *Store {
	return &Store{ws: ws, repositoryID: repositoryID}
}

// OnChange has fn called after each grant or revocation has been stored. Fn must not block.
func (s *Store) OnChange(fn func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listeners = append(s.listeners, fn)
}

// write changes the grants, and then tells the listeners.
func (s *Store) write(ctx context.Context, change func(tx *store.Tx) error) error {
	if err := s.ws.Write(ctx, change); err != nil {
		return err
	}
	s.mu.Lock()
	listeners := s.listeners
	s.mu.Unlock()
	for _, fn := range listeners {
		fn()
	}
	return nil
}

// Grant records that the user trusts each fingerprint.
func (s *Store) Grant(ctx context.Context, fingerprints ...Fingerprint) error {
	return s.write(ctx, func(tx *store.Tx) error {
		for _, f := range fingerprints {
			if err := insertGrant(tx, f); err != nil {
				return err
			}
		}
		return nil
	})
}

// Replace makes a fingerprint the only one that is trusted under its name in its repository.
func (s *Store) Replace(ctx context.Context, f Fingerprint) error {
	return s.write(ctx, func(tx *store.Tx) error {
		err := tx.Exec(`DELETE FROM trust WHERE ws = $1 AND kind = $2 AND name = $3 AND repository = $4`,
			f.Kind, f.Name, f.repository)
		if err != nil {
			return err
		}
		return insertGrant(tx, f)
	})
}

// insertGrant stores a fingerprint, whose ID is in the column "seal".
func insertGrant(tx *store.Tx, f Fingerprint) error {
	scripts, err := json.Marshal(f.scripts)
	if err != nil {
		return err
	}
	return tx.Exec(`INSERT INTO trust (ws, seal, kind, name, repository, entry, scripts, granted_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (ws, seal) DO UPDATE SET granted_at = excluded.granted_at`,
		f.ID, f.Kind, f.Name, f.repository, f.Entry, string(scripts), tx.Now())
}

// Revoke removes the grants for a subject in its repository, whatever its scripts
// were. If its Entry is empty, it also removes them whatever its settings were. It
// reports whether there were any.
func (s *Store) Revoke(ctx context.Context, subject Subject) (revoked bool, err error) {
	repository := s.repositoryID(subject.Checkout)
	err = s.write(ctx, func(tx *store.Tx) error {
		n, err := tx.Update(`DELETE FROM trust
			WHERE ws = $1 AND kind = $2 AND name = $3 AND repository = $4 AND (entry = $5 OR $5 = '')`,
			subject.Kind, subject.Name, repository, subject.Entry)
		revoked = n > 0
		return err
	})
	return revoked, err
}

// Check returns nil if the fingerprint is trusted. Otherwise the error has the code
// [errcode.Refused] and says what differs from the latest grant.
func (s *Store) Check(ctx context.Context, current Fingerprint) error {
	var grants []Fingerprint
	err := s.ws.Read(ctx, func(q store.Querier) (err error) {
		rows := q.Query(`SELECT seal, repository, entry, scripts FROM trust
			WHERE ws = $1 AND kind = $2 AND name = $3
			ORDER BY granted_at DESC, seal`,
			current.Kind, current.Name)
		grants, err = store.Collect(rows, scanGrant)
		return err
	})
	if err != nil {
		return err
	}

	if slices.ContainsFunc(grants, func(granted Fingerprint) bool { return granted.ID == current.ID }) {
		return nil
	}
	return errcode.Refused.Errorf("%s", explainRefusal(current, grants))
}

func scanGrant(row store.Row) (Fingerprint, error) {
	var f Fingerprint
	var scripts string
	if err := row.Scan(&f.ID, &f.repository, &f.Entry, &scripts); err != nil {
		return f, err
	}
	err := json.Unmarshal([]byte(scripts), &f.scripts)
	return f, err
}

// explainRefusal says how a fingerprint differs from the grants under its name.
func explainRefusal(current Fingerprint, grants []Fingerprint) string {
	reason := "not trusted yet"
	for _, granted := range grants {
		sameRepository := granted.repository == current.repository
		sameEntry := granted.Entry == current.Entry
		switch {
		case sameRepository && sameEntry:
			changed := changedScripts(granted.scripts, current.scripts)
			return strings.Join(changed, ", ") + " changed after it was trusted"
		case sameRepository:
			reason = "its entry changed after it was trusted"
		case sameEntry:
			reason = "it was trusted for another repository"
		}
	}
	return reason
}

// changedScripts lists the paths that were added, removed or edited, in order.
func changedScripts(before, after map[string]string) []string {
	paths := slices.Collect(maps.Keys(before))
	paths = slices.AppendSeq(paths, maps.Keys(after))
	slices.Sort(paths)
	paths = slices.Compact(paths)
	return slices.DeleteFunc(paths, func(path string) bool { return before[path] == after[path] })
}
