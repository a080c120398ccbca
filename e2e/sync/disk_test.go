//go:build e2e && linux

package sync

// This file works out from the calls what a power cut would have left at each moment. It assumes
// no more than POSIX does: bytes are safe once their file is synced, and a name once its folder is.

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

const never = moment(math.MaxInt)

// A change is a write of bytes, or the making of a name.
type change struct {
	call

	safe moment // the end of the first sync that has begun after it
}

// An inode is a file or a folder. The changes of a folder are its new names.
type inode struct{ changes []*change }

// A name has led to an inode from when it was made.
type name struct {
	*change

	inode *inode
}

type disk struct {
	names  map[string][]name // all that each path has had, the oldest first
	inodes map[string]*inode // where each path leads at present
	writes []*change
}

func replay(calls []call) *disk {
	d := &disk{names: map[string][]name{}, inodes: map[string]*inode{}}
	for _, c := range calls {
		switch kind := strings.TrimSuffix(strings.TrimSuffix(c.name, "2"), "at"); {
		case strings.Contains(kind, "write") && filepath.IsAbs(c.file):
			d.writes = append(d.writes, d.change(c.file, c))
		case kind == "fsync" || kind == "fdatasync":
			d.sync(c)
		case kind == "mkdir" || (c.creates && d.inodes[c.paths[0]] == nil):
			d.addName(c.paths[0], &inode{}, c)
		case kind == "link":
			d.addName(c.paths[1], d.inode(c.paths[0]), c)
		case kind == "rename":
			d.addName(c.paths[1], d.inode(c.paths[0]), c)
			delete(d.inodes, c.paths[0])
		case kind == "unlink":
			delete(d.inodes, c.paths[0])
		}
	}
	return d
}

// inode takes a path that it has not seen for one from before the trace.
func (d *disk) inode(path string) *inode {
	if d.inodes[path] == nil {
		d.inodes[path] = &inode{}
	}
	return d.inodes[path]
}

func (d *disk) change(path string, c call) *change {
	made := &change{call: c, safe: never}
	target := d.inode(path)
	target.changes = append(target.changes, made)
	return made
}

func (d *disk) addName(path string, target *inode, c call) {
	d.inodes[path] = target
	d.names[path] = append(d.names[path], name{change: d.change(filepath.Dir(path), c), inode: target})
}

func (d *disk) sync(c call) {
	for _, made := range d.inode(c.file).changes {
		if made.end < c.start {
			made.safe = min(made.safe, c.end)
		}
	}
}

// nameAt returns the name that a path had at a moment, unless that is from before the trace.
func (d *disk) nameAt(path string, at moment) (_ name, found bool) {
	for _, n := range slices.Backward(d.names[path]) {
		if n.start < at {
			return n, true
		}
	}
	return name{}, false
}

// checkPath fails unless a path, with each folder on its way, would outlast a cut at a moment.
func (d *disk) checkPath(path string, cut moment) error {
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if n, found := d.nameAt(path, cut); found && n.safe > cut {
			return fmt.Errorf("the folder was not synced after %s made %s", n.name, path)
		}
	}
	return nil
}

// checkFile fails unless a file that holds a text was made in the trace, and all of it would outlast a cut.
func (d *disk) checkFile(path, text string, cut moment) error {
	n, found := d.nameAt(path, cut)
	if !found {
		return fmt.Errorf("%s had not been made", path)
	}
	var content strings.Builder
	for _, write := range n.inode.changes {
		if write.start > cut {
			break
		}
		if write.safe > cut {
			return fmt.Errorf("%s was written and not synced", path)
		}
		content.WriteString(write.data)
	}
	if content.Len() == 0 || !strings.Contains(content.String(), text) {
		return fmt.Errorf("%q had not been written to %s", text, path)
	}
	return d.checkPath(path, cut)
}

// checkStored fails unless a text was written to a file after one moment, and would outlast a cut at another.
func (d *disk) checkStored(text string, after, cut moment) error {
	err := fmt.Errorf("%q had not been written to any file", text)
	for _, write := range d.writes {
		switch {
		case write.start < after || write.start > cut || !strings.Contains(write.data, text):
		case write.safe > cut:
			err = fmt.Errorf("%s was written and not synced", write.file)
		default:
			return d.checkPath(write.file, cut)
		}
	}
	return err
}
