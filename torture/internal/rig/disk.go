package rig

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
)

// diskSize is only a bound: a tmpfs takes the memory of what it holds.
const diskSize = 4 << 30

func (r *Rig) disk() string { return filepath.Join(r.opts.Dir, "disk") }

func (r *Rig) makeDisk() error {
	if err := os.Mkdir(r.disk(), 0o700); err != nil || !r.opts.Fillable {
		return err
	}
	return mountMemory(r.disk(), diskSize, false)
}

// FillDisk leaves no free block under any store until free is called.
func (r *Rig) FillDisk() (free func() error, _ error) {
	filler, err := os.Create(filepath.Join(r.disk(), "filler"))
	if err != nil {
		return nil, err
	}
	free = func() error {
		return errors.Join(filler.Close(), os.Remove(filler.Name()), mountMemory(r.disk(), diskSize, true))
	}
	for err = r.shrinkDisk(); err == nil; {
		_, err = filler.Write(make([]byte, 64<<10))
	}
	if !errors.Is(err, syscall.ENOSPC) {
		return nil, errors.Join(err, free())
	}
	return free, nil
}

// shrinkDisk leaves little to fill. A size below what is in use is refused, and
// that can grow meanwhile.
func (r *Rig) shrinkDisk() error {
	for spare := uint64(1 << 20); ; spare *= 2 {
		var fs syscall.Statfs_t
		if err := syscall.Statfs(r.disk(), &fs); err != nil {
			return err
		}
		err := mountMemory(r.disk(), (fs.Blocks-fs.Bfree)*uint64(fs.Bsize)+spare, true)
		if !errors.Is(err, syscall.EINVAL) || spare > diskSize {
			return err
		}
	}
}
