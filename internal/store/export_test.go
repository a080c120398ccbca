package store

// The tests open stores with migrations of their own.
var (
	OpenSQLiteWith   = openSQLite
	OpenPostgresWith = openPostgres
)

// Parked counts the operations that wait, so that a test can tell when one does.
func (w *Workspace) Parked() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return len(w.parked[everything])
}
