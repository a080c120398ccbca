package install

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/agentcoord/coord/internal/host/durable"
	"github.com/agentcoord/coord/internal/text/textfile"
	"github.com/agentcoord/coord/proto/errcode"
)

// checkWritable says why the planned change cannot be written, if it cannot. A dry
// run may show a file that the user will have to edit by hand.
func (f *File) checkWritable(dryRun bool) error {
	if !f.changed() {
		return nil
	}
	if f.encodingErr != nil {
		return errcode.Invalid.Errorf("%s cannot be written back as it is: %w and try again", f.Path, f.encodingErr)
	}
	if dryRun {
		return nil
	}
	_, err := f.resolveTarget()
	return err
}

// resolveTarget returns the file to write, with its links resolved, since settings
// are often links into a dotfiles folder. It refuses one that coord must not write.
func (f *File) resolveTarget() (string, error) {
	existing := nearestExisting(f.Path)
	resolved, err := filepath.EvalSymlinks(existing)
	if err != nil {
		return "", errcode.Invalid.Errorf("%s is a broken link; mend or remove it: %w", existing, err)
	}
	if f.checkout != "" {
		root, _ := filepath.EvalSymlinks(f.checkout)
		if rel, err := filepath.Rel(root, resolved); err != nil || !filepath.IsLocal(rel) {
			return "", errcode.Refused.Errorf(
				"%s leads out of the checkout, to %s; a repository does not get to pick where coord writes", f.Path, resolved)
		}
	}
	// A rename would succeed on a file that its owner has locked.
	if info, err := os.Stat(f.Path); err == nil && info.Mode().Perm()&0o200 == 0 {
		return "", errcode.Refused.Errorf(
			"%s is read-only; make it writable, or apply what `coord init --dry-run` shows by hand", f.Path)
	}
	return resolved + strings.TrimPrefix(f.Path, existing), nil
}

func (f *File) write() error {
	path, err := f.resolveTarget()
	if err != nil {
		return err
	}
	// A running editor rewrites its settings, and its change must not be lost.
	if current, _ := readWhole(path); !bytes.Equal(current, f.raw) {
		return errcode.Conflict.Errorf("%s changed just now; run the command again", f.Path)
	}
	if f.removed {
		return f.unlink()
	}

	mode := fs.FileMode(0o600) // The user's own settings may hold secrets.
	if f.checkout != "" {
		mode = 0o644
	}
	raw, err := textfile.Rewrite(f.raw, f.after())
	if err != nil {
		return f.wrapError(err)
	}
	if err := writeAtomically(path, raw, mode, 0o755); err != nil {
		return fmt.Errorf("cannot write %s: %w", f.Path, err)
	}
	return nil
}

// writeAtomically replaces a file in one step. The modes are for a file and folders that it creates.
func writeAtomically(path string, data []byte, fileMode, dirMode fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := durable.MkdirAll(dir, dirMode); err != nil {
		return err
	}
	return durable.WriteFile(path, data, fileMode)
}

// unlink removes the file, and the folders made for it if they are empty now.
func (f *File) unlink() error {
	if err := os.Remove(f.Path); err != nil {
		return err
	}
	removeEmptyFolders(filepath.Dir(f.Path), f.original.Anchor)
	return nil
}

// removeEmptyFolders removes dir and its parents below anchor, until one holds something.
func removeEmptyFolders(dir, anchor string) {
	for ; len(dir) > len(anchor); dir = filepath.Dir(dir) {
		if syscall.Rmdir(dir) != nil {
			return
		}
	}
}
