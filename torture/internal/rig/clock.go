package rig

import (
	"encoding/binary"
	"errors"
	"os"
	"time"
)

// Clocks is the number of wall clocks: one a machine, and one for both replicas.
func (r *Rig) Clocks() int { return len(r.clocks) }

// SetClock sets how far one is ahead of the true time, in whole seconds. Package
// build has coord read that from a file.
func (r *Rig) SetClock(i int, ahead time.Duration) error {
	f, err := os.OpenFile(r.clocks[i], os.O_CREATE|os.O_WRONLY, 0o600) // in place, since it is mapped
	if err != nil {
		return err
	}
	return errors.Join(binary.Write(f, binary.NativeEndian, int64(ahead/time.Second)), f.Close())
}
