package rig

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agentcoord/coord/internal/rpc/retry"
	"github.com/agentcoord/coord/internal/store/storetest"
	"github.com/agentcoord/coord/internal/testenv"
)

const (
	linkedMachines = 3
	replicas       = 2
	firstPort      = 8088 // The port is free, as the run has a network namespace of its own.
)

// startHub starts PostgreSQL and the replicas, and makes the token with which machines link to them.
func (r *Rig) startHub(ctx context.Context) (err error) {
	// With its default of 1 GB, the write-ahead log would take longer than a soak to level off.
	r.Postgres, err = storetest.StartPostgres(ctx, "fsync=on", "max_wal_size=64MB", "min_wal_size=64MB")
	if err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, r.Postgres.Close)

	server, err := r.newMachine(ctx, filepath.Join(r.diskDir(), "server"))
	if err != nil {
		return err
	}
	if r.opts.Fillable {
		if err := r.moveTables(ctx); err != nil {
			return err
		}
	}
	r.token, err = server.HubToken(ctx, r.Postgres.URL, "torture")
	if err != nil {
		return err
	}
	return r.startReplicas(ctx, server)
}

func replicaAddress(i int) string { return fmt.Sprint("127.0.0.1:", firstPort+i) }

// startReplicas starts the replicas, which run until the rig is closed.
func (r *Rig) startReplicas(ctx context.Context, server *testenv.Machine) error {
	ctx, stop := context.WithCancel(ctx)
	var supervisors errgroup.Group
	r.cleanups = append(r.cleanups, func() error {
		stop()
		return supervisors.Wait()
	})

	for i := range replicas {
		db, err := r.wireToPostgres(ctx)
		if err != nil {
			return err
		}
		newCommand := func() *exec.Cmd { return server.ReplicaCommand(ctx, db, replicaAddress(i)) }
		started := make(chan error, 1)
		supervisors.Go(func() error { return r.superviseReplica(ctx, newCommand, started) })
		if err := <-started; err != nil {
			return err
		}
	}
	return nil
}

// wireToPostgres adds a wire for one replica, and returns the URL that reaches PostgreSQL through it.
func (r *Rig) wireToPostgres(ctx context.Context) (string, error) {
	const socket = ".s.PGSQL.5432"
	db, err := url.Parse(r.Postgres.URL)
	if err != nil {
		return "", err
	}
	dir, err := os.MkdirTemp(r.opts.Dir, "wire")
	if err != nil {
		return "", err
	}

	w := newWire()
	r.PostgresWires = append(r.PostgresWires, w)
	query := db.Query()
	_, err = r.proxy(ctx, w, "unix", filepath.Join(dir, socket), filepath.Join(query.Get("host"), socket))
	query.Set("host", dir)
	db.RawQuery = query.Encode()
	return db.String(), err
}

// wireToHub adds a wire for one machine, and returns the arguments of the command that links it through that.
func (r *Rig) wireToHub(ctx context.Context) (linkArgs []string, _ error) {
	w := newWire()
	r.HubWires = append(r.HubWires, w)
	var urls []string
	for i := range replicas {
		address, err := r.proxy(ctx, w, "tcp", "127.0.0.1:0", replicaAddress(i))
		if err != nil {
			return nil, err
		}
		urls = append(urls, "http://"+address)
	}
	return []string{"hub", "link", strings.Join(urls, ","), "--token", r.token, "--name", "torture"}, nil
}

// moveTables has PostgreSQL keep its tables on the disk that fills. Its log stays
// on the real one, where a sync takes time.
func (r *Rig) moveTables(ctx context.Context) error {
	db, err := sql.Open("pgx", r.Postgres.URL)
	if err != nil {
		return err
	}
	defer db.Close()
	var data string
	if err := db.QueryRowContext(ctx, `SHOW data_directory`).Scan(&data); err != nil {
		return err
	}

	// The new folder must belong to the account that owns PostgreSQL's data.
	var owner syscall.Stat_t
	if err := syscall.Stat(data, &owner); err != nil {
		return err
	}
	tables := filepath.Join(r.diskDir(), "tables")
	if err := os.Mkdir(tables, 0o700); err != nil {
		return err
	}
	if err := os.Chown(tables, int(owner.Uid), int(owner.Gid)); err != nil {
		return err
	}

	if _, err := db.ExecContext(ctx, `CREATE TABLESPACE fillable LOCATION '`+tables+`'`); err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `ALTER DATABASE postgres SET default_tablespace = fillable`)
	return err
}

// superviseReplica starts a replica again whenever it is killed or cannot start, as
// a service manager would. It sends the result of the first start on started.
func (r *Rig) superviseReplica(ctx context.Context, newCommand func() *exec.Cmd, started chan<- error) error {
	for first := true; ctx.Err() == nil; first = false {
		cmd := newCommand()
		cmd.Stderr = r.Stderr
		_, err := testenv.StartServer(cmd)
		if first {
			started <- err
		}
		if err != nil {
			_ = retry.Sleep(ctx, 100*time.Millisecond) // The loop's condition notices if ctx has ended.
			continue
		}

		_ = cmd.Wait() // The process's state says more than this error.
		if cmd.ProcessState.Exited() && ctx.Err() == nil {
			return fmt.Errorf("a replica ended by itself: %s", cmd.ProcessState)
		}
	}
	return nil
}
