package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/agentcoord/coord/torture/internal/check"
)

// keepEvidence saves what would otherwise end with the run's disk. A seed repeats
// a run's choices but not its timing, so a failure may not come again.
func (r *run) keepEvidence(journal *check.Journal, stored *check.Store) error {
	if r.Evidence == "" {
		return nil
	}
	if err := errors.Join(os.RemoveAll(r.Evidence), os.MkdirAll(r.Evidence, 0o750)); err != nil {
		return err
	}
	save := func(name string, data []byte, err error) error {
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(r.Evidence, name), data, 0o600)
	}
	var errs []error
	for name, value := range map[string]any{"journal.json": journal, "store.json": stored} {
		data, err := json.Marshal(value)
		errs = append(errs, save(name, data, err))
	}
	for i, path := range r.rig.Logs() {
		data, err := os.ReadFile(path)
		errs = append(errs, save(fmt.Sprint(i, "-", filepath.Base(path)), data, err))
	}
	return errors.Join(errs...)
}
