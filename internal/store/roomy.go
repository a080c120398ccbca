package store

// Roomy runs f with a large page cache, for an operation that writes all over an
// index. With SQLite's usual 2 MB, nearly every row would write a page and read
// one back. The memory is given up afterwards.
func (tx *Tx) Roomy(f func() error) error {
	if tx.Dialect() != SQLite {
		return f()
	}
	if err := tx.conn.script(`PRAGMA cache_size = -131072`); err != nil {
		return err
	}
	err := f()
	if shrinkErr := tx.conn.script(`PRAGMA cache_size = -2000`); err == nil {
		err = shrinkErr
	}
	return err
}
