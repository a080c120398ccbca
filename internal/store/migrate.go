package store

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/agentcoord/coord/proto/errcode"
)

// A migration is a file NNN_idea.sql that both engines run, or a pair
// NNN_idea.sqlite.sql and NNN_idea.postgres.sql. A released one never changes.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migration is named by its file, less the endings.
type migration struct{ name, sql string }

// migrate applies, in one transaction, the migrations that the store lacks.
// Before it changes a store that holds any, it calls backup.
func (db *DB) migrate(ctx context.Context, files fs.FS, backup func() error) error {
	known, err := readMigrations(files, db.engine.dialect())
	if err != nil {
		return err
	}
	return db.transact(ctx, true, func(c conn) error {
		applied, err := db.applied(c)
		if err != nil {
			return err
		}
		pending, err := missing(known, applied)
		if err != nil {
			return err
		}
		if len(applied) > 0 && len(pending) > 0 {
			if err := backup(); err != nil {
				return fmt.Errorf("back up the store before upgrading it: %w", err)
			}
		}
		for _, m := range pending {
			if err := c.script(m.sql); err != nil {
				return fmt.Errorf("migration %s: %w", m.name, err)
			}
			if err := c.exec(`INSERT INTO migrations (name) VALUES ($1)`, m.name); err != nil {
				return err
			}
		}
		return nil
	})
}

func (db *DB) applied(c conn) ([]string, error) {
	if err := db.lockSchema(c); err != nil {
		return nil, err
	}
	if err := c.script(`CREATE TABLE IF NOT EXISTS migrations (name TEXT PRIMARY KEY)`); err != nil {
		return nil, err
	}
	return Collect(c.query(`SELECT name FROM migrations ORDER BY name`), Value[string])
}

// lockSchema makes replicas that start together take turns. SQLite's one
// writer needs no more.
func (db *DB) lockSchema(c conn) error {
	if db.engine.dialect() == SQLite {
		return nil
	}
	return c.script(`SELECT pg_advisory_xact_lock(hashtext('coord schema'))`)
}

func missing(known []migration, applied []string) ([]migration, error) {
	for _, name := range applied {
		i := slices.IndexFunc(known, func(m migration) bool { return m.name == name })
		if i < 0 {
			return nil, errcode.Refused.Errorf("it was written by a newer coord (it has migration %s) and is left untouched; upgrade coord", name)
		}
		known = slices.Delete(known, i, i+1)
	}
	return known, nil
}

func readMigrations(files fs.FS, dialect Dialect) ([]migration, error) {
	entries, err := fs.ReadDir(files, "migrations")
	if err != nil {
		return nil, err
	}
	var all []migration
	for _, e := range entries {
		name, ending, _ := strings.Cut(e.Name(), ".")
		if ending != "sql" && ending != string(dialect)+".sql" {
			continue
		}
		text, err := fs.ReadFile(files, "migrations/"+e.Name())
		if err != nil {
			return nil, err
		}
		sql := string(text)
		if dialect == Postgres {
			// This SQLite clause keeps a table in its primary key, which spares
			// each commit a page. PostgreSQL has no such choice.
			sql = strings.ReplaceAll(sql, " WITHOUT ROWID", "")
		}
		all = append(all, migration{name, sql})
	}
	return all, nil
}
