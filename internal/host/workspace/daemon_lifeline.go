package workspace

// This file lets processes wait for a daemon's death, with no polling and no connection that would
// keep it from being idle. The daemon keeps a file locked, and removes it if it leaves on purpose.
// So a file that is there and is not locked was left by a daemon that died.

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

func lifelinePath(ws *Workspace) string { return filepath.Join(ws.Dir(), "daemon.alive") }

// A Lifeline is a daemon's lock on the file. The kernel lets go of it when the daemon is killed.
type Lifeline struct{ lock *flock.Flock }

// HoldLifeline is for the holder of the workspace's lock.
func HoldLifeline(ws *Workspace) (Lifeline, error) {
	lock := flock.New(lifelinePath(ws))
	return Lifeline{lock: lock}, lock.Lock()
}

// Release lets go of the file. Unless that is on purpose, it counts as the daemon's death.
func (l Lifeline) Release(onPurpose bool) {
	if onPurpose {
		_ = os.Remove(l.lock.Path()) // The state folder may have been deleted.
	}
	_ = l.lock.Close()
}

// AwaitDaemonEnd returns once no daemon runs. It cannot be interrupted.
func AwaitDaemonEnd(ws *Workspace) {
	lock := existingLifeline(ws)
	defer lock.Close()
	_ = lock.RLock() // It fails if there is no file, and so no daemon.
}

// DaemonDied reports whether the last daemon was killed or has failed, and none has started since.
func DaemonDied(ws *Workspace) bool {
	lock := existingLifeline(ws)
	defer lock.Close()
	isFree, _ := lock.TryRLock() // It fails if there is no file.
	return isFree
}

// existingLifeline returns a lock that does not create the file.
func existingLifeline(ws *Workspace) *flock.Flock {
	return flock.New(lifelinePath(ws), flock.SetFlag(os.O_RDONLY))
}
